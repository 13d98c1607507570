#include "network/learning/expectation.hpp"

#include <cmath>
#include <utility>

#include "network/inference/inference.hpp"
#include "network/learning/regression.hpp"
#include "runtime/parallel.hpp"

namespace patrec::network {
namespace {

// A variable with nothing observed at or below it is summed out of the row instead of being filled
// in. The optimum is the same, and it is reached in fewer steps.
void add_expectation(Expectation& into, const Graph& graph, const std::vector<Index>& starts,
                     const Answers& answers, Index lane, const Code* states, double weight) {
  Marks is_relevant = graph.mark_evidence(states, {});
  graph.mark_ancestors(is_relevant);
  into.log_likelihood += weight * answers.log_evidence(lane);
  for (Index v = 0; v < graph.size(); ++v) {
    if (!is_relevant[v]) continue;
    const double* posterior = answers.posterior(v) + lane;
    const Span<double> own = family_part(into.statistics, starts, v);
    if (graph.is_discrete(v)) {
      for (Index i = 0; i < own.size(); ++i) own[i] += weight * posterior[i * answers.lanes()];
    } else {
      merge_family(graph[v], own, posterior, weight);
    }
  }
}

/// A share that is 0 or 1 but for rounding becomes so, which lets a density take its rows as they are.
void keep_leaf_shares(const Graph& graph, const Answers& answers, const Code* states, Index row,
                      std::vector<Matrix>& shares) {
  constexpr double kRounding = 1e-12;
  for (Index i = 0; i < length(shares); ++i) {
    const Index leaf = graph.leaves()[i];
    for (Index c = 0; c < shares[i].rows() && states[leaf] != kUnobserved; ++c) {
      const double share = answers.posterior(leaf)[c];
      shares[i](c, row) = std::abs(share - std::round(share)) < kRounding ? std::round(share) : share;
    }
  }
}

/// Uniform rows, or standard normals.
Vector vague_table(const Graph& graph, Index variable) {
  const Index width = graph[variable].width();
  Vector table(graph.n_configurations(variable) * width,
               graph.is_discrete(variable) ? 1 / static_cast<double>(width) : 0);
  for (Index end = width; end <= length(table) && !graph.is_discrete(variable); end += width)
    table[end - 1] = 1;
  return table;
}

}  // namespace

Expectation expect(const Graph& graph, const DataView& x, Index memory_limit) {
  const std::vector<Index> starts = statistic_starts(graph);
  const Inference inference(graph, {Goal::families, {}, memory_limit}, x.rows());
  Marks is_impossible(x.rows());
  std::vector<Matrix> shares;
  shares.reserve(graph.leaves().size());
  for (const Index leaf : graph.leaves()) shares.emplace_back(graph.n_configurations(leaf), x.rows());
  Expectation result = parallel_reduce(
      x.rows(), inference.block_cases(), graph.runs_on_any_thread() ? inference.case_cost() : 0,
      starts.back() * Index{sizeof(double)}, [&] { return Expectation{Vector(starts.back())}; },
      [&](Expectation& into, Index begin, Index count, int /*worker*/) {
        const Observations known = read_cases(graph, x.slice(begin, count));
        inference.solve(known, [&](const Answers& answers) {
          for (Index lane = 0; lane < answers.count(); ++lane) {
            const Index r = answers.first() + lane;
            const Code* states = &known.states[r * graph.size()];
            is_impossible[begin + r] = !answers.is_possible(lane);
            add_expectation(into, graph, starts, answers, lane, states, x.weight(begin + r));
            keep_leaf_shares(graph, answers, states, begin + r, shares);
          }
        });
      },
      [&](Expectation& into, const Expectation& from) {
        merge_families(graph, into.statistics, from.statistics);
        into.log_likelihood += from.log_likelihood;
      });
  require_possible(x, is_impossible, "the parameters from which EM starts must allow every row");
  result.leaf_shares = std::move(shares);
  return result;
}

Vector expected_statistics(const Graph& graph, double sample_size, Index memory_limit) {
  // So that a row of a table keeps its values even if its parents' states cannot occur.
  constexpr double kLeastCases = 1e-9;
  const std::vector<Index> starts = statistic_starts(graph);
  Vector statistics(starts.back());
  if (sample_size == 0) return statistics;
  Graph complete = graph;
  for (Index v = 0; v < graph.size(); ++v) {
    if (graph[v].table.empty()) complete.set_table(v, vague_table(graph, v));
  }
  const Observations nothing = read_evidence(complete, {});
  Inference(complete, {Goal::families, chosen_or_all(graph, {}), memory_limit}, nothing)
      .solve(nothing, [&](const Answers& answers) {
        for (Index v = 0; v < graph.size(); ++v) {
          if (graph[v].table.empty()) continue;
          const Span<double> own = family_part(statistics, starts, v);
          merge_family(graph[v], own, answers.posterior(v), sample_size);
          if (graph.is_discrete(v))
            merge_family(graph[v], own, graph[v].table.data(), kLeastCases * sample_size);
        }
      });
  return statistics;
}

double log_likelihood_of(const Graph& graph, const Vector& statistics) {
  const std::vector<Index> starts = statistic_starts(graph);
  double sum = 0;
  for (Index v = 0; v < graph.size(); ++v) {
    const Span<const double> own = family_part(statistics, starts, v);
    if (graph[v].kind == VariableKind::gaussian)
      sum += regression_log_likelihood(own, moment_dims(graph[v]), graph[v].table);
    for (Index i = 0; i < own.size() && graph.is_discrete(v); ++i) {
      if (own[i] > 0) sum += own[i] * std::log(graph[v].table[i]);
    }
  }
  return sum;
}

}  // namespace patrec::network
