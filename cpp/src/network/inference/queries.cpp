#include <algorithm>
#include <cmath>
#include <utility>

#include "network/inference/alike_cases.hpp"
#include "network/inference/inference.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

using network::Answers;
using network::Code;
using network::Goal;
using network::Graph;
using network::Inference;
using network::Marks;
using network::Observations;
using network::Query;

/// A case that has been solved.
struct Solved {
  const Answers& answers;
  Index lane;
  Index row;
  const Code* states;
  const double* values;
};
using TakeSolved = FunctionRef<void(const Solved&)>;

void solve_one(const Graph& graph, Query query, const Evidence& evidence, TakeSolved take) {
  const Observations known = network::read_evidence(graph, evidence);
  const bool needs_posterior = query.goal != Goal::evidence;
  Inference(graph, std::move(query), known).solve(known, [&](const Answers& answers) {
    if (needs_posterior && !answers.is_possible(0)) network::fail_impossible(graph, evidence);
    take({answers, 0, 0, known.states.data(), known.values_from(0)});
  });
}

/// Calls `take` for each possible row.
void solve_rows(const Graph& graph, Query query, const DataView& rows, OnImpossible on_impossible,
                TakeSolved take) {
  const Inference inference(graph, std::move(query), rows.rows());
  Marks is_impossible(rows.rows());
  const auto solve_block = [&](Index begin, Index count, int /*worker*/) {
    const Observations known = network::read_cases(graph, rows.slice(begin, count));
    inference.solve(known, [&](const Answers& answers) {
      for (Index lane = 0; lane < answers.count(); ++lane) {
        const Index r = answers.first() + lane;
        is_impossible[begin + r] = !answers.is_possible(lane);
        if (is_impossible[begin + r]) continue;
        take(
            {answers, lane, begin + r, &known.states[r * graph.size()], known.values_from(r * graph.size())});
      }
    });
  };
  parallel_blocks(rows.rows(), inference.block_cases(),
                  graph.runs_on_any_thread() ? inference.case_cost() : 0, solve_block);
  if (on_impossible == OnImpossible::fail) {
    network::require_possible(rows, is_impossible,
                              "correct the data, or pass on_impossible='nan' (OnImpossible::mark in C++)");
  }
}

void write_states(const Solved& solved, Span<Code> out) {
  // A variable with one state is in no tree.
  std::transform(solved.states, solved.states + out.size(), out.begin(),
                 [](Code state) { return std::max(state, 0); });
  solved.answers.propagation().explain(solved.lane, out.data());
}

void write_explanation(const Graph& graph, const Solved& solved, NetworkCases& out) {
  Code* states = out.states.row(solved.row);
  write_states(solved, {states, graph.size()});
  if (!graph.has_continuous()) return;
  double* values = out.values.row(solved.row);
  std::copy_n(solved.values, graph.size(), values);
  solved.answers.islands().draw(states, nullptr, values);
  for (const Index v : graph.order()) {
    if (graph[v].kind == VariableKind::gaussian && std::isnan(values[v]))
      values[v] = graph.regression(v, states).mean(values);
  }
}

/// Throws unless they are discrete and distinct.
Shape shape_of_axes(const Graph& graph, const std::vector<Index>& variables, const char* user) {
  Marks is_listed(graph.size());
  Shape shape;
  for (const Index v : variables) {
    const std::string& name = graph.at(v, VariableKind::discrete, user).name;
    require(!std::exchange(is_listed[v], 1), "variables names '", name, "' twice");
    shape.push_back(graph.n_states(v));
  }
  return shape;
}

/// Of a complete case, but for its leaves.
double log_probability(const Graph& graph, const Code* states, const double* values) {
  network::LogProduct product;
  network::Likelihood likelihood;
  for (Index v = 0; v < graph.size(); ++v) {
    if (graph.is_discrete(v)) {
      product.multiply(graph[v].table[graph.cell(graph.family(v), states)]);
    } else if (graph[v].kind == VariableKind::gaussian) {
      const network::Regression law = graph.regression(v, states);
      likelihood.add_residual(values[v] - law.mean(values), law.variance(),
                              law.variance() > 0 ? 0 : law.magnitude(values));
    }
  }
  return graph.has_continuous() ? product.log() + likelihood.log_density() : product.log();
}

/// Writes NaN for a row with a gap.
void score_complete_rows(const Graph& graph, const DataView& rows, double* out) {
  const Observations known = network::read_cases(graph, rows);
  const network::LeafScores leaf_scores(graph, known);
  for (Index r = 0; r < rows.rows(); ++r) {
    const Code* states = &known.states[r * graph.size()];
    out[r] = network::has_gap(graph, states)
                 ? kNaN
                 : log_probability(graph, states, known.values_from(r * graph.size()));
    for (const Index leaf : graph.leaves())
      out[r] += leaf_scores(leaf, r, graph.cell(graph[leaf].switches, states));
  }
}

}  // namespace

std::vector<Vector> BayesianNetwork::marginals(const Evidence& evidence,
                                               const std::vector<Index>& variables) const {
  std::vector<Vector> result;
  marginals(evidence, variables,
            [&](Span<const double> one) { result.emplace_back(one.begin(), one.end()); });
  return result;
}

