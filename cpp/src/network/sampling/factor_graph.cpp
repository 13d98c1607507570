#include "network/sampling/factor_graph.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <queue>
#include <utility>

#include "network/continuous/island_pass.hpp"
#include "runtime/constants.hpp"
#include "runtime/function_ref.hpp"
#include "runtime/parallel.hpp"

namespace patrec::network {
namespace {

/// An island is tabulated if all its configurations together take no more doubles than this.
constexpr double kMostTabulated = 4e6;

/// Next comes the variable that shares most factors with those before it. Without loops, drawing in such an
/// order by the messages is exact.
std::vector<Index> drawing_order(const Graph& graph, const Marks& is_free, const Lists<>& scopes) {
  std::vector<Index> holders;
  std::vector<Index> held;
  for (Index s = 0; s < scopes.size(); ++s) {
    holders.insert(holders.end(), scopes[s].size(), s);
    held.insert(held.end(), scopes[s].begin(), scopes[s].end());
  }
  const Lists<> scopes_of = Lists<>::grouped(holders, held, graph.size());
  std::vector<Index> ties(graph.size());
  std::priority_queue<std::pair<Index, Index>> queue;
  Marks is_waiting = is_free;
  std::vector<Index> order;
  for (const Index start : graph.order()) {
    for (queue.emplace(0, -start); !queue.empty();) {
      const Index v = -queue.top().second;
      queue.pop();
      if (!std::exchange(is_waiting[v], 0)) continue;
      order.push_back(v);
      for (const Index s : scopes_of[v]) {
        for (const Index other : scopes[s]) {
          if (is_waiting[other]) queue.emplace(++ties[other], -other);
        }
      }
    }
  }
  return order;
}

/// Gathers terms of the log posterior, those over the same variables into one factor.
class FactorCollector {
 public:
  FactorCollector(const Graph& graph, const Observations& known, FactorGraph& into)
      : graph_(graph), into_(into), states_(known.states), numbers_(graph.size(), kNone) {
    for (Index i = 0; i < length(into.variables); ++i) numbers_[into.variables[i]] = i;
  }

  void add(Scope scope, FunctionRef<double(const Code* states)> log_term) {
    std::vector<Index> numbers;
    for (const Index v : scope) {
      if (numbers_[v] != kNone) numbers.push_back(numbers_[v]);
    }
    if (numbers.empty()) {
      into_.log_constant += log_term(states_.data());
      return;
    }
    std::sort(numbers.begin(), numbers.end());
    std::vector<Index> axes = numbers;
    for (Index& axis : axes) axis = into_.variables[axis];
    const auto [found, is_new] = known_.emplace(numbers, length(into_.factors));
    if (is_new) into_.factors.push_back({numbers, Vector(static_cast<std::size_t>(graph_.cells(axes)))});
    Vector& logs = into_.factors[found->second].logs;
    for (Index cell = 0; cell < length(logs); ++cell) {
      graph_.select_cell(axes, cell, states_.data());
      logs[cell] += log_term(states_.data());
    }
    check_interrupt();
  }

 private:
  const Graph& graph_;
  FactorGraph& into_;
  std::vector<Code> states_;
  std::vector<Index> numbers_;
  std::map<std::vector<Index>, Index> known_;
};

void add_islands(const Graph& graph, const Observations& known, FactorGraph& posterior,
                 FactorCollector& collector) {
  const Islands& islands = posterior.islands;
  IslandPass pass(graph, Goal::evidence, known);
  Vector scratch(islands.scratch_size());
  for (Index island = 0; island < islands.size(); ++island) {
    if (!posterior.is_tabulated[island]) continue;
    const Scope switches = islands.switches(island);
    Vector logs(static_cast<std::size_t>(graph.cells(switches)));
    Vector memory(islands.size_of(island));
    posterior.log_constant +=
        pass.tabulate(islands, island, 0, logs.data(), memory.data(), 0, scratch.data());
    collector.add(switches, [&](const Code* states) { return logs[graph.cell(switches, states)]; });
  }
}

Lists<FactorGraph::Edge> edges_by_variable(const FactorGraph& posterior) {
  std::vector<FactorGraph::Edge> edges;
  std::vector<Index> ends;
  for (Index f = 0; f < length(posterior.factors); ++f) {
    const std::vector<Index>& scope = posterior.factors[f].scope;
    for (Index axis = 0; axis < length(scope); ++axis) edges.push_back({f, axis});
    ends.insert(ends.end(), scope.begin(), scope.end());
  }
  return Lists<FactorGraph::Edge>::grouped(edges, ends, length(posterior.variables));
}

}  // namespace

Vector FactorGraph::Factor::values() const {
  constexpr double kLeastLog = -300;
  const double peak = *std::max_element(logs.begin(), logs.end());
  Vector result = logs;
  for (double& value : result) value = value == -kInfinity ? 0 : std::exp(std::max(value - peak, kLeastLog));
  return result;
}

FactorGraph::FactorGraph(const Graph& graph, const Observations& known) {
  Marks relevant = graph.mark_evidence(known.states.data(), known.soft);
  graph.mark_ancestors(relevant);
  islands = Islands(graph, relevant, known.states.data(), {});
  Marks is_free(graph.size());
  Lists<> scopes;
  for (Index v = 0; v < graph.size(); ++v) {
    is_free[v] = relevant[v] && graph.n_states(v) > 1 && known.states[v] == kUnobserved;
    if (relevant[v] && graph.is_discrete(v)) scopes.append(graph.family(v));
  }
  for (Index island = 0; island < islands.size(); ++island) {
    const auto size = static_cast<double>(islands.size_of(island));
    is_tabulated.push_back((graph.cells(islands.switches(island)) - 1) * size <= kMostTabulated);
    if (is_tabulated.back()) scopes.append(islands.switches(island));
  }
  variables = drawing_order(graph, is_free, scopes);
  n_states.reserve(variables.size());
  for (const Index v : variables) n_states.push_back(graph.n_states(v));

  FactorCollector collector(graph, known, *this);
  for (Index v = 0; v < graph.size(); ++v) {
    if (!relevant[v] || !graph.is_discrete(v)) continue;
    collector.add(graph.family(v), [&](const Code* states) {
      return std::log(graph[v].table[graph.cell(graph.family(v), states)]);
    });
  }
  for (const Finding& finding : known.soft) {
    const Scope own(&finding.variable, 1);
    collector.add(own,
                  [&](const Code* states) { return std::log(finding.likelihood[graph.cell(own, states)]); });
  }
  add_islands(graph, known, *this, collector);
  edges = edges_by_variable(*this);
}

}  // namespace patrec::network
