#include <algorithm>
#include <numeric>

#include "network/graph/graph.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

using network::Graph;
using network::Marks;

/// Disjoint sets of variables.
class Components {
 public:
  explicit Components(Index size) : leaders_(size) { std::iota(leaders_.begin(), leaders_.end(), 0); }

  Index of(Index v) {
    while (leaders_[v] != v) v = leaders_[v] = leaders_[leaders_[v]];
    return v;
  }
  void join(Index a, Index b) {
    const Index leader = of(b);
    leaders_[of(a)] = leader;
  }

 private:
  std::vector<Index> leaders_;
};

}  // namespace

// Separation in the moral graph of the ancestors of the three sets.
bool BayesianNetwork::d_separated(const std::vector<Index>& first, const std::vector<Index>& second,
                                  const std::vector<Index>& given) const {
  const Graph& graph = *graph_;
  Marks is_given(graph.size());
  for (const Index v : given) {
    graph.at(v);
    is_given[v] = 1;
  }
  Marks is_ancestor = is_given;
  for (const auto* side : {&first, &second}) {
    for (const Index v : *side) {
      const std::string& name = graph.at(v).name;
      require(!is_given[v], "'", name, "' is both asked about and given; drop it from one");
      is_ancestor[v] = 1;
    }
  }
  graph.mark_ancestors(is_ancestor);
  Components components(graph.size());
  for (Index v = 0; v < graph.size(); ++v) {
    if (!is_ancestor[v]) continue;
    Index previous = -1;
    for (const Index member : graph.family(v)) {
      if (is_given[member]) continue;
      if (previous >= 0) components.join(previous, member);
      previous = member;
    }
  }
  Marks holds_first(is_ancestor.size());
  for (const Index v : first) holds_first[components.of(v)] = 1;
  return std::none_of(second.begin(), second.end(), [&](Index v) { return holds_first[components.of(v)]; });
}

}  // namespace patrec
