#include "network/learning/family_scores.hpp"

#include <algorithm>
#include <cmath>

#include "network/learning/family_counter.hpp"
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

std::vector<Index> family_of(std::vector<Index> parents, Index child) {
  std::sort(parents.begin(), parents.end());
  return followed_by(std::move(parents), child);
}

}  // namespace

double information_gain(const Array<double>& counts) {
  const Index n_states = counts.shape().back();
  return log_likelihood(counts, n_states) - log_likelihood(without_last_parent(counts), n_states);
}

FamilyScores::FamilyScores(const CodeTable& table, StructureScore score, double equivalent_sample_size)
    : table_(table), score_(score), equivalent_sample_size_(equivalent_sample_size) {}

double FamilyScores::operator()(Index child, const std::vector<Index>& parents) {
  const Family family = family_of(parents, child);
  if (const auto found = terms_.find(family); found != terms_.end()) return found->second;
  return terms_[family] = score_of(table_.counts(family));
}

Vector FamilyScores::with_each(const FamilyCounter& counter, Index child, const std::vector<Index>& parents,
                               const std::vector<Index>& candidates) const {
  Vector terms(candidates.size());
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
  const double price = 0.5 * std::log(std::max(table_.total_weight(), 1.0));
  return log_likelihood(counts, n_states) - price * static_cast<double>(parameters);
}

}  // namespace patrec::structure
