#pragma once

#include <vector>

#include "network/learning/statistics.hpp"

namespace patrec::network {

/// The E step.
struct Expectation {
  Vector statistics;
  double log_likelihood = 0;
  /// For each leaf, the posterior of its parents as configurations x rows.
  std::vector<Matrix> leaf_shares = {};
};

Expectation expect(const Graph& graph, const DataView& x, Index memory_limit);

/// What `sample_size` cases from the network would give on average. A variable without parameters has none.
Vector expected_statistics(const Graph& graph, double sample_size, Index memory_limit);

/// Of the complete rows behind the statistics, without their leaves.
double log_likelihood_of(const Graph& graph, const Vector& statistics);

}  // namespace patrec::network
