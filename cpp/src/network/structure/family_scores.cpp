#include "network/structure/family_scores.hpp"

#include <algorithm>
#include <cmath>

#include "network/structure/family_counter.hpp"
#include "runtime/parallel.hpp"
#include "runtime/variates.hpp"

namespace patrec::structure {
namespace {

double x_log_x(double x) { return x > 0 ? x * std::log(x) : 0; }

double log_marginal_likelihood(Span<const double> counts, Index n_states, double equivalent_sample_size) {
  const double cell_prior = equivalent_sample_size / static_cast<double>(counts.size());
  const double row_prior = cell_prior * static_cast<double>(n_states);
  const double cell_base = log_gamma(cell_prior);
  const double row_base = log_gamma(row_prior);
  double sum = 0;
  for (Index first = 0; first < counts.size(); first += n_states) {
    double total = 0;
    for (Index cell = first; cell < first + n_states; ++cell) {
      if (counts[cell] > 0) sum += log_gamma(cell_prior + counts[cell]) - cell_base;
      total += counts[cell];
    }
    if (total > 0) sum -= log_gamma(row_prior + total) - row_base;
  }
  return sum;
}

/// A family's counts, summed over the states of its last parent.
Vector without_last_parent(const Array<double>& counts) {
  const Index n_states = counts.shape().back();
  const Index parent_states = counts.shape()[counts.rank() - 2];
  Vector sums(counts.size() / parent_states);
  for (Index row = 0; row < counts.size() / n_states; ++row) {
    double* into = sums.data() + row / parent_states * n_states;
    for (Index state = 0; state < n_states; ++state) into[state] += counts[row * n_states + state];
  }
  return sums;
}

/// For counts whose last axis, of `n_states`, is the child's.
double log_likelihood(Span<const double> counts, Index n_states) {
  double sum = 0;
  for (Index first = 0; first < counts.size(); first += n_states) {
    double total = 0;
    for (Index cell = first; cell < first + n_states; ++cell) {
      sum += x_log_x(counts[cell]);
      total += counts[cell];
    }
    sum -= x_log_x(total);
  }
  return sum;
}

}  // namespace

double information_gain(const Array<double>& counts) {
  const Index n_states = counts.shape().back();
  return log_likelihood(counts, n_states) - log_likelihood(without_last_parent(counts), n_states);
}

FamilyScores::FamilyScores(const TrainingTable& table, StructureScore score, double equivalent_sample_size)
    : table_(table),
      gaussian_terms_(table),
      score_(score),
      equivalent_sample_size_(equivalent_sample_size),
      price_(0.5 * std::log(std::max(table.total_weight(), 1.0))) {}

double FamilyScores::operator()(Index child, const std::vector<Index>& parents) const {
  if (table_.is_discrete(child)) return score_of(table_.counts(followed_by(parents, child)));
  return gaussian_terms_.log_likelihood(child, parents) - price_ * gaussian_terms_.n_parameters(parents);
}

Vector FamilyScores::with_each(const FamilyCounter& counter, Index child, const std::vector<Index>& parents,
                               const std::vector<Index>& candidates) {
  Vector terms(candidates.size());
  if (!table_.is_discrete(child)) {
    constexpr double kRegressionCost = 1000;
    gaussian_terms_.prepare(parents);
    const auto passes =
        std::count_if(candidates.begin(), candidates.end(), [&](Index j) { return table_.is_discrete(j); });
    parallel_for(
        length(terms), kRegressionCost * length(terms) + 30.0 * passes * table_.rows(),
        [&](Index i, int /*worker*/) { terms[i] = (*this)(child, followed_by(parents, candidates[i])); });
    return terms;
  }
  counter.count_with_each(parents, child, candidates,
                          [&](Index i, const Array<double>& counts) { terms[i] = score_of(counts); });
  return terms;
}

double FamilyScores::score_of(const Array<double>& counts) const {
  const Index n_states = counts.shape().back();
  if (score_ == StructureScore::bdeu) {
    return log_marginal_likelihood(counts, n_states, equivalent_sample_size_);
  }
  const Index parameters = counts.size() / n_states * (n_states - 1);
  return log_likelihood(counts, n_states) - price_ * static_cast<double>(parameters);
}

}  // namespace patrec::structure
