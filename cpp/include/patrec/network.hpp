#pragma once

#include <memory>
#include <string>
#include <vector>

#include "patrec/density.hpp"

namespace patrec {

namespace network {
class Graph;
}

/// The evidence has probability zero, so no posterior exists.
class PATREC_API ImpossibleEvidence : public InvalidArgument {
 public:
  using InvalidArgument::InvalidArgument;
};

/// Exact inference would need more than `memory_limit`. Thrown before the tables are allocated.
class PATREC_API MemoryLimitExceeded : public InvalidArgument {
 public:
  using InvalidArgument::InvalidArgument;
};

/// A discrete variable and its conditional probabilities.
struct NetworkVariable {
  std::string name;
  std::vector<Value> states;
  std::vector<std::string> parents;
  /// Row-major: the first parent varies slowest and the variable's own state fastest. Empty if it
  /// is to be learned. A row must sum to 1, but for 0.005 a state and at most 0.05, and is normalised.
  Vector table;
};

struct NetworkArc {
  std::string parent;
  std::string child;
};

/// What is known of one variable: its state, or else a likelihood for each of its states.
struct Finding {
  Index variable = 0;
  Index state = 0;
  Vector likelihood;
};
using Evidence = std::vector<Finding>;

/// What a batch does with cases of probability zero: throw, naming the rows, or mark their results
/// with NaN (probabilities) or -1 (states).
enum class OnImpossible : std::uint8_t { fail, mark };

/// Marginals estimated from weighted samples, in the order of the variables asked for.
struct MarginalEstimates {
  std::vector<Vector> marginals;
  std::vector<Vector> standard_errors;
  double effective_sample_size = 0;
  double log_evidence = 0;
};

struct PATREC_API BayesianNetworkOptions {
  PATREC_OPTIONS(BayesianNetworkOptions);
  PATREC_OPTION(double, alpha, 0, at_least(0));  ///< a pseudo-count for each cell of each table
  /// A pseudo-count for each table, spread over its cells (BDeu).
  PATREC_OPTION(double, equivalent_sample_size, 0, at_least(0));
  PATREC_OPTION(Index, max_iter, 200, at_least(1));  ///< EM steps
  PATREC_OPTION(double, tol, 1e-6, at_least(0));  ///< EM stops when a step gains less than this for each row
  /// For the start of hidden variables that have no table.
  PATREC_OPTION(std::uint64_t, random_state, 0, any_value());
  /// Bytes of working tables for exact inference, on all threads.
  PATREC_OPTION(Index, memory_limit, 2'000'000'000, at_least(1));
};

/// A Bayesian network over discrete variables, with exact inference on a junction tree.
///
/// As a Density it has a column for each variable, in order, which holds state numbers or NaN for
/// a gap; `schema()` holds the names and states. `fit` keeps the structure and learns the tables, by
/// counting or, with gaps, by EM. `score_samples` sums gaps out.
class PATREC_API BayesianNetwork : public ModelKind<BayesianNetwork, Density> {
 public:
  using Options = BayesianNetworkOptions;
  static constexpr const char* kKind = "bayesian_network";
  static constexpr Index kMaxTableSize = 1U << 26U;

  explicit BayesianNetwork(Options options = {});
  /// Variables in any order, which is kept. A cycle is refused by name.
  explicit BayesianNetwork(std::vector<NetworkVariable> variables, Options options = {});

  const Options& options() const { return options_; }
  void set_options(Options options);

  /// Adds a variable whose parents are already there, and returns its number.
  Index add(NetworkVariable variable);
  void set_table(Index variable, Vector table);

  Index n_variables() const { return n_features(); }
  /// Throws, with the nearest names, if there is none such.
  Index index_of(const std::string& name) const;
  Index state_of(Index variable, const Value& state) const;
  const std::string& name(Index variable) const;
  const std::vector<Value>& states(Index variable) const;
  const std::vector<Index>& parents(Index variable) const;
  /// By child, and for each child in the order of its parents.
  std::vector<NetworkArc> arcs() const;
  /// Laid out as in NetworkVariable; empty until it is given or learned.
  const Vector& table(Index variable) const;
  /// The numbers of states of the parents, then of the variable.
  Shape table_shape(Index variable) const;
  /// The mean log-likelihood of the rows before each EM step; empty after a fit by counting.
  const Vector& log_likelihood_history() const { return history_; }

  /// Hard and soft evidence by name: `net.marginals({net.observed("y", "1")})`.
  Finding observed(const std::string& name, const Value& state) const;
  Finding soft(const std::string& name, Vector likelihood) const;

  // Queries. An empty list of `variables` stands for all. Impossible evidence throws, except that
  // its `log_evidence` is -infinity.

  std::vector<Vector> marginals(const Evidence& evidence = {},
                                const std::vector<Index>& variables = {}) const;
  /// The posterior of the variables together, with an axis for each.
  Array<double> joint(const std::vector<Index>& variables, const Evidence& evidence = {}) const;
  double log_evidence(const Evidence& evidence) const;
  /// The state of every variable in the most probable explanation.
  std::vector<Index> most_probable(const Evidence& evidence = {}) const;
  /// Whether the graph makes `first` independent of `second` once `given` is observed.
  bool d_separated(const std::vector<Index>& first, const std::vector<Index>& second,
                   const std::vector<Index>& given = {}) const;

  /// For each variable asked for, a matrix of cases x states. Cases run in parallel.
  std::vector<Matrix> marginals_batch(const DataView& cases, const std::vector<Index>& variables = {},
                                      OnImpossible on_impossible = OnImpossible::fail) const;
  /// States, as cases x variables.
  Array<std::int32_t> most_probable_batch(const DataView& cases,
                                          OnImpossible on_impossible = OnImpossible::fail) const;

  /// Exact, independent draws from the posterior, as samples x variables.
  Array<std::int32_t> sample_states(Index n_samples, std::uint64_t random_state = 0,
                                    const Evidence& evidence = {}) const;
  /// Approximate marginals, for networks past the memory limit.
  MarginalEstimates likelihood_weighting(const Evidence& evidence, const std::vector<Index>& variables,
                                         Index n_samples, std::uint64_t random_state = 0) const;

  Traits traits() const override;
  ScoringPlan scoring_plan() const override;
  void score_block(const DataView& rows, double* out, double* scratch) const override;
  State accumulate(const DataView& x) const override;
  State merge_statistics(const State& first, const State& second) const override;
  State statistics() const override;

 protected:
  void fit_rows(const DataView& x, const FitContext& context) override;
  void finish(const State& statistics, const FitContext& context) override;
  Matrix draw(Index n_samples, std::uint64_t random_state) const override;
  State fitted_state() const override;
  void restore_fitted(const State& fitted) override;

 private:
  /// The graph, for a query: throws unless every table is there.
  const network::Graph& complete_graph() const;
  /// The graph, no longer shared with copies of this network.
  network::Graph& editable_graph();
  /// Sets the tables of the marked variables from the counts, which are kept.
  void adopt_counts(Vector counts, const std::vector<std::uint8_t>& is_learned);
  Vector read_counts(const State& counts) const;
  void forget_fit();

  Options options_;
  std::shared_ptr<network::Graph> graph_;
  Vector history_;
  /// The counts behind learned tables, one table after another, for `partial_fit`.
  std::shared_ptr<const Vector> counts_;
};

}  // namespace patrec
