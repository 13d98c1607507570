#pragma once

#include <vector>

#include "network/continuous/moment_cell.hpp"

// A network's statistics lie as `statistic_starts` says.
namespace patrec::network {

/// Which rows have a gap, and which variables are ever observed.
struct Gaps {
  std::vector<Index> complete_rows;  ///< not listed if all are
  std::vector<Index> incomplete_rows;
  Marks is_observed;
};

Gaps find_gaps(const Graph& graph, const DataView& x);

/// Each table and Gaussian counts the rows in which its whole family is observed.
Vector count_families(const Graph& graph, const DataView& x, Missing missing);

/// A moment cell of the `members` for each configuration of the `switches`, which have `sizes` states, over
/// the rows that observe all of them.
Vector family_moments(const DataView& x, const std::vector<Index>& switches, const Shape& sizes,
                      const std::vector<Index>& members, Missing missing);

/// Adds one variable's statistics, with their weights times `share`.
void merge_family(const Graph::Node& node, Span<double> into, const double* from, double share);
void merge_families(const Graph& graph, Vector& into, const Vector& from);
/// The reverse, for rows that are among the others.
void subtract_families(const Graph& graph, Vector& all, const Vector& part);

/// None for a continuous variable.
Vector weights_of_states(const Graph& graph, const Vector& statistics, Index variable);

template <class Numbers>
auto family_part(Numbers& statistics, const std::vector<Index>& starts, Index variable) {
  return Span(statistics.data() + starts[variable], starts[variable + 1] - starts[variable]);
}

}  // namespace patrec::network
