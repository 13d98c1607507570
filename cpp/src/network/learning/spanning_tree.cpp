#include "network/learning/family_counter.hpp"
#include "network/learning/family_scores.hpp"
#include "network/learning/search.hpp"
#include "runtime/constants.hpp"
#include "runtime/parallel.hpp"

namespace patrec::structure {

// Prim's algorithm, which keeps no matrix of the pairs.
Parents spanning_tree(const CodeTable& table, Index root, const std::vector<Index>& given) {
  std::vector<Index> outside;
  for (Index j = 0; j < table.n_variables(); ++j) {
    if (j != root && std::count(given.begin(), given.end(), j) == 0) outside.push_back(j);
  }
  const FamilyCounter counter(table);
  const double tolerance = tie_tolerance(table);
  const Index n_arcs = length(outside);
  Parents parents(table.n_variables());
  parents[root] = given;
  Vector gains(table.n_variables(), -kInfinity);
  for (Index newest = root; !outside.empty();) {
    report_progress("arcs", n_arcs - length(outside), n_arcs);
    counter.count_with_each(given, newest, outside, [&](Index i, const Array<double>& counts) {
      const double gain = information_gain(counts);
      if (!(gain > gains[outside[i]] + tolerance)) return;
      gains[outside[i]] = gain;
      parents[outside[i]] = followed_by(given, newest);
    });
    auto best = outside.begin();
    for (auto other = best; other != outside.end(); ++other) {
      if (gains[*other] > gains[*best] + tolerance) best = other;
    }
    newest = *best;
    outside.erase(best);
  }
  return parents;
}

}  // namespace patrec::structure
