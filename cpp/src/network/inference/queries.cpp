#include <cmath>
#include <numeric>

#include "network/inference/cases.hpp"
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
using network::kUnobserved;
using network::Marks;
using network::Query;

/// `take` also gets the states that the evidence observes.
using TakeOne = FunctionRef<void(const Answers&, const Code* states)>;
using TakeRow = FunctionRef<void(const Answers&, Index lane, Index row, const Code* states)>;

void solve_one(const Graph& graph, Query query, const Evidence& evidence, TakeOne take) {
  network::Case known = network::read_evidence(graph, evidence);
  const bool needs_posterior = query.goal != Goal::evidence;
  query.soft = std::move(known.soft);
  Inference(graph, std::move(query), known.states).solve(known.states.data(), 1, [&](const Answers& answers) {
    if (needs_posterior && !answers.is_possible(0)) network::fail_impossible(graph, evidence);
    take(answers, known.states.data());
  });
}

/// Calls `take` for each possible row.
void solve_rows(const Graph& graph, Query query, const DataView& rows, OnImpossible on_impossible,
                TakeRow take) {
  const Inference inference(graph, std::move(query), rows.rows());
  Marks is_impossible(rows.rows());
  parallel_blocks(rows.rows(), inference.block_cases(), inference.case_cost(),
                  [&](Index begin, Index count, int) {
                    const std::vector<Code> states = network::read_cases(graph, rows.slice(begin, count));
                    inference.solve(states.data(), count, [&](const Answers& answers) {
                      for (Index lane = 0; lane < answers.count(); ++lane) {
                        const Index r = answers.first() + lane;
                        is_impossible[begin + r] = !answers.is_possible(lane);
                        if (answers.is_possible(lane))
                          take(answers, lane, begin + r, states.data() + r * graph.size());
                      }
                    });
                  });
  if (on_impossible == OnImpossible::fail) {
    network::require_possible(rows, is_impossible,
                              "correct the data, or pass on_impossible='nan' (OnImpossible::mark in C++)");
  }
}

void write_explanation(const Answers& answers, Index lane, const Code* observed, Span<Code> out) {
  // A variable with one state is in no tree.
  std::transform(observed, observed + out.size(), out.begin(), [](Code state) { return std::max(state, 0); });
  answers.propagation().explain(lane, out.data());
}

double log_probability(const Graph& graph, const Code* states) {
  // One logarithm serves many factors, as long as their product cannot underflow.
  constexpr double kSmall = 1e-150;
  double sum = 0;
  double product = 1;
  for (Index v = 0; v < graph.size(); ++v) {
    const double probability = graph[v].table[graph.cell(graph.family(v), states)];
    if (product < kSmall || probability < kSmall) sum += std::log(std::exchange(product, 1));
    product *= probability;
  }
  return sum + std::log(product);
}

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

std::vector<Vector> BayesianNetwork::marginals(const Evidence& evidence,
                                               const std::vector<Index>& variables) const {
  const Graph& graph = complete_graph();
  const std::vector<Index> targets = network::chosen_or_all(graph, variables);
  std::vector<Vector> result;
  result.reserve(targets.size());
  solve_one(graph, {Goal::marginals, targets, {}, options_.memory_limit}, evidence,
            [&](const Answers& answers, const Code* /*states*/) {
              for (const Index v : targets)
                answers.copy_posterior(v, 0, result.emplace_back(graph.n_states(v)));
            });
  return result;
}

Array<double> BayesianNetwork::joint(const std::vector<Index>& variables, const Evidence& evidence) const {
  const Graph& graph = complete_graph();
  const std::vector<Index> targets = network::chosen_or_all(graph, variables);
  Marks is_listed(graph.size());
  Shape shape;
  for (const Index v : targets) {
    require(!std::exchange(is_listed[v], 1), "variables names '", graph[v].name, "' twice");
    shape.push_back(graph.n_states(v));
  }
  Array<double> result;
  solve_one(graph, {Goal::joint, targets, {}, options_.memory_limit}, evidence,
            [&](const Answers& answers, const Code* /*states*/) {
              result = Array<double>::filled(shape);
              answers.copy_posterior(0, 0, result);
            });
  return result;
}

