#include <cmath>

#include "network/inference/cases.hpp"
#include "network/inference/inference.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"
#include "runtime/random.hpp"

namespace patrec {
namespace {

using network::Code;
using network::Graph;
using network::kUnobserved;

/// Samples that share a stream of random numbers.
constexpr Index kBlockSamples = 256;
constexpr double kDrawCost = 20;

/// The variable's probabilities given the states of its parents.
const double* table_row(const Graph& graph, Index variable, const Code* states) {
  return graph[variable].table.data() +
         graph.cell(graph[variable].parents, states) * graph.n_states(variable);
}

Code draw_state(const Graph& graph, Index variable, const Code* states, Random& random) {
  const double* row = table_row(graph, variable, states);
  double rest = random.uniform();
  Code state = 0;
  for (Index s = 0; s + 1 < graph.n_states(variable); ++s) {
    rest -= row[s];
    state += rest >= 0 ? 1 : 0;
  }
  // Rounding can carry a draw past the last possible state.
  while (row[state] == 0) --state;
  return state;
}

/// Sums of sample weights, in all and by state, in units of the greatest weight so far.
class WeightSums {
 public:
  explicit WeightSums(Index cells) : sums_(cells + 1), squares_(cells + 1) {}

  void add(double log_weight, const std::vector<Index>& cells) {
    if (log_weight == -kInfinity) return;
    raise_unit(log_weight);
    const double weight = std::exp(log_weight - log_unit_);
    add_to(length(sums_) - 1, weight);
    for (const Index cell : cells) add_to(cell, weight);
  }

  void merge(WeightSums other) {
    raise_unit(other.log_unit_);
    other.raise_unit(log_unit_);
    for (Index cell = 0; cell < length(sums_); ++cell) {
      sums_[cell] += other.sums_[cell];
      squares_[cell] += other.squares_[cell];
    }
  }

  double log_total() const { return log_unit_ + std::log(sums_.back()); }
  double effective_size() const { return sums_.back() * sums_.back() / squares_.back(); }
  double share(Index cell) const { return sums_[cell] / sums_.back(); }
  /// Of a ratio of weighted sums, by the delta method.
  double standard_error(Index cell) const {
    const double p = share(cell);
    const double elsewhere = std::max(squares_.back() - squares_[cell], 0.0);
    return std::sqrt(squares_[cell] * (1 - p) * (1 - p) + elsewhere * p * p) / sums_.back();
  }

 private:
  void add_to(Index cell, double weight) {
    sums_[cell] += weight;
    squares_[cell] += weight * weight;
  }

  void raise_unit(double log_unit) {
    if (log_unit <= log_unit_) return;
    const double factor = std::exp(log_unit_ - log_unit);
    for (double& sum : sums_) sum *= factor;
    for (double& square : squares_) square *= factor * factor;
    log_unit_ = log_unit;
  }

