#include <cmath>
#include <functional>
#include <numeric>

#include "density/discrete/joint_counts.hpp"
#include "network/inference/cases.hpp"
#include "network/inference/inference.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"
#include "runtime/random.hpp"

// Counts lie as the tables do, one after another.
namespace patrec {
namespace {

using network::Code;
using network::Graph;
using network::Marks;

void add_to(Vector& into, const Vector& from) {
  std::transform(into.begin(), into.end(), from.begin(), into.begin(), std::plus<>());
}

/// Which rows have a gap, and which variables are ever observed.
struct Gaps {
  std::vector<Index> complete_rows;
  std::vector<Index> incomplete_rows;
  Marks is_observed;
};

Gaps find_gaps(const Graph& graph, const DataView& x) {
  network::check_columns(graph, x);
  const Index n = graph.size();
  Marks has_gap(x.rows());
  Gaps gaps;
  gaps.is_observed = parallel_reduce(
      x.rows(), kTileRows, 4.0 * n, n, [&] { return Marks(n); },
      [&](Marks& is_observed, Index begin, Index count, int /*worker*/) {
        const std::vector<Code> states = network::read_cases(graph, x.slice(begin, count));
        for (Index r = 0; r < count; ++r) {
          has_gap[begin + r] = network::has_gap(graph, &states[r * n]);
          for (Index v = 0; v < n; ++v) is_observed[v] |= states[r * n + v] != network::kUnobserved ? 1U : 0U;
        }
      },
      [&](Marks& into, const Marks& from) {
        for (Index v = 0; v < n; ++v) into[v] |= from[v];
      });
  if (std::count(has_gap.begin(), has_gap.end(), 1) == 0) return gaps;
  for (Index r = 0; r < x.rows(); ++r) (has_gap[r] ? gaps.incomplete_rows : gaps.complete_rows).push_back(r);
  return gaps;
}

/// Each family counts the rows in which all its members are observed.
Vector count_families(const Graph& graph, const DataView& x) {
  const std::vector<Index> starts = graph.table_starts();
  if (x.rows() == 0) return Vector(starts.back());
  // All families count a block while it is in cache. It has enough rows to pay for making their tables.
  constexpr Index kFewestRows = 2048;
  const Index block_rows = round_up(4 * starts.back() / graph.size(), kFewestRows);
  return parallel_reduce(
      x.rows(), block_rows, 8.0 * graph.size(), starts.back() * Index{sizeof(double)},
      [&] { return Vector(starts.back()); },
      [&](Vector& into, Index begin, Index count, int /*worker*/) {
        for (Index v = 0; v < graph.size(); ++v) {
          const std::vector<Index> columns(graph.family(v).begin(), graph.family(v).end());
          const Array<double> counts = joint_counts(x.slice(begin, count), columns, graph.table_shape(v));
          for (Index cell = 0; cell < counts.size(); ++cell) into[starts[v] + cell] += counts[cell];
        }
      },
      add_to);
}

double pseudo_count(const BayesianNetworkOptions& options, Index table_size) {
  return options.alpha + options.equivalent_sample_size / static_cast<double>(table_size);
}

/// Adds `prior` to each cell and normalises each row. A row without weight becomes uniform.
Vector normalised(Span<const double> counts, Index width, double prior) {
  Vector table(counts.begin(), counts.end());
  for (double& count : table) count += prior;
  for (auto row = table.begin(); row != table.end(); row += width) {
    const double total = std::accumulate(row, row + width, 0.0);
    std::for_each(row, row + width, [&](double& p) { p = total > 0 ? p / total : 1.0 / width; });
  }
  return table;
}

Span<const double> counts_of(const Vector& counts, const std::vector<Index>& starts, Index variable) {
  return {counts.data() + starts[variable], starts[variable + 1] - starts[variable]};
}

/// Sets the tables of the marked variables, and returns the log of the prior's density there.
double maximise(Graph& graph, const Vector& counts, const Marks& is_learned,
                const BayesianNetworkOptions& options) {
  const std::vector<Index> starts = graph.table_starts();
  double log_prior = 0;
  for (Index v = 0; v < graph.size(); ++v) {
    if (!is_learned[v]) continue;
    const double prior = pseudo_count(options, starts[v + 1] - starts[v]);
    graph.set_table(v, normalised(counts_of(counts, starts, v), graph.n_states(v), prior));
    if (prior == 0) continue;
    for (const double p : graph[v].table) log_prior += prior * std::log(p);
  }
  return log_prior;
}

/// EM never leaves a probability of zero, so a start that came from other rows must have none.
Vector softened(const Vector& table, Index width) {
  constexpr double kUniformShare = 0.01;
  return normalised(table, width, kUniformShare / static_cast<double>(width));
}

/// Whether a variable's table changes with its parent on this axis. An absent one will.
bool depends_on(const Graph& graph, Index variable, Index axis) {
  const Vector& table = graph[variable].table;
  const Shape shape = graph.table_shape(variable);
  const Index stride = element_count(Shape(shape.begin() + axis + 1, shape.end()));
  for (Index cell = 0; cell < length(table); ++cell) {
    if (cell / stride % shape[axis] > 0 && table[cell] != table[cell - stride]) return true;
  }
  return table.empty();
}

/// EM cannot part hidden states that no table tells apart, so such placeholders are no start.
void drop_placeholders(Graph& graph, const Marks& is_observed, const Marks& is_learned) {
  Marks is_told_apart = is_observed;
  for (Index v = 0; v < graph.size(); ++v) {
    if (graph.n_states(v) == 1) is_told_apart[v] = 1;
    for (Index axis = 0; is_learned[v] && axis < length(graph[v].parents); ++axis) {
      if (depends_on(graph, v, axis)) is_told_apart[v] = is_told_apart[graph[v].parents[axis]] = 1;
    }
  }
  for (Index v = 0; v < graph.size(); ++v) {
    for (const Index parent : graph[v].parents) {
      if (is_learned[v] && !is_told_apart[parent]) graph.set_table(v, {});
    }
  }
}

/// Tables that involve a hidden variable start from their present values, or else at random, which
/// breaks the symmetry between its states. The others start from the rows that observe them.
void start_tables(Graph& graph, const DataView& x, const Marks& is_observed, const Marks& is_learned,
                  bool were_learned, std::uint64_t random_state) {
  const std::vector<Index> starts = graph.table_starts();
  const Vector counts = count_families(graph, x);
  Random random(random_state);
  for (Index v = 0; v < graph.size(); ++v) {
    const network::Scope family = graph.family(v);
    const Index width = graph.n_states(v);
    const bool involves_hidden =
        std::any_of(family.begin(), family.end(), [&](Index u) { return !is_observed[u]; });
    if (!involves_hidden || (!is_learned[v] && graph[v].table.empty())) {
      graph.set_table(v, softened(normalised(counts_of(counts, starts, v), width, 0), width));
    } else if (graph[v].table.empty()) {
      Vector weights(starts[v + 1] - starts[v]);
      for (double& weight : weights) weight = 0.1 + random.uniform();
      graph.set_table(v, normalised(weights, width, 0));
    } else if (were_learned && is_learned[v]) {
      graph.set_table(v, softened(graph[v].table, width));
    }
  }
}

struct Expectation {
  Vector counts;
  double log_likelihood = 0;
};

// A variable with nothing observed at or below it is summed out of the row instead of being filled
// in. The optimum is the same, and it is reached in fewer steps.
void add_expectation(Expectation& into, const Graph& graph, const std::vector<Index>& starts,
                     const network::Answers& answers, Index lane, const Code* states, double weight) {
  Marks is_relevant = graph.mark_evidence(states, {});
  graph.mark_ancestors(is_relevant);
  into.log_likelihood += weight * answers.log_evidence(lane);
  for (Index v = 0; v < graph.size(); ++v) {
    if (!is_relevant[v]) continue;
    const double* posterior = answers.posterior(v) + lane;
    double* counts = into.counts.data() + starts[v];
    for (Index i = 0; i < starts[v + 1] - starts[v]; ++i)
      counts[i] += weight * posterior[i * answers.lanes()];
  }
}

Expectation expect(const Graph& graph, const DataView& x, Index memory_limit) {
  const std::vector<Index> starts = graph.table_starts();
  const network::Inference inference(graph, {network::Goal::families, {}, {}, memory_limit}, x.rows());
  Marks is_impossible(x.rows());
  Expectation result = parallel_reduce(
      x.rows(), inference.block_cases(), inference.case_cost(), starts.back() * Index{sizeof(double)},
      [&] { return Expectation{Vector(starts.back())}; },
      [&](Expectation& into, Index begin, Index count, int /*worker*/) {
        const std::vector<Code> states = network::read_cases(graph, x.slice(begin, count));
        inference.solve(states.data(), count, [&](const network::Answers& answers) {
          for (Index lane = 0; lane < answers.count(); ++lane) {
            const Index r = answers.first() + lane;
            is_impossible[begin + r] = !answers.is_possible(lane);
            add_expectation(into, graph, starts, answers, lane, &states[r * graph.size()],
                            x.weight(begin + r));
          }
        });
      },
      [](Expectation& into, const Expectation& from) {
        add_to(into.counts, from.counts);
        into.log_likelihood += from.log_likelihood;
      });
  network::require_possible(x, is_impossible, "the tables from which EM starts must allow every row");
  return result;
}

double log_likelihood_of_counts(const Graph& graph, const Vector& counts) {
  double sum = 0;
  auto count = counts.begin();
  for (Index v = 0; v < graph.size(); ++v) {
    for (const double p : graph[v].table) {
      sum += *count > 0 ? *count * std::log(p) : 0;
      ++count;
    }
  }
  return sum;
}

struct EmResult {
  Vector counts;
  Vector history;
  bool has_converged = false;
};

EmResult run_em(Graph& graph, const DataView& x, const Gaps& gaps, const Marks& is_learned,
                const BayesianNetworkOptions& options) {
  const Vector complete_counts = count_families(graph, x.select_rows(gaps.complete_rows));
  const DataView incomplete = x.select_rows(gaps.incomplete_rows);
  const double total_weight = x.total_weight();
  EmResult result;
  double log_prior = -kInfinity;
  double previous = -kInfinity;
  for (Index step = 0; step < options.max_iter && !result.has_converged; ++step) {
    report_progress("EM", step, options.max_iter);
    Expectation expectation = expect(graph, incomplete, options.memory_limit);
    const double log_likelihood =
        expectation.log_likelihood + log_likelihood_of_counts(graph, complete_counts);
    result.history.push_back(log_likelihood / total_weight);
    const double objective = (log_likelihood + log_prior) / total_weight;
    result.has_converged = std::abs(objective - std::exchange(previous, objective)) < options.tol;
    result.counts = std::move(expectation.counts);
    add_to(result.counts, complete_counts);
    log_prior = maximise(graph, result.counts, is_learned, options);
  }
  return result;
}

Index count_empty_rows(const Graph& graph, const Vector& counts, const Marks& is_learned) {
  const std::vector<Index> starts = graph.table_starts();
  Index empty = 0;
  for (Index v = 0; v < graph.size(); ++v) {
    if (!is_learned[v]) continue;
    for (Index row = starts[v]; row < starts[v + 1]; row += graph.n_states(v)) {
      empty += std::accumulate(&counts[row], &counts[row] + graph.n_states(v), 0.0) == 0 ? 1 : 0;
    }
  }
  return empty;
}

}  // namespace

void BayesianNetwork::fit_rows(const DataView& x, const FitContext& /*context*/) {
  const Gaps gaps = find_gaps(*graph_, x);
  Graph& graph = editable_graph();
  Marks is_learned = gaps.is_observed;
  graph.mark_ancestors(is_learned);
  if (gaps.incomplete_rows.empty()) {
    adopt_counts(count_families(graph, x), is_learned);
    return;
  }
  drop_placeholders(graph, gaps.is_observed, is_learned);
  start_tables(graph, x, gaps.is_observed, is_learned, counts_ != nullptr, options_.random_state);
  EmResult result = run_em(graph, x, gaps, is_learned, options_);
  adopt_counts(std::move(result.counts), is_learned);
  history_ = std::move(result.history);
  if (!result.has_converged) {
    add_note(Note::Kind::not_converged,
             concat("EM did not converge in ", options_.max_iter, " steps; raise max_iter or tol"));
  }
  const auto unlearned = std::find(is_learned.begin(), is_learned.end(), 0);
  if (unlearned != is_learned.end()) {
    add_note(Note::Kind::suspect_data,
             concat("the data says nothing about ", std::count(unlearned, is_learned.end(), 0),
                    " of the variables, such as '", name(unlearned - is_learned.begin()),
                    "'; each keeps its table, or gets a uniform one"));
  }
}

void BayesianNetwork::adopt_counts(Vector counts, const std::vector<std::uint8_t>& is_learned) {
  maximise(editable_graph(), counts, is_learned, options_);
  if (const Index empty = count_empty_rows(*graph_, counts, is_learned)) {
    add_note(Note::Kind::adjusted,
             concat(empty, " combinations of parents' states do not occur in the data; ",
                    "their rows of the tables are uniform"));
  }
  counts_ = std::make_shared<const Vector>(std::move(counts));
  history_.clear();
}

State BayesianNetwork::accumulate(const DataView& x) const {
  const Gaps gaps = find_gaps(*graph_, x);
  if (!gaps.incomplete_rows.empty()) {
    fail("a network can be fitted in parts only to complete rows, but row ",
         x.source_row(gaps.incomplete_rows.front()), " has a gap; call fit with all the rows");
  }
  return State::map().set("counts", count_families(*graph_, x));
}

State BayesianNetwork::merge_statistics(const State& first, const State& second) const {
  Vector counts = read_counts(first["counts"]);
  add_to(counts, read_counts(second["counts"]));
  return State::map().set("counts", counts);
}

State BayesianNetwork::statistics() const {
  return State::map().set("counts", counts_ ? *counts_ : Vector(graph_->table_starts().back()));
}

void BayesianNetwork::finish(const State& statistics, const FitContext& /*context*/) {
  require(n_features() == graph_->size(), "the counts are not of this network's variables");
  adopt_counts(read_counts(statistics["counts"]), Marks(graph_->size(), 1));
}

Vector BayesianNetwork::read_counts(const State& counts) const {
  Vector values = counts.vector(graph_->table_starts().back());
  if (!std::all_of(values.begin(), values.end(),
                   [](double count) { return count >= 0 && count < kInfinity; })) {
    counts.reject("finite and not negative");
  }
  return values;
}

}  // namespace patrec
