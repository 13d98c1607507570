#include "network/continuous/leaf_scores.hpp"

namespace patrec::network {

LeafScores::LeafScores(const Graph& graph, const Observations& cases) {
  if (graph.leaves().empty()) return;
  const Index n = graph.size();
  const Index n_cases = length(cases.states) / n;
  scores_.resize(n);
  std::vector<Code> configuration(n);
  for (const Index leaf : graph.leaves()) {
    const Graph::Node& node = graph[leaf];
    scores_[leaf] = Matrix(n_cases, graph.n_configurations(leaf));
    for (Index c = 0; c < scores_[leaf].cols(); ++c) {
      graph.select_cell(node.switches, c, configuration.data());
      std::vector<Index> rows;
      Vector values;
      for (Index r = 0; r < n_cases; ++r) {
        const Code* states = &cases.states[r * n];
        if (states[leaf] == kUnobserved || !agrees(node.switches, states, configuration.data())) continue;
        rows.push_back(r);
        values.push_back(cases.values[r * n + leaf]);
      }
      if (rows.empty()) continue;
      const Vector scores = node.density(c).score_samples(DataView(values.data(), length(values), 1));
      for (Index i = 0; i < length(rows); ++i) scores_[leaf](rows[i], c) = scores[i];
    }
  }
}

}  // namespace patrec::network
