#include "network/sampling/draws.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace network {
namespace {

Code draw_state(const Graph& graph, Index variable, const Code* states, Random& random) {
  const double* row =
      graph[variable].table.data() + graph.cell(graph[variable].parents, states) * graph.n_states(variable);
  return static_cast<Code>(
      pick_by_share(random, graph.n_states(variable), 1, [&](Index s) { return row[s]; }));
}

/// Each density draws all its rows at once.
void draw_leaf(const Graph& graph, Index leaf, Random& seeds, NetworkCases& samples) {
  std::vector<std::vector<Index>> rows(graph.n_configurations(leaf));
  for (Index r = 0; r < samples.states.rows(); ++r) {
    rows[graph.cell(graph[leaf].switches, samples.states.row(r))].push_back(r);
    samples.states(r, leaf) = 0;
  }
  for (Index c = 0; c < length(rows); ++c) {
    if (rows[c].empty()) continue;
    const Matrix drawn = graph[leaf].density(c).sample(length(rows[c]), seeds.bits() >> 1U);
    for (Index i = 0; i < length(rows[c]); ++i) samples.values(rows[c][i], leaf) = drawn[i];
  }
}

}  // namespace

void draw_posterior(const Answers& answers, Random& random, Code* states, double* values) {
  answers.propagation().draw(random, states);
  answers.islands().draw(states, &random, values);
}

void draw_forward(const Graph& graph, Scope variables, Random& random, Code* states, double* values) {
  for (const Index v : variables) {
    if (states[v] != kUnobserved) continue;
    if (graph.is_discrete(v)) {
      states[v] = draw_state(graph, v, states, random);
    } else if (graph[v].kind == VariableKind::gaussian) {
      states[v] = 0;
      if (!std::isnan(values[v])) continue;
      const Regression law = graph.regression(v, states);
      values[v] = law.mean(values) + std::sqrt(law.variance()) * random.normal();
    }
  }
}

}  // namespace network

// The ancestors of the evidence come from its junction tree, and the rest from their own laws.
NetworkCases BayesianNetwork::sample_cases(Index n_samples, std::uint64_t random_state,
                                           const Evidence& evidence) const {
  const network::Graph& graph = complete_graph();
  require(n_samples >= 0, "n_samples must not be negative; got ", n_samples);
  const network::Observations known = network::read_evidence(graph, evidence);
  const network::Inference inference(graph, {network::Goal::samples, {}, options_.memory_limit}, known);
  NetworkCases samples;
  inference.solve(known, [&](const network::Answers& answers) {
    if (!answers.is_possible(0)) network::fail_impossible(graph, evidence);
    samples = network::unobserved_cases(graph, n_samples);
    parallel_blocks(n_samples, network::kBlockSamples, network::kDrawCost * graph.size(),
                    [&](Index begin, Index count, int) {
                      Random random(random_state, begin / network::kBlockSamples);
                      for (Index row = begin; row < begin + count; ++row) {
                        network::Code* states = samples.states.row(row);
                        double* values = graph.has_continuous() ? samples.values.row(row) : nullptr;
                        std::copy(known.states.begin(), known.states.end(), states);
                        std::copy(known.values.begin(), known.values.end(), values);
                        network::draw_posterior(answers, random, states, values);
                        network::draw_forward(graph, graph.order(), random, states, values);
                      }
                    });
  });
  Random seeds(mix_bits(random_state));
  for (const Index leaf : graph.leaves()) {
    if (known.states[leaf] == network::kUnobserved) network::draw_leaf(graph, leaf, seeds, samples);
  }
  return samples;
}

Matrix BayesianNetwork::draw(Index n_samples, std::uint64_t random_state) const {
  const NetworkCases samples = sample_cases(n_samples, random_state);
  Matrix rows(n_samples, n_variables());
  for (Index r = 0; r < n_samples; ++r) {
    for (Index v = 0; v < n_variables(); ++v)
      rows(r, v) = graph_->is_discrete(v) ? samples.states(r, v) : samples.values(r, v);
  }
  return rows;
}

}  // namespace patrec
