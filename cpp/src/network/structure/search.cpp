#include "network/structure/search.hpp"

#include <algorithm>

#include "runtime/fail.hpp"

namespace patrec::structure {
namespace {

/// Parents that were found among the variables in `order`, by their own numbers.
Parents in_column_order(const Parents& found, const std::vector<Index>& order) {
  Parents parents(found.size());
  for (Index i = 0; i < length(found); ++i) {
    for (const Index parent : found[i]) parents[order[i]].push_back(order[parent]);
  }
  return parents;
}

}  // namespace

Parents best_tree(const TrainingTable& table, std::optional<Index> root, std::optional<Index> given) {
  const std::vector<Index> order = table.canonical_order();
  // Discrete variables come first in that order.
  const Index first = order[order[0] == given ? 1 : 0];
  const Index top = root.value_or(first);
  require(table.is_discrete(top) || !table.is_discrete(first),
          "root must be discrete, since the continuous '", table.name(top), "' cannot lead to '",
          table.name(first), "'");
  std::vector<Index> outside;
  if (given) outside.push_back(network::position_in(order, *given));
  return in_column_order(spanning_tree(table.reordered(order), network::position_in(order, top), outside),
                         order);
}

Parents hill_climb(const TrainingTable& table, const StructureSearchOptions& options, Index memory_limit) {
  // With less weight than that, an arc would cost next to nothing and the graph fill up.
  require(table.total_weight() >= static_cast<double>(std::min<Index>(table.rows(), 2)),
          "a weight counts as that many rows, and the weights sum to only ", table.total_weight(),
          "; scale them to sum to the number of rows");
  const std::vector<Index> order = table.canonical_order();
  const TrainingTable sorted = table.reordered(order);
  Parents parents = in_column_order(
      table.has_gaps() ? search_with_gaps(sorted, options, memory_limit) : tabu_search(sorted, options),
      order);
  for (std::vector<Index>& own : parents) std::sort(own.begin(), own.end());
  return parents;
}

}  // namespace patrec::structure