  double log_unit_ = -kInfinity;
  Vector sums_;
  Vector squares_;
};

/// Draws the unobserved `variables` from their tables, and returns the log weight of the sample.
double draw_weighted(const Graph& graph, const std::vector<Index>& variables, const network::Case& known,
                     Random& random, Code* states) {
  double log_weight = 0;
  for (const Index v : variables) {
    if (known.states[v] == kUnobserved) {
      states[v] = draw_state(graph, v, states, random);
    } else {
      log_weight += std::log(table_row(graph, v, states)[states[v]]);
    }
  }
  for (const Finding& finding : known.soft)
    log_weight += std::log(finding.likelihood[states[finding.variable]]);
  return log_weight;
}

/// The evidence, the targets and their ancestors, parents first.
std::vector<Index> relevant_in_order(const Graph& graph, const network::Case& known,
                                     const std::vector<Index>& targets) {
  network::Marks is_relevant = graph.mark_evidence(known.states.data(), known.soft);
  for (const Index v : targets) is_relevant[v] = 1;
  graph.mark_ancestors(is_relevant);
  std::vector<Index> variables;
  for (const Index v : graph.order()) {
    if (is_relevant[v]) variables.push_back(v);
  }
  return variables;
}

}  // namespace

// The ancestors of the evidence come from its junction tree, and the rest from their own tables.
Array<std::int32_t> BayesianNetwork::sample_states(Index n_samples, std::uint64_t random_state,
                                                   const Evidence& evidence) const {
  const Graph& graph = complete_graph();
  require(n_samples >= 0, "n_samples must not be negative; got ", n_samples);
  const network::Case known = network::read_evidence(graph, evidence);
  const network::Inference inference(graph, {network::Goal::samples, {}, known.soft, options_.memory_limit},
                                     known.states);
  Array<Code> samples;
  inference.solve(known.states.data(), 1, [&](const network::Answers& answers) {
    if (!answers.is_possible(0)) network::fail_impossible(graph, evidence);
    samples = Array<Code>(n_samples, graph.size());
    parallel_blocks(n_samples, kBlockSamples, kDrawCost * graph.size(), [&](Index begin, Index count, int) {
      Random random(random_state, begin / kBlockSamples);
      for (Index row = begin; row < begin + count; ++row) {
        Code* states = samples.row(row);
        std::copy(known.states.begin(), known.states.end(), states);
        answers.propagation().draw(random, states);
        for (const Index v : graph.order()) {
          if (states[v] == kUnobserved) states[v] = draw_state(graph, v, states, random);
        }
      }
    });
  });
  return samples;
}

Matrix BayesianNetwork::draw(Index n_samples, std::uint64_t random_state) const {
  const Array<Code> samples = sample_states(n_samples, random_state);
  return Matrix::from_values(samples.shape(), Vector(samples.begin(), samples.end()));
}

MarginalEstimates BayesianNetwork::likelihood_weighting(const Evidence& evidence,
                                                        const std::vector<Index>& variables, Index n_samples,
                                                        std::uint64_t random_state) const {
  const Graph& graph = complete_graph();
  require(n_samples > 0, "n_samples must be positive; got ", n_samples);
  const network::Case known = network::read_evidence(graph, evidence);
  const std::vector<Index> targets = network::chosen_or_all(graph, variables);
  const std::vector<Index> relevant = relevant_in_order(graph, known, targets);
  std::vector<Index> starts{0};
  for (const Index v : targets) starts.push_back(starts.back() + graph.n_states(v));

  const WeightSums sums = parallel_reduce(
      n_samples, kBlockSamples, kDrawCost * length(relevant), 2 * starts.back() * Index{sizeof(double)},
      [&] { return WeightSums(starts.back()); },
      [&](WeightSums& into, Index begin, Index count, int /*worker*/) {
        Random random(random_state, begin / kBlockSamples);
        std::vector<Code> states = known.states;
        std::vector<Index> cells(targets.size());
        for (Index i = 0; i < count; ++i) {
          const double log_weight = draw_weighted(graph, relevant, known, random, states.data());
          for (Index t = 0; t < length(targets); ++t) cells[t] = starts[t] + states[targets[t]];
          into.add(log_weight, cells);
        }
      },
      [](WeightSums& into, const WeightSums& from) { into.merge(from); });
  if (sums.log_total() == -kInfinity) {
    throw ImpossibleEvidence(concat("none of ", n_samples, " samples agrees with the evidence, which is ",
                                    "impossible or very rare; draw more, or use exact inference"));
  }

  MarginalEstimates result{{}, {}, sums.effective_size(), sums.log_total() - std::log(n_samples)};
  for (Index t = 0; t < length(targets); ++t) {
    Vector& marginal = result.marginals.emplace_back();
    Vector& errors = result.standard_errors.emplace_back();
    for (Index cell = starts[t]; cell < starts[t + 1]; ++cell) {
      marginal.push_back(sums.share(cell));
      errors.push_back(sums.standard_error(cell));
    }
  }
  return result;
}

}  // namespace patrec
