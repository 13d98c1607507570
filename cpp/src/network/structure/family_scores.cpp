#include "network/structure/family_scores.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "network/structure/family_counter.hpp"
#include "runtime/parallel.hpp"
#include "runtime/variates.hpp"

namespace patrec::structure {
namespace {

/// Nearly all counts are small whole numbers, and their logarithms would cost more than counting them.
class XLogX {
 public:
  XLogX() {
    for (Index i = 1; i < kTabulated; ++i)
      table_[i] = static_cast<double>(i) * std::log(static_cast<double>(i));
  }
  double operator()(double x) const {
    if (x < kTabulated && x == static_cast<double>(static_cast<Index>(x)))
      return table_[static_cast<Index>(x)];
    return x * std::log(x);
  }

 private:
  static constexpr Index kTabulated = 4096;
  std::array<double, kTabulated> table_{};
};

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
  static const XLogX x_log_x;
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

Vector FamilyScores::with_each(FamilyCounter& counter, Index child, const std::vector<Index>& parents,
                               const std::vector<Index>& candidates) {
  if (!table_.is_discrete(child)) return gaussian_with_each(child, parents, candidates);
  Vector terms(candidates.size());
  counter.count_with_each(parents, child, candidates,
                          [&](Index i, const Array<double>& counts) { terms[i] = score_of(counts); });
  return terms;
}

Vector FamilyScores::gaussian_with_each(Index child, const std::vector<Index>& parents,
                                        const std::vector<Index>& candidates) {
  constexpr double kRegressionCost = 1000;
  gaussian_terms_.prepare(parents);
  Vector terms = gaussian_terms_.quick_log_likelihoods(child, parents, candidates);
  const double price = price_ * (gaussian_terms_.n_parameters(parents) + 1);
  double cost = 0;
  for (Index i = 0; i < length(terms); ++i) {
    terms[i] -= price;
    if (std::isnan(terms[i]))
      cost += kRegressionCost + (table_.is_discrete(candidates[i]) ? 30.0 * table_.rows() : 0);
  }
  parallel_for(cost > 0 ? length(terms) : 0, cost, [&](Index i, int /*worker*/) {
    if (std::isnan(terms[i])) terms[i] = (*this)(child, followed_by(parents, candidates[i]));
  });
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
