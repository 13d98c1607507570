#include <algorithm>
#include <cmath>

#include "decision/held_out/folds.hpp"
#include "density/gaussian/bank.hpp"
#include "density/gaussian/class_gaussians.hpp"
#include "density/gaussian/gapped_tile.hpp"
#include "density/gaussian/incomplete.hpp"
#include "density/gaussian/low_rank.hpp"
#include "density/gaussian/span_scores.hpp"
#include "linalg/views.hpp"
#include "runtime/constants.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

constexpr Index kFolds = 5;
// Once this many distinct rows have been held out, further folds would cost more than they tell.
constexpr Index kEnoughHeldOut = 1500;
constexpr Index kFewHeldOut = 200;
// Brier scores a row that are closer than this are a tie, which the likelihood breaks.
constexpr double kTie = 1e-6;

struct Merit {
  double weight = 0;
  double brier = 0;
  double log_likelihood = 0;

  void add(const Merit& other) {
    weight += other.weight;
    brier += other.brier;
    log_likelihood += other.log_likelihood;
  }

  // `joint` holds the row's log joint densities, `step` apart.
  void add_row(const double* joint, Index step, Index n_classes, Index truth, double row_weight) {
    double top = -kInfinity;
    for (Index k = 0; k < n_classes; ++k) top = std::max(top, joint[k * step]);
    double total = 0;
    double squares = 0;
    for (Index k = 0; k < n_classes; ++k) {
      const double share = std::exp(joint[k * step] - top);
      total += share;
      squares += share * share;
    }
    const double right = std::exp(joint[truth * step] - top) / total;
    const double error = top > -kInfinity ? 1 - 2 * right + squares / (total * total) : 2;
    add({row_weight, row_weight * error, row_weight * joint[truth * step]});
  }

  bool beats(const Merit& other) const {
    if (std::abs(brier - other.brier) > kTie * weight) return brier < other.brier;
    return log_likelihood > other.log_likelihood + kTie * weight;
  }
};

Merit judge(const GaussianBank& bank, const DataView& x, const Labels& y) {
  const Index tile_size = x.cols() * kTileRows;
  WorkerScratch<> scratch(tile_size + bank.count() * kTileRows + bank.scratch_size());
  const auto add = [&](Merit& merit, Index begin, Index count, int worker) {
    double* tile = scratch[worker];
    double* joint = tile + tile_size;
    score_rows(bank, bank.offsets().data(), x.slice(begin, count), tile, joint, kTileRows,
               joint + bank.count() * kTileRows);
    for (Index r = 0; r < count; ++r)
      merit.add_row(joint + r, kTileRows, bank.count(), y.codes[begin + r], x.weight(begin + r));
  };
  return parallel_reduce(
      x.rows(), kTileRows, bank.row_cost(), sizeof(Merit), [] { return Merit{}; }, add,
      [](Merit& into, const Merit& from) { into.add(from); });
}

Moments fold_moments(const DataView& x, const Labels& y, Scatter form, const FitContext& context) {
  const Moments moments = group_moments(x, y.codes, y.n_classes(), form, Missing::allow);
  return moments.has_gaps() ? pilot_moments({x, y.codes, moments, context}, form) : moments;
}

GaussianBank fit_candidate(const ShrunkStructure& candidate, const Moments& moments,
                           const FitContext& context) {
  GaussianParameters parameters = estimate_shrunk_classes(moments, candidate, context);
  Repairs repairs;
  GaussianBank bank = GaussianBank::regularised(parameters, context, repairs);
  const double total_weight = moments.total_weight();
  for (Index k = 0; k < bank.count(); ++k) bank.offsets()[k] += std::log(moments.weights[k] / total_weight);
  return bank;
}

bool is_in_span(const ShrunkStructure& candidate, const DataView& x, const Labels& y,
                const FitContext& context) {
  return candidate.structure.type == CovarianceType::full && !context.has_missing &&
         rows_per_covariance(y, candidate.structure.shared) < x.cols();
}

/// Judges candidates on one fold, and works out only what they need.
class FoldJudge {
 public:
  /// `form` serves every candidate that is not in the span of its rows.
  FoldJudge(const DataView& x, const Labels& y, const held_out::Fold& fold, Scatter form,
            const FitContext& context)
      : rows_(x.select_rows(fold.training)),
        labels_(y.select_rows(fold.training)),
        test_rows_(x.select_rows(fold.held_out)),
        test_labels_(y.select_rows(fold.held_out)),
        context_(context),
        moments_(fold_moments(rows_, labels_, form, context)),
        diagonal_(form == Scatter::pooled ? fold_moments(rows_, labels_, Scatter::diagonal, context)
                                          : moments_.reduced(Scatter::diagonal)) {}