void BayesianNetwork::marginals(const Evidence& evidence, const std::vector<Index>& variables,
                                const std::function<void(Span<const double>)>& take) const {
  const Graph& graph = complete_graph();
  const std::vector<Index> targets = network::marginal_targets(graph, variables);
  solve_one(graph, {Goal::marginals, targets, options_.memory_limit}, evidence, [&](const Solved& solved) {
    Vector marginal;
    for (const Index v : targets) {
      marginal.resize(network::marginal_size(graph, v));
      solved.answers.copy_marginal(graph, v, 0, marginal.data());
      take(marginal);
    }
  });
}

Array<double> BayesianNetwork::joint(const std::vector<Index>& variables, const Evidence& evidence) const {
  const Graph& graph = complete_graph();
  const std::vector<Index> targets = network::chosen_or_all(graph, variables);
  const Shape shape = shape_of_axes(graph, targets, "joint");
  Array<double> result;
  solve_one(graph, {Goal::joint, targets, options_.memory_limit}, evidence, [&](const Solved& solved) {
    result = Array<double>::filled(shape);
    solved.answers.copy_posterior(0, 0, result);
  });
  return result;
}

double BayesianNetwork::log_evidence(const Evidence& evidence) const {
  double result = 0;
  solve_one(complete_graph(), {Goal::evidence, {}, options_.memory_limit}, evidence,
            [&](const Solved& solved) { result = solved.answers.log_evidence(0); });
  return result;
}

std::vector<Index> BayesianNetwork::most_probable(const Evidence& evidence,
                                                  const std::vector<Index>& variables) const {
  const Graph& graph = complete_graph();
  shape_of_axes(graph, variables, "most_probable");
  std::vector<Code> best(graph.size());
  solve_one(graph, {Goal::explanation, variables, options_.memory_limit}, evidence,
            [&](const Solved& solved) { write_states(solved, best); });
  std::vector<Index> result = network::chosen_or_all(graph, variables);
  for (Index& entry : result) entry = best[entry];
  return result;
}

NetworkCases BayesianNetwork::most_probable_case(const Evidence& evidence) const {
  const Graph& graph = complete_graph();
  NetworkCases result = network::unobserved_cases(graph, 1);
  solve_one(graph, {Goal::explanation, {}, options_.memory_limit}, evidence,
            [&](const Solved& solved) { write_explanation(graph, solved, result); });
  return result;
}

std::vector<Matrix> BayesianNetwork::marginals_batch(const DataView& cases,
                                                     const std::vector<Index>& variables,
                                                     OnImpossible on_impossible) const {
  const Graph& graph = complete_graph();
  network::check_columns(graph, cases);
  const std::vector<Index> targets = network::marginal_targets(graph, variables);
  std::vector<Matrix> result(targets.size());
  // First touching the memory is a good part of the work, so it is shared out too.
  parallel_for(length(targets), 20.0 * cases.rows() * length(targets), [&](Index t, int) {
    result[t] = Matrix::filled({cases.rows(), network::marginal_size(graph, targets[t])}, kNaN);
  });
  const auto others = network::answer_alike_cases(*this, graph, cases, targets, result);
  if (others && others->empty()) return result;
  solve_rows(graph, {Goal::marginals, targets, options_.memory_limit},
             others ? cases.select_rows(*others) : cases, on_impossible, [&](const Solved& solved) {
               const Index row = others ? (*others)[solved.row] : solved.row;
               for (Index t = 0; t < length(targets); ++t) {
                 solved.answers.copy_marginal(graph, targets[t], solved.lane,
                                              result[t].data() + row * result[t].cols());
               }
             });
  return result;
}

NetworkCases BayesianNetwork::most_probable_cases(const DataView& cases, OnImpossible on_impossible) const {
  const Graph& graph = complete_graph();
  network::check_columns(graph, cases);
  NetworkCases result = network::unobserved_cases(graph, cases.rows());
  solve_rows(graph, {Goal::explanation, {}, options_.memory_limit}, cases, on_impossible,
             [&](const Solved& solved) { write_explanation(graph, solved, result); });
  return result;
}

ScoringPlan BayesianNetwork::scoring_plan() const {
  constexpr Index kBatchRows = 512 * kTileRows;
  double row_cost = 10.0 * static_cast<double>(n_variables());
  for (const Index leaf : graph_->leaves()) {
    if (!(*graph_)[leaf].table.empty()) row_cost += (*graph_)[leaf].density(0).scoring_plan().row_cost;
  }
  return {kBatchRows, 0, row_cost};
}

// A complete row is a product of one term for each variable; only rows with gaps need inference.
void BayesianNetwork::score_block(const DataView& rows, double* out, double* /*scratch*/) const {
  const Graph& graph = complete_graph();
  parallel_blocks(rows.rows(), kTileRows, graph.runs_on_any_thread() ? scoring_plan().row_cost : 0,
                  [&](Index begin, Index count, int) {
                    score_complete_rows(graph, rows.slice(begin, count), out + begin);
                  });
  std::vector<Index> with_gaps;
  for (Index r = 0; r < rows.rows(); ++r) {
    if (!std::isnan(out[r])) continue;
    with_gaps.push_back(r);
    out[r] = -kInfinity;
  }
  if (with_gaps.empty()) return;
  solve_rows(
      graph, {Goal::evidence, {}, options_.memory_limit}, rows.select_rows(with_gaps), OnImpossible::mark,
      [&](const Solved& solved) { out[with_gaps[solved.row]] = solved.answers.log_evidence(solved.lane); });
}

}  // namespace patrec
