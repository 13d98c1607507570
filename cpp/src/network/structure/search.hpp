#pragma once

#include <optional>
#include <vector>

#include "network/structure/ratings.hpp"
#include "runtime/random.hpp"

namespace patrec::structure {

// These two take the variables in their canonical order, so the order of the columns decides no tie.

/// The tree, directed away from `root`, in which each variable's one parent adds most to the likelihood in
/// all. `given` stays outside it, and is a parent of all the others.
Parents best_tree(const TrainingTable& table, std::optional<Index> root, std::optional<Index> given = {});
/// The best network that the search finds. With gaps, searches alternate with drawing the gaps from the
/// network found.
Parents hill_climb(const TrainingTable& table, const StructureSearchOptions& options,
                   Index memory_limit = BayesianNetworkOptions().memory_limit);

// Their parts.

/// No discrete variable may lie outside `given` unless the root is discrete.
Parents spanning_tree(const TrainingTable& table, Index root, const std::vector<Index>& given = {});
/// On complete rows, starting from the required arcs.
Parents tabu_search(const TrainingTable& table, const StructureSearchOptions& options);
/// The network of the best order that moving one variable at a time reaches from a random order of `start`.
Choice order_search(Ratings& ratings, const Choice& start, double tolerance, Random& random);
Parents search_with_gaps(const TrainingTable& table, const StructureSearchOptions& options,
                         Index memory_limit);

/// Scores closer than this are tied, and the earlier variable wins, so rounding decides nothing.
inline double tie_tolerance(const TrainingTable& table) { return 1e-10 * table.total_weight(); }

}  // namespace patrec::structure
