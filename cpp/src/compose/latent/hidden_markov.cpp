#include <numeric>

#include "compose/latent/search.hpp"
#include "density/gaussian/em/components.hpp"
#include "em/criteria.hpp"
#include "em/forward_backward.hpp"
#include "linalg/linalg.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

HiddenMarkovOptions chain_options(std::shared_ptr<const Density> density, Index n_states, Topology topology) {
  HiddenMarkovOptions options;
  options.density = std::move(density);
  options.n_states = n_states;
  options.topology = topology;
  return options;
}

Matrix even_chances(Index states, double persistence) {
  Matrix chances = Matrix::filled({states + 1, states}, (1 - persistence) / static_cast<double>(states));
  for (Index k = 0; k < states; ++k) {
    chances(0, k) = 1 / static_cast<double>(states);
    chances(1 + k, k) += persistence;
  }
  return chances;
}

// Each sequence is cut into equal parts, one for each state.
em::Ascent left_right_start(const HiddenMarkovOptions& options, const em::Sequences& sequences,
                            const FitContext& context) {
  const Index states = options.n_states;
  std::vector<Index> owners(sequences.rows.rows());
  for (Index sequence = 0; sequence < sequences.count(); ++sequence) {
    const Index begin = sequences.starts[sequence];
    const Index steps = sequences.starts[sequence + 1] - begin;
    for (Index t = 0; t < steps; ++t) owners[begin + t] = std::min(t, t * states / steps);
  }
  const double onward =
      std::min(0.5, static_cast<double>(states * sequences.count()) / static_cast<double>(owners.size()));
  Matrix chances(states + 1, states);
  chances(0, 0) = chances(states, states - 1) = 1;
  for (Index k = 0; k + 1 < states; ++k) {
    chances(1 + k, k) = 1 - onward;
    chances(1 + k, k + 1) = onward;
  }
  return {latent::from_partition(options, sequences.rows, context, states, owners), std::move(chances)};
}

// The starts, or the moves from a state, that are allowed and were never seen share half a case.
void allow_for_unseen(em::Ascent& ascent, const em::Sequences& sequences) {
  const DataView& x = sequences.rows;
  const double unit = em::rows_per_weight(x.rows(), x.total_weight());
  double starts = 0;
  for (Index sequence = 0; sequence < sequences.count(); ++sequence)
    starts += x.weight(sequences.starts[sequence]);
  for (Index i = 0; i < ascent.chances.rows(); ++i) {
    const double cases = std::max(unit * (i == 0 ? starts : ascent.shares[i - 1] * x.total_weight()), 1.0);
    const Span<double> row(ascent.chances.row(i), ascent.chances.cols());
    const auto is_unseen = [&](double chance) { return chance > 0 && chance * cases < 0.5; };
    const auto unseen = static_cast<double>(std::count_if(row.begin(), row.end(), is_unseen));
    for (double& chance : row) chance = is_unseen(chance) ? std::max(chance, 0.5 / unseen / cases) : chance;
    const double total = std::accumulate(row.begin(), row.end(), 0.0);
    for (double& chance : row) chance /= total;
  }
}

void require_one_weight_each(const em::Sequences& sequences) {
  const DataView& rows = sequences.rows;
  for (Index sequence = 0; rows.is_weighted() && sequence < sequences.count(); ++sequence) {
    for (Index row = sequences.starts[sequence] + 1; row < sequences.starts[sequence + 1]; ++row) {
      if (rows.weight(row) == rows.weight(row - 1)) continue;
      fail("sample_weight changes at row ", rows.source_row(row),
           ", within a sequence; give all the rows of a sequence one weight, and tell sequences apart by "
           "groups");
    }
  }
}

/// Sequences, and their rows' log densities in each state.
struct ScoredSequences {
  ScoredSequences(const Densities& states, const DataView& x, Span<const std::int32_t> groups)
      : chain({x, groups}), table(x.rows(), length(states)) {
    em::score_under(states, chain.rows(), table);
  }

  /// Puts `width` values for each row back in the order in which the rows came.
  template <class Values>
  Values in_given_order(Values values, Index width = 1) const {
    if (chain.sequences().order.empty()) return values;
    Values moved = values;
    for (Index row = 0; row < table.rows(); ++row)
      std::copy_n(&values[row * width], width, &moved[chain.sequences().given_row(row) * width]);
    return moved;
  }

  em::ForwardBackward chain;
  em::Table table;
};

}  // namespace

