// What is worth observing, and what to do.

#include <algorithm>
#include <cmath>
#include <iterator>

#include "model/pack.hpp"
#include "network/inference/cases.hpp"
#include "network/learning/trial.hpp"
#include "runtime/constants.hpp"
#include "runtime/order.hpp"

namespace patrec {

// The mean, over the target's states, of how far each variable's posterior moves when that state is known.
std::vector<Information> BayesianNetwork::information(Index target, const Evidence& evidence) const {
  const network::Graph& graph = complete_graph();
  graph.at(target, VariableKind::discrete, "information");
  const network::Observations known = network::read_evidence(graph, evidence);
  std::vector<Index> asked;
  for (Index v = 0; v < graph.size(); ++v) {
    if (v != target && graph.is_discrete(v) && known.states[v] == network::kUnobserved) asked.push_back(v);
  }
  const Index n_others = length(asked);
  asked.push_back(target);
  const std::vector<Vector> before = marginals(evidence, asked);

  Evidence settled{{target, 0, {}}};
  std::copy_if(evidence.begin(), evidence.end(), std::back_inserter(settled),
               [&](const Finding& finding) { return finding.variable != target; });
  Vector bits(n_others);
  for (Index state = 0; state < graph.n_states(target); ++state) {
    const double share = before.back()[state];
    if (share == 0) continue;
    settled[0].state = state;
    const std::vector<Vector> after = marginals(settled, asked);
    for (Index i = 0; i < n_others; ++i) {
      for (Index s = 0; s < length(after[i]); ++s) {
        if (after[i][s] > 0 && before[i][s] > 0)
          bits[i] += share * after[i][s] * (std::log2(after[i][s]) - std::log2(before[i][s]));
      }
    }
  }
  // Rounding must not rank variables that tell nothing.
  constexpr double kRoundingBits = 1e-14;
  for (double& value : bits) value = value > kRoundingBits ? value : 0;
  std::vector<Information> ranked;
  ranked.reserve(n_others);
  for (const Index i : stable_order(n_others, [&](Index a, Index b) { return bits[a] > bits[b]; })) {
    ranked.push_back({asked[i], bits[i]});
  }
  return ranked;
}

Decisions BayesianNetwork::decide(Index target, const DataView& cases, const DecisionRule& rule,
                                  Span<const std::int32_t> groups) const {
  graph_->at(target, VariableKind::discrete, "decide");
  network::check_columns(*graph_, cases);
  Matrix blind;
  for (Index r = 0; r < cases.rows(); ++r) {
    if (network::is_gap(*this, cases, r, target)) continue;
    if (blind.empty()) blind = copy_rows(cases, Missing::allow);
    blind(r, target) = kNaN;
  }
  Matrix posteriors =
      std::move(marginals_batch(blind.empty() ? cases : DataView(blind), {target}, OnImpossible::mark)[0]);
  network::Marks is_impossible(cases.rows());
  for (Index r = 0; r < cases.rows(); ++r) is_impossible[r] = std::isnan(posteriors(r, 0)) ? 1 : 0;
  network::require_possible(cases, is_impossible,
                            "score_samples is -inf in such rows, so leave them out or blank the cell");
  if (trial_ && trial_->corrections().count(target) > 0) {
    const network::Correction& correction = trial_->corrections().at(target);
    correction.apply(*this, cases, posteriors);
    return patrec::decide(posteriors, rule, correction.frequencies(), groups);
  }
  const bool needs_marginal = !rule.priors.empty() || !groups.empty();
  return patrec::decide(posteriors, rule, needs_marginal ? marginals({}, {target})[0] : Vector(), groups);
}

}  // namespace patrec
