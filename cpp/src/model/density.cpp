#include "patrec/density.hpp"

#include <cmath>
#include "model/constant.hpp"
#include "model/row_groups.hpp"
#include "model/summary.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

[[noreturn]] void fail_without_statistics(const Density& density) {
  fail("a density of kind '", density.kind(),
       "' has no statistics that merge, so it cannot be fitted in parts; call fit with all the rows");
}

// Calls `body(begin, count, worker)` for the blocks of a plan: in parallel unless the model is.
void for_each_block(Index rows, const ScoringPlan& plan, FunctionRef<void(Index, Index, int)> body) {
  if (plan.block_rows <= kTileRows) {
    parallel_blocks(rows, kTileRows, plan.row_cost, body);
    return;
  }
  const Index block_rows = plan.block_rows / kTileRows * kTileRows;
  for (Index begin = 0; begin < rows; begin += block_rows) {
    body(begin, std::min(block_rows, rows - begin), 0);
    check_interrupt();
  }
}

}  // namespace

template <class Learn>
void Density::learn_in(const FitContext& context, Index n_features, bool is_part, const Learn& learn) {
  atomically(*this, [&](Density& draft) {
    draft.begin_fit(n_features);
    draft.context_ = context;
    draft.is_part_ = is_part;
    learn(draft);
  });
}

void Density::fit(const DataView& x) {
  const DataView rows = training_rows(x);
  const FitContext context = context_of(rows);
  learn_in(context, rows.cols(), false, [&](Density& draft) { draft.fit_sequences(rows, {}, context); });
}

void Density::fit(const DataView& x, const FitContext& context, Span<const std::int32_t> groups) {
  const DataView rows = training_rows(x);
  const std::vector<std::int32_t> kept_groups = groups_with_weight(x, groups);
  learn_in(context, rows.cols(), true,
           [&](Density& draft) { draft.fit_sequences(rows, kept_groups, context); });
}

std::unique_ptr<Density> Density::fitted_on(const DataView& x) const {
  std::unique_ptr<Density> copy = clone();
  copy->forget_rows();
  copy->fit(x, context_of(x));
  return copy;
}

std::vector<ConstantColumn> Density::constant_columns() const {
  std::vector<ConstantColumn> constants;
  if (!context_.is_measured()) return constants;
  for (const Index column : ignored_columns()) {
    if (!std::isnan(context_.mean.at(column)) && !is_residue(context_, column))
      constants.push_back({column, context_.mean[column]});
  }
  return constants;
}

Matrix Density::typical_rows() const {
  try {
    return sample(2 * kTileRows);
  } catch (const InvalidArgument&) {
    return {};
  }
}

void Density::partial_fit(const DataView& x) {
  if (is_fitted() && query_rows(x).total_weight() == 0) return;
  const DataView rows = training_rows(x);
  FitContext context = context_of(rows);
  if (is_fitted() && context_.total_weight > 0) context.merge(context_);
  learn_in(context, rows.cols(), false,
           [&](Density& draft) { draft.update_rows(rows, context, is_fitted()); });
}

void Density::partial_fit(const DataView& x, const FitContext& context) {
  const DataView rows = training_rows(is_fitted() ? query_rows(x) : x);
  learn_in(context, rows.cols(), true,
           [&](Density& draft) { draft.update_rows(rows, context, is_fitted()); });
}

void Density::update_rows(const DataView& x, const FitContext& context, bool has_earlier_rows) {
  const State added = accumulate(x);
  if (!has_earlier_rows) {
    finish(added, context);
    return;
  }
  const State earlier = statistics();
  require(!earlier.is_null(), "this ", kind(),
          " keeps no statistics of earlier rows to add to; start partial_fit on a new one");
  finish(merge_statistics(earlier, added), context);
}

State Density::summarise(const DataView& x) const {
  if (x.total_weight() == 0) return {};
  const DataView rows = training_rows(x);
  State summary;
  summary.set("n_features", rows.cols())
      .set("context", context_of(rows).state())
      .set("statistics", accumulate(rows));
  return summary;
}

State Density::merge_summaries(const State& first, const State& second) const {
  if (first.is_null() || second.is_null()) return first.is_null() ? second : first;
  State merged = merge_summary_contexts(first, second);
  merged.set("statistics", merge_statistics(first["statistics"], second["statistics"]));
  return merged;
}

void Density::fit_summary(const State& summary) {
  const FitContext context = summary_context(summary);
  learn_in(context, summary["n_features"].integer(), false,
           [&](Density& draft) { draft.finish(summary["statistics"], context); });
}

void Density::fit_statistics(const State& statistics, const FitContext& context, Index n_features) {
  learn_in(context, n_features, true, [&](Density& draft) { draft.finish(statistics, context); });
}

State Density::accumulate(const DataView& /*x*/) const { fail_without_statistics(*this); }
State Density::merge_statistics(const State& /*first*/, const State& /*second*/) const {
  fail_without_statistics(*this);
}
State Density::statistics() const { return {}; }
void Density::finish(const State& /*statistics*/, const FitContext& /*context*/) {
  fail_without_statistics(*this);
}

Vector Density::score_samples(const DataView& x) const {
  Vector scores(x.rows());
  score_samples(x, scores);
  return scores;
}

void Density::score_samples(const DataView& x, Span<double> out) const {
  const DataView rows = query_rows(x);
  require(out.size() == rows.rows(), "the output has room for ", out.size(), " scores, but X has ",
          rows.rows(), " rows");
  const ScoringPlan plan = scoring_plan();
  WorkerScratch<> scratch(plan.scratch_size);
  for_each_block(rows.rows(), plan, [&](Index begin, Index count, int worker) {
    if (count % kTileRows == 0) {
      score_block(rows.slice(begin, count), &out[begin], scratch[worker]);
      return;
    }
    const Buffer<> padded(round_up(count, kTileRows));
    score_block(rows.slice(begin, count), padded.data(), scratch[worker]);
    std::copy_n(padded.data(), count, &out[begin]);
  });
}

void Density::score_any_block(const DataView& rows, double* out, double* scratch) const {
  if (rows.rows() <= kTileRows) {
    score_block(rows, out, scratch);
  } else {
    score_samples(rows, {out, rows.rows()});
  }
}

Matrix Density::sample(Index n_samples, std::uint64_t random_state) const {
  require_fitted();
  require(n_samples >= 0, "n_samples must not be negative; got ", n_samples);
  return draw(n_samples, random_state);
}

Matrix Density::draw(Index /*n_samples*/, std::uint64_t /*random_state*/) const {
  fail("a ", kind(), " cannot be sampled");
}

State Density::state() const {
  State state = Model::state();
  if (is_fitted()) state.set("context", context_.state());
  return state;
}

void Density::restore_state(const State& state) {
  Model::restore_state(state);
  if (state.has("context")) context_ = FitContext::from_state(state["context"], n_features());
}

}  // namespace patrec
