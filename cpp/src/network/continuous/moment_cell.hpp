#pragma once

#include <vector>

#include "network/graph/graph.hpp"

// A moment cell describes weighted points in d dimensions: their weight, their mean, and the d x d matrix of
// their scatter about it, one after another. With d = 0 it is a count.
namespace patrec::network {

constexpr Index moment_cell_size(Index dims) { return 1 + dims + dims * dims; }

/// Adds the points of `from`, each with its weight times `share`.
inline void merge_moment_cell(double* into, const double* from, double share, Index dims) {
  const double added = share * from[0];
  if (!(std::abs(added) > 0)) return;
  const double total = into[0] + added;
  const double between = into[0] * (added / total);
  double* mean = into + 1;
  const double* other = from + 1;
  for (Index i = 0; i < dims; ++i) {
    const double offset = between * (other[i] - mean[i]);
    for (Index j = 0; j < dims; ++j) {
      mean[dims + i * dims + j] += share * other[dims + i * dims + j] + offset * (other[j] - mean[j]);
    }
  }
  for (Index i = 0; i < dims; ++i) mean[i] += (other[i] - mean[i]) * (added / total);
  into[0] = total;
}

/// The dimensions of a variable's cells: a Gaussian's inputs and itself, and none for any other.
inline Index moment_dims(const Graph::Node& node) {
  return node.kind == VariableKind::gaussian ? length(node.inputs) + 1 : 0;
}

/// Where each variable's statistics start when they lie one after another, and then their total size. A table
/// has a count for each entry, and a continuous variable a moment cell for each configuration.
inline std::vector<Index> statistic_starts(const Graph& graph) {
  std::vector<Index> starts(graph.size() + 1);
  for (Index v = 0; v < graph.size(); ++v) {
    const Index width = graph.is_discrete(v) ? graph.n_states(v) : moment_cell_size(moment_dims(graph[v]));
    starts[v + 1] = starts[v] + graph.n_configurations(v) * width;
  }
  return starts;
}

}  // namespace patrec::network