  Merit merit_of(const ShrunkStructure& candidate) const {
    const Moments& moments = candidate.structure.type == CovarianceType::full ? moments_ : diagonal_;
    return judge(fit_candidate(candidate, moments, context_), test_rows_, test_labels_);
  }

  Merit merit_in_span(const ShrunkStructure& candidate) {
    std::optional<SpanScores>& span = spans_[candidate.structure.shared ? 1 : 0];
    if (!span) span.emplace(rows_, labels_, diagonal_, candidate, context_, test_rows_);
    Matrix joint = span->log_densities(candidate.shrinkage);
    for (Index k = 0; k < joint.rows(); ++k)
      linalg::as_array(joint).row(k) += std::log(diagonal_.weights[k] / diagonal_.total_weight());
    Merit merit;
    for (Index r = 0; r < joint.cols(); ++r)
      merit.add_row(&joint(0, r), joint.cols(), joint.rows(), test_labels_.codes[r], test_rows_.weight(r));
    return merit;
  }

 private:
  DataView rows_;
  Labels labels_;
  DataView test_rows_;
  Labels test_labels_;
  const FitContext& context_;
  Moments moments_;
  Moments diagonal_;
  std::optional<SpanScores> spans_[2];
};

// A candidate whose Brier score is half as large again as that of
// the best, plus a margin for chance, is not worth further factorisations.
std::vector<Index> drop_hopeless(std::vector<Index> running, const std::vector<Merit>& merits,
                                 Index held_out) {
  double best = kInfinity;
  for (const Index c : running) best = std::min(best, merits[c].brier / merits[c].weight);
  const double limit = 1.5 * best + 30 / static_cast<double>(std::max<Index>(held_out, 1));
  const auto is_hopeless = [&](Index c) { return merits[c].brier / merits[c].weight > limit; };
  running.erase(std::remove_if(running.begin(), running.end(), is_hopeless), running.end());
  return running;
}

// With few rows the winner among many candidates is mostly luck, and this one is never far off. It is
// shared where no class has rows enough to show a shape of its own.
bool is_safe(const ShrunkStructure& candidate, bool is_shared) {
  return candidate.structure.type == CovarianceType::full && candidate.structure.shared == is_shared &&
         candidate.shrinkage == 0.5;
}

bool is_within_chance(const Merit& merit, const Merit& best, Index held_out) {
  const double brier = merit.brier / merit.weight;
  return brier - best.brier / best.weight <=
         2 * std::sqrt(std::max(brier, 0.0) / static_cast<double>(held_out));
}

}  // namespace

ShrunkStructure cross_validate(const std::vector<ShrunkStructure>& candidates, const DataView& x,
                               const Labels& y, Span<const std::int32_t> groups, const FitContext& context) {
  const auto folds =
      held_out::deal_folds({x, y.codes, groups, static_cast<double>(x.rows())}, y.codes, kFolds);
  std::vector<Merit> merits(candidates.size());
  std::vector<bool> in_span(candidates.size());
  std::vector<Index> running;
  for (Index c = 0; c < length(candidates); ++c) {
    const bool is_singular = is_in_span(candidates[c], x, y, context);
    in_span[c] = is_singular && candidates[c].shrinkage > 0;
    // A singular covariance without shrinkage is tried only if nothing else is.
    if (in_span[c] || !is_singular || running.empty()) running.push_back(c);
  }
  Index tried = 0;
  for (Index f = 0; f < length(folds) && tried < kEnoughHeldOut; ++f) {
    const held_out::Fold& fold = folds[f];
    Scatter form = Scatter::diagonal;
    for (const Index c : running) {
      if (!in_span[c]) form = std::min(form, scatter_for(candidates[c].structure));
    }
    FoldJudge judge(x, y, fold, form, context);
    for (const Index c : running) {
      report_progress("choosing a covariance", f * length(candidates) + c, kFolds * length(candidates));
      merits[c].add(in_span[c] ? judge.merit_in_span(candidates[c]) : judge.merit_of(candidates[c]));
    }
    tried += fold.units;
    running = drop_hopeless(std::move(running), merits, tried);
  }
  Index best = running.front();
  for (const Index c : running) {
    if (merits[c].beats(merits[best])) best = c;
  }
  if (tried > kFewHeldOut || tried > y.n_classes() * x.cols()) return candidates[best];
  const bool is_wide = LowRankGaussians::suits(rows_per_covariance(y, false), x.cols());
  for (const Index c : running) {
    if (is_safe(candidates[c], is_wide) && is_within_chance(merits[c], merits[best], tried))
      return candidates[c];
  }
  return candidates[best];
}

}  // namespace patrec
