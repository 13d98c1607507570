#pragma once

#include <vector>

#include "network/inference/cases.hpp"

namespace patrec::network {

/// The log densities of the leaves in a block of cases, found together since densities like many rows.
class LeafScores {
 public:
  LeafScores(const Graph& graph, const Observations& cases);

  /// 0 if the leaf is unobserved, or the case contradicts the configuration of its parents.
  double operator()(Index leaf, Index row, Index configuration) const {
    return scores_[leaf](row, configuration);
  }

 private:
  std::vector<Matrix> scores_;  ///< by variable
};

/// Whether the states that a case observes among `scope` are those of `configuration`.
inline bool agrees(Scope scope, const Code* observed, const Code* configuration) {
  return std::all_of(scope.begin(), scope.end(),
                     [&](Index v) { return observed[v] == kUnobserved || observed[v] == configuration[v]; });
}

}  // namespace patrec::network