double BayesianNetwork::log_evidence(const Evidence& evidence) const {
  double result = 0;
  solve_one(complete_graph(), {Goal::evidence, {}, {}, options_.memory_limit}, evidence,
            [&](const Answers& answers, const Code* /*states*/) { result = answers.log_evidence(0); });
  return result;
}

std::vector<Index> BayesianNetwork::most_probable(const Evidence& evidence) const {
  std::vector<Code> best(n_variables());
  solve_one(complete_graph(), {Goal::explanation, {}, {}, options_.memory_limit}, evidence,
            [&](const Answers& answers, const Code* states) { write_explanation(answers, 0, states, best); });
  return {best.begin(), best.end()};
}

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

std::vector<Matrix> BayesianNetwork::marginals_batch(const DataView& cases,
                                                     const std::vector<Index>& variables,
                                                     OnImpossible on_impossible) const {
  const Graph& graph = complete_graph();
  network::check_columns(graph, cases);
  const std::vector<Index> targets = network::chosen_or_all(graph, variables);
  std::vector<Matrix> result(targets.size());
  // First touching the memory is a good part of the work, so it is shared out too.
  parallel_for(length(targets), 20.0 * cases.rows() * length(targets), [&](Index t, int) {
    result[t] = Matrix::filled({cases.rows(), graph.n_states(targets[t])}, kNaN);
  });
  solve_rows(graph, {Goal::marginals, targets, {}, options_.memory_limit}, cases, on_impossible,
             [&](const Answers& answers, Index lane, Index row, const Code* /*states*/) {
               for (Index t = 0; t < length(targets); ++t) {
                 answers.copy_posterior(targets[t], lane, {&result[t](row, 0), graph.n_states(targets[t])});
               }
             });
  return result;
}

Array<std::int32_t> BayesianNetwork::most_probable_batch(const DataView& cases,
                                                         OnImpossible on_impossible) const {
  const Graph& graph = complete_graph();
  network::check_columns(graph, cases);
  auto result = Array<Code>::filled({cases.rows(), graph.size()}, kUnobserved);
  solve_rows(graph, {Goal::explanation, {}, {}, options_.memory_limit}, cases, on_impossible,
             [&](const Answers& answers, Index lane, Index row, const Code* states) {
               write_explanation(answers, lane, states, {result.row(row), graph.size()});
             });
  return result;
}

ScoringPlan BayesianNetwork::scoring_plan() const {
  constexpr Index kBatchRows = 512 * kTileRows;
  return {kBatchRows, 0, 10.0 * static_cast<double>(n_variables())};
}

// A complete row is a product of table entries; only rows with gaps need inference.
void BayesianNetwork::score_block(const DataView& rows, double* out, double* /*scratch*/) const {
  const Graph& graph = complete_graph();
  parallel_blocks(rows.rows(), kTileRows, scoring_plan().row_cost, [&](Index begin, Index count, int) {
    const std::vector<Code> states = network::read_cases(graph, rows.slice(begin, count));
    for (Index r = 0; r < count; ++r) {
      const Code* row = states.data() + r * graph.size();
      out[begin + r] = network::has_gap(graph, row) ? kNaN : log_probability(graph, row);
    }
  });
  std::vector<Index> with_gaps;
  for (Index r = 0; r < rows.rows(); ++r) {
    if (!std::isnan(out[r])) continue;
    with_gaps.push_back(r);
    out[r] = -kInfinity;
  }
  if (with_gaps.empty()) return;
  solve_rows(graph, {Goal::evidence, {}, {}, options_.memory_limit}, rows.select_rows(with_gaps),
             OnImpossible::mark, [&](const Answers& answers, Index lane, Index row, const Code* /*states*/) {
               out[with_gaps[row]] = answers.log_evidence(lane);
             });
}

}  // namespace patrec