HiddenMarkovModel::HiddenMarkovModel(Options options) : options_(std::move(options)) { options_.validate(); }

HiddenMarkovModel::HiddenMarkovModel(const Density& density, Index n_states, Topology topology)
    : HiddenMarkovModel(chain_options(density.clone(), n_states, topology)) {}

HiddenMarkovModel HiddenMarkovModel::from_parameters(const Vector& start, const Matrix& transitions,
                                                     Densities densities) {
  constexpr int kSteps = 1000;
  const Index states = length(densities);
  require(states > 0 && length(start) == states && transitions.shape() == Shape{states, states}, "there are ",
          states, " densities, so start must have as many entries and transitions the shape ",
          Shape{states, states}, "; got ", start.size(), " and ", transitions.shape());
  HiddenMarkovModel model(chain_options(densities[0], states, Topology::full));
  Vector chances = start;
  chances.insert(chances.end(), transitions.begin(), transitions.end());
  Vector visits(states);
  Matrix present = Matrix::from_values({1, states}, start);
  for (int step = 0; step < kSteps; ++step, present = linalg::multiply(present, transitions)) {
    for (Index k = 0; k < states; ++k) visits[k] += present[k];
  }
  model.adopt_given(std::move(densities), Matrix::from_values({states + 1, states}, std::move(chances)),
                    mixture::normalised(std::move(visits)));
  return model;
}

void HiddenMarkovModel::fit(const DataView& x, Groups groups) {
  fit(x, context_of(training_rows(x)), groups);
}

void HiddenMarkovModel::fit_sequences(const DataView& x, Groups groups, const FitContext& context) {
  const em::ForwardBackward all({x, groups});
  require_one_weight_each(all.sequences());
  const Index states = options_.n_states;
  std::optional<em::Ascent> start = warm_start(all.rows(), context, states);
  if (!start) latent::require_distinct_rows(x, states, "n_states");
  if (!start && options_.topology == Topology::left_right)
    start = left_right_start(options_, all.sequences(), context);
  em::Ascent ascent =
      start ? em::ascend(all, std::move(*start), {options_.max_iter, options_.tol})
            : latent::search(options_, all,
                             em::ForwardBackward(all.sequences().excerpts(latent::sample_rows(states))),
                             context, {even_chances(states, 0.8), even_chances(states, 0)});
  if (!options_.tol) allow_for_unseen(ascent, all.sequences());
  adopt_fit(ascent);
}

Vector HiddenMarkovModel::start() const {
  require_fitted();
  return {chances_.row(0), chances_.row(1)};
}

Matrix HiddenMarkovModel::transitions() const {
  require_fitted();
  return Matrix::from_values({chances_.cols(), chances_.cols()},
                             {chances_.begin() + chances_.cols(), chances_.end()});
}

Vector HiddenMarkovModel::score_in_sequences(const DataView& x, Groups groups) const {
  ScoredSequences scored(members_, query_rows(x), groups);
  return scored.in_given_order(scored.chain.log_densities(chances_, scored.table));
}

Vector HiddenMarkovModel::score_sequences(const DataView& x, Groups groups) const {
  ScoredSequences scored(members_, query_rows(x), groups);
  const Vector of_rows = scored.chain.log_densities(chances_, scored.table);
  const std::vector<Index>& starts = scored.chain.sequences().starts;
  Vector sums(starts.size() - 1);
  for (Index i = 0; i < length(sums); ++i)
    sums[i] = std::accumulate(of_rows.begin() + starts[i], of_rows.begin() + starts[i + 1], 0.0);
  return sums;
}

std::vector<std::int64_t> HiddenMarkovModel::predict(const DataView& x, Groups groups) const {
  ScoredSequences scored(members_, query_rows(x), groups);
  return scored.in_given_order(scored.chain.best_paths(chances_, scored.table));
}

Matrix HiddenMarkovModel::predict_proba(const DataView& x, Groups groups) const {
  ScoredSequences scored(members_, query_rows(x), groups);
  scored.chain.posteriors(chances_, scored.table);
  Matrix posteriors(x.rows(), length(members_));
  scored.table.copy_to_rows(posteriors.data());
  return scored.in_given_order(std::move(posteriors), length(members_));
}

double HiddenMarkovModel::bic(const DataView& x, Groups groups) const {
  return bic_of(x, score_in_sequences(x, groups));
}

}  // namespace patrec
