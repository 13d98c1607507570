#pragma once

#include <vector>

#include "network/graph/lists.hpp"

namespace patrec::network {

/// An elimination is abandoned once its tables pass this many cells.
inline constexpr double kAstronomicalCells = 1e18;

/// An order in which to sum variables out.
struct Elimination {
  /// For each step, the variable and then its neighbours at that time. Incomplete if abandoned.
  Lists<> steps;
  /// The cells of the tables of all steps.
  double cells = 0;
};

/// How long to look for a better order.
struct SearchEffort {
  /// The queries that will share the order. The search takes a fraction of their time.
  double uses = 1;
  /// If the first tries all need more cells than this, none is likely to be of use.
  double hopeless_cells = 1e13;
};

/// Searches for an order with small factors, given each variable's number of states and the groups of
/// variables that share a factor. Linear in time if no arc needs to be added, as in a polytree. A Gaussian
/// has 0 states, and its factors are matrices. The last `n_late` variables stay until all others are gone.
Elimination search_elimination(const std::vector<Index>& n_states, const Lists<>& groups, Index n_late,
                               SearchEffort effort);

}  // namespace patrec::network
