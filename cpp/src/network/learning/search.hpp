#pragma once

#include "network/learning/code_table.hpp"

namespace patrec::structure {

/// The tree, directed away from `root`, in which each variable's one parent adds most to the
/// likelihood in all. The `given` variables stay outside it, and are parents of all the others.
Parents spanning_tree(const CodeTable& table, Index root, const std::vector<Index>& given = {});

/// The best network that the search finds on complete rows, starting from the required arcs.
Parents tabu_search(const CodeTable& table, const StructureSearchOptions& options);

/// The same for any rows: with gaps, searches alternate with drawing the gaps from the network found.
Parents hill_climb(const CodeTable& table, const StructureSearchOptions& options,
                   Index memory_limit = BayesianNetworkOptions().memory_limit);

/// Scores closer than this are tied, and the earlier column wins, so rounding decides nothing.
inline double tie_tolerance(const CodeTable& table) { return 1e-10 * table.total_weight(); }

}  // namespace patrec::structure
