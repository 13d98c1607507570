// Where EM starts. Parameters that involve a hidden variable start from their present values, or else at
// random, which breaks the symmetry between its states. The others start from the rows that observe them.

#include <algorithm>
#include <cmath>
#include <utility>

#include "network/learning/learner.hpp"
#include "runtime/random.hpp"

namespace patrec::network {
namespace {

/// EM never leaves a probability of zero, so a start that came from other rows must have none.
Vector softened(const Vector& table, Index width) {
  constexpr double kUniformShare = 0.01;
  return normalised_rows(table, width, kUniformShare / static_cast<double>(width));
}

/// Whether a variable's law changes with this parent. An absent one will.
bool depends_on(const Graph& graph, Index variable, Index parent) {
  const Graph::Node& node = graph[variable];
  const Vector& table = node.table;
  if (table.empty()) return true;
  if (node.kind == VariableKind::density) return node.densities.size() > 1;
  if (!graph.is_discrete(parent)) {
    for (Index cell = position_in(node.inputs, parent); cell < length(table); cell += node.width()) {
      if (table[cell] != 0) return true;
    }
    return false;
  }
  const Scope axes = node.discrete_parents();
  const Index later = position_in(axes, parent) + 1;
  const Index stride =
      node.width() * static_cast<Index>(graph.cells({axes.data() + later, axes.size() - later}));
  for (Index cell = 0; cell < length(table); ++cell) {
    if (cell / stride % graph.n_states(parent) > 0 && table[cell] != table[cell - stride]) return true;
  }
  return false;
}

/// EM cannot part hidden states that no law tells apart, so such placeholders are no start.
void drop_placeholders(Graph& graph, const Marks& is_observed, const Marks& is_learned) {
  Marks is_told_apart = is_observed;
  for (Index v = 0; v < graph.size(); ++v) {
    if (graph.n_states(v) == 1) is_told_apart[v] = 1;
    for (const Index parent : graph[v].parents) {
      if (is_learned[v] && depends_on(graph, v, parent)) is_told_apart[v] = is_told_apart[parent] = 1;
    }
  }
  for (Index v = 0; v < graph.size(); ++v) {
    for (const Index parent : graph[v].parents) {
      if (is_learned[v] && !is_told_apart[parent]) graph.set_table(v, {});
    }
  }
}

class Starter {
 public:
  Starter(const Learner& learner, const DataView& x, const Marks& is_observed)
      : graph_(learner.graph),
        learner_(learner),
        x_(x),
        is_observed_(is_observed),
        starts_(statistic_starts(graph_)),
        statistics_(count_families(graph_, x, Missing::allow)),
        random_(learner.options.random_state) {}

  void start(Index v, bool were_learned) {
    const bool is_learned = learner_.is_learned[v];
    const bool is_given = !graph_[v].table.empty();
    if (is_given && involves_hidden(graph_.family(v))) {
      if (were_learned && is_learned && graph_.is_discrete(v))
        graph_.set_table(v, softened(graph_[v].table, graph_.n_states(v)));
    } else if (graph_.is_discrete(v)) {
      start_table(v, is_learned && involves_hidden(graph_.family(v)));
    } else if (graph_[v].kind == VariableKind::gaussian) {
      start_gaussian(v);
    } else if (is_learned) {
      start_leaf(v);
    }
  }

 private:
  bool involves_hidden(Scope scope) const {
    return std::any_of(scope.begin(), scope.end(), [&](Index v) { return !is_observed_[v]; });
  }
  /// A hidden or constant variable is taken to be standard.
  double mean(Index v) const { return is_observed_[v] ? learner_.context.mean[v] : 0; }
  double deviation(Index v) const {
    return learner_.context.variance[v] > 0 ? std::sqrt(learner_.context.variance[v]) : 1;
  }

  void start_table(Index v, bool is_random) {
    const Index width = graph_.n_states(v);
    const Span<double> counts = family_part(statistics_, starts_, v);
    if (is_random) {
      for (double& count : counts) count = 0.1 + random_.uniform();
    }
    const Vector table = normalised_rows(counts, width, 0);
    graph_.set_table(v, is_random ? table : softened(table, width));
  }

  // As wide as the whole column, so that no row is out of reach.
  void start_gaussian(Index v) {
    const Graph::Node& node = graph_[v];
    const bool is_random = learner_.is_learned[v];
    Vector table;
    for (Index c = 0; c < graph_.n_configurations(v); ++c) {
      double intercept =
          mean(v) + (is_random && involves_hidden(node.switches) ? deviation(v) * random_.normal() : 0);
      for (const Index input : node.inputs) {
        const bool is_hidden = !is_observed_[input] || !is_observed_[v];
        table.push_back(
            is_random && is_hidden ? (0.1 + 0.5 * random_.uniform()) * deviation(v) / deviation(input) : 0);
        intercept -= table.back() * mean(input);
      }
      table.insert(table.end(), {intercept, deviation(v) * deviation(v)});
    }
    graph_.set_table(v, std::move(table));
  }

  // With a hidden parent, each density leans towards a random place in the column.
  void start_leaf(Index v) {
    Vector places(involves_hidden(graph_[v].switches) ? graph_.n_configurations(v) : 0);
    for (double& place : places) place = random_.normal();
    fit_leaf(graph_, v, x_, [&](Index c, Index row) {
      if (!allows(graph_, v, x_, c, row)) return 0.0;
      const double offset = places.empty() ? 0 : (x_.at(row, v) - mean(v)) / deviation(v) - places[c];
      return 1 / (1 + 4 * offset * offset);
    });
  }

  Graph& graph_;
  const Learner& learner_;
  const DataView& x_;
  const Marks& is_observed_;
  std::vector<Index> starts_;
  Vector statistics_;
  Random random_;
};

}  // namespace

void start_parameters(const Learner& learner, const DataView& x, const Marks& is_observed,
                      bool were_learned) {
  drop_placeholders(learner.graph, is_observed, learner.is_learned);
  Starter starter(learner, x, is_observed);
  for (Index v = 0; v < learner.graph.size(); ++v) starter.start(v, were_learned);
}

}  // namespace patrec::network
