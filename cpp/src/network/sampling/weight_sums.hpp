#pragma once

#include <utility>
#include <vector>

#include "network/graph/graph.hpp"

namespace patrec::network {

/// What weighted samples say of some variables' marginals, and how surely.
class WeightSums {
 public:
  /// `centres` has a value near each Gaussian's posterior, by variable. All must outlive the sums.
  WeightSums(const Graph& graph, const std::vector<Index>& targets, const Vector& centres);

  Index bytes() const { return 2 * length(sums_) * Index{sizeof(double)}; }
  void add(double log_weight, const Code* states, const double* values);
  void merge(WeightSums other);

  double log_total() const;
  /// How many unweighted samples the estimates are worth.
  double effective_size() const { return total_ * total_ / squares_total_; }
  /// The same for the estimates of their variances.
  double effective_size_of_errors() const { return squares_total_ * squares_total_ / fourth_powers_; }
  /// The marginal of the target at this position, and its standard errors. Each also holds the effect of
  /// misplacing `least_error` of the weight.
  std::pair<Vector, Vector> estimate(Index position, double least_error) const;

 private:
  void raise_unit(double log_unit);
  std::pair<Vector, Vector> estimate_moments(Index position, double least_error) const;

  const Graph* graph_;
  const std::vector<Index>* targets_;
  const Vector* centres_;
  std::vector<Index> starts_;
  // In units of the greatest weight so far. A target has a cell for each state, or for each of the first
  // four powers of its offset from the centre.
  double log_unit_;
  Vector sums_;
  Vector squares_;
  double total_ = 0;
  double squares_total_ = 0;
  double fourth_powers_ = 0;
};

}  // namespace patrec::network
