#pragma once

#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "patrec/decision.hpp"
#include "patrec/density.hpp"

namespace patrec {

namespace network {
class Graph;
class Trial;
}  // namespace network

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

enum class VariableKind : std::uint8_t { discrete, gaussian, density };

/// A normal law whose mean is linear in the variable's continuous parents. Each member is row-major, with
/// an axis for each discrete parent. All are empty if they are to be learned.
struct LinearGaussian {
  Vector intercept = {};
  Vector coefficients = {};  ///< with a last axis for the continuous parents
  Vector variance = {};      ///< 0 makes the relation exact
};

/// A variable and its law given its parents. It has states, or a `gaussian`, or `densities`.
struct NetworkVariable {
  std::string name;
  std::vector<Value> states;
  /// Those of a Gaussian may be discrete or Gaussian. Those of any other variable are discrete.
  std::vector<std::string> parents;
  /// Row-major: the first parent varies slowest and the variable's own state fastest. Empty if it
  /// is to be learned. A row must sum to 1, but for 0.005 a state and at most 0.05, and is normalised.
  Vector table;
  std::optional<LinearGaussian> gaussian = {};
  /// Of one column: one in all, or one for each row of a table. Unfitted ones wait for `fit`.
  Densities densities = {};
};

struct NetworkArc {
  std::string parent;
  std::string child;
};

/// What is known of one variable: its state, or a likelihood for each of its states, or the value of a
/// continuous one.
struct Finding {
  Index variable = 0;
  Index state = 0;
  Vector likelihood;
  double value = std::numeric_limits<double>::quiet_NaN();
};
using Evidence = std::vector<Finding>;

/// What a batch does with cases of probability zero: throw, naming the rows, or mark their results
/// with NaN (probabilities) or -1 (states).
enum class OnImpossible : std::uint8_t { fail, mark };

/// Cases x variables.
struct NetworkCases {
  Array<std::int32_t> states;  ///< 0 for a continuous variable
  Matrix values;               ///< of the continuous variables, and empty if there is none
};

/// What observing a variable would tell of another.
struct Information {
  Index variable = 0;
  double bits = 0;
};

/// Marginals estimated from weighted samples, in the order of the variables asked for.
struct MarginalEstimates {
  std::vector<Vector> marginals;
  std::vector<Vector> standard_errors;
  double effective_sample_size = 0;
  double log_evidence = 0;
};

struct PATREC_API BayesianNetworkOptions {
  PATREC_OPTIONS(BayesianNetworkOptions);
  /// A pseudo-count for each cell of each table. Without it or the next, tables are plain frequencies, but
  /// the states that a row never saw share half a case, or a twentieth of the row's cases if that is less.
  PATREC_OPTION(std::optional<double>, alpha, {}, at_least(0));
  /// A pseudo-count for each table, spread over its cells (BDeu).
  PATREC_OPTION(double, equivalent_sample_size, 0, at_least(0));
  /// The number of cases that given parameters stand for, without which `partial_fit` will not change them.
  PATREC_OPTION(std::optional<double>, sample_size, {}, at_least(0));
  PATREC_OPTION(Index, max_iter, 200, at_least(1));  ///< EM steps
  /// Plain EM stops when a step gains less than this a row. Without it, accelerated EM runs to the top.
  PATREC_OPTION(std::optional<double>, tol, {}, at_least(0));
  /// For the start of hidden variables that have no table.
  PATREC_OPTION(std::uint64_t, random_state, 0, any_value());
  /// Bytes of working tables for exact inference, on all threads.
  PATREC_OPTION(Index, memory_limit, 2'000'000'000, at_least(1));
  /// Whether a fit keeps a bounded sample of its rows, in memory only, on which `decide` is tried. There is
  /// no temperature.
  PATREC_OPTION(Calibration, calibration, Calibration::automatic, one_of("None temperature auto"));
};

/// A Bayesian network of discrete variables, conditional linear Gaussians and leaves with any density,
/// with exact inference on a junction tree.
///
/// As a Density it has a column for each variable, in order, which holds state numbers or values, and NaN
/// for a gap; `schema()` holds the names and states. `fit` keeps the structure and learns the parameters,
/// directly or, with gaps, by EM. `score_samples` sums gaps out.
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
  Index add_gaussian(std::string name, std::vector<std::string> parents = {}, LinearGaussian gaussian = {});
  Index add_density(std::string name, std::vector<std::string> parents, Densities densities);
  void set_table(Index variable, Vector table);
  void set_gaussian(Index variable, const LinearGaussian& gaussian);
  void set_densities(Index variable, Densities densities);
  /// Later variables move up by one. Its children wait for new parameters.
  void remove(Index variable);
  /// The variable waits for new parameters, unless these are the parents that it has.
  void set_parents(Index variable, const std::vector<Index>& parents);
  /// The network in which these variables are set from outside, and so have no parents. Soft evidence sets
  /// a distribution, and a continuous variable becomes a Gaussian of variance 0.
  BayesianNetwork intervene(const Evidence& settings) const;

  Index n_variables() const { return n_features(); }
  /// Throws, with the nearest names, if there is none such.
  Index index_of(const std::string& name) const;
  Index state_of(Index variable, const Value& state) const;
  const std::string& name(Index variable) const;
  VariableKind variable_kind(Index variable) const;
  /// None for a continuous variable.
  const std::vector<Value>& states(Index variable) const;
  const std::vector<Index>& parents(Index variable) const;
  /// By child, and for each child in the order of its parents.
  std::vector<NetworkArc> arcs() const;
  /// Laid out as in NetworkVariable; empty until it is given or learned.
  const Vector& table(Index variable) const;
  LinearGaussian gaussian(Index variable) const;
  const Densities& densities(Index variable) const;
  /// The numbers of states of the discrete parents, then of the variable if it is discrete.
  Shape table_shape(Index variable) const;
  /// The free parameters of the tables and Gaussians.
  Index n_parameters() const;
  /// The mean log-likelihood of the rows before each EM step; empty after a fit by counting.
  const Vector& log_likelihood_history() const { return history_; }

  /// Hard and soft evidence by name: `net.marginals({net.observed("y", "1"), net.observed("dose", 2.5)})`.
  Finding observed(const std::string& name, const Value& state) const;
  Finding soft(const std::string& name, Vector likelihood) const;

  // Queries. An empty list of `variables` stands for all. Impossible evidence throws, except that
  // its `log_evidence` is -infinity.

  /// A Gaussian's is its mean and variance. A density leaf has none: among all, its vector is empty.
  std::vector<Vector> marginals(const Evidence& evidence = {},
                                const std::vector<Index>& variables = {}) const;
  /// The same, handed in turn to `take`, whose numbers last only until it returns.
  void marginals(const Evidence& evidence, const std::vector<Index>& variables,
                 const std::function<void(Span<const double>)>& take) const;
  /// The posterior of discrete variables together, with an axis for each.
  Array<double> joint(const std::vector<Index>& variables, const Evidence& evidence = {}) const;
  /// With continuous findings, the log of a density. One that the others determine exactly counts as 1.
  double log_evidence(const Evidence& evidence) const;
  /// The most probable states of `variables` together, the rest summed out.
  std::vector<Index> most_probable(const Evidence& evidence = {},
                                   const std::vector<Index>& variables = {}) const;
  /// The same for all variables, with each Gaussian's mean given those states. An unobserved leaf is NaN.
  NetworkCases most_probable_case(const Evidence& evidence = {}) const;
  /// The mutual information of a discrete `target` with each other unobserved discrete variable, greatest
  /// first.
  std::vector<Information> information(Index target, const Evidence& evidence = {}) const;
  /// Whether the graph makes `first` independent of `second` once `given` is observed.
  bool d_separated(const std::vector<Index>& first, const std::vector<Index>& second,
                   const std::vector<Index>& given = {}) const;

  /// For each variable asked for, a matrix of cases x states. Cases run in parallel.
  std::vector<Matrix> marginals_batch(const DataView& cases, const std::vector<Index>& variables = {},
                                      OnImpossible on_impossible = OnImpossible::fail) const;
  NetworkCases most_probable_cases(const DataView& cases,
                                   OnImpossible on_impossible = OnImpossible::fail) const;
  /// Their states alone.
  Array<std::int32_t> most_probable_batch(const DataView& cases,
                                          OnImpossible on_impossible = OnImpossible::fail) const {
    return most_probable_cases(cases, on_impossible).states;
  }
  /// Decides on the posterior of a discrete variable in each case. Priors replace its marginal. The first
  /// call after a fit tries the network on held-out rows, and a posterior that they refute is calibrated.
  Decisions decide(Index target, const DataView& cases, const DecisionRule& rule = {},
                   Span<const std::int32_t> groups = {}) const;

  /// Exact, independent draws from the posterior.
  NetworkCases sample_cases(Index n_samples, std::uint64_t random_state = 0,
                            const Evidence& evidence = {}) const;
  /// Their states alone.
  Array<std::int32_t> sample_states(Index n_samples, std::uint64_t random_state = 0,
                                    const Evidence& evidence = {}) const {
    return sample_cases(n_samples, random_state, evidence).states;
  }
  /// Marginals by importance sampling, also past the memory limit. Throws if the weights are too uneven
  /// for the standard errors to hold.
  MarginalEstimates likelihood_weighting(const Evidence& evidence, const std::vector<Index>& variables,
                                         Index n_samples, std::uint64_t random_state = 0) const;

  Traits traits() const override;
  ScoringPlan scoring_plan() const override;
  void score_block(const DataView& rows, double* out, double* scratch) const override;
  State accumulate(const DataView& x) const override;
  State merge_statistics(const State& first, const State& second) const override;
  State statistics() const override;
  /// A copy whose tables and Gaussians lack what some of the training rows taught; with gaps, by one EM step.
  BayesianNetwork without_rows(const DataView& x) const;
  /// The weight of each of a discrete variable's states in the rows that were learned, or expected there.
  Vector state_weights(Index variable) const;
  /// After a fit whose arcs were chosen on the same rows: how to do both again, for held-out rows.
  void set_search(std::function<BayesianNetwork(const DataView&)> search);

 protected:
  void fit_rows(const DataView& x, const FitContext& context) override;
  void update_rows(const DataView& x, const FitContext& context, bool has_earlier_rows) override;
  void finish(const State& statistics, const FitContext& context) override;
  Matrix draw(Index n_samples, std::uint64_t random_state) const override;
  State fitted_state() const override;
  void restore_fitted(const State& fitted) override;

 private:
  /// The graph, for a query: throws unless every variable has its parameters.
  const network::Graph& complete_graph() const;
  /// The graph, no longer shared with copies of this network.
  network::Graph& editable_graph();
  void replace_graph(network::Graph graph);
  bool is_tried() const { return options_.calibration != Calibration::none && !is_part(); }
  void learn_parameters(const DataView& x);
  Vector count_complete_rows(const DataView& x) const;
  /// Sets the parameters of the marked variables from the statistics, which are kept.
  void adopt_counts(Vector counts, const std::vector<std::uint8_t>& is_learned);
  Vector read_counts(const State& counts) const;
  void forget_fit();

  Options options_;
  std::shared_ptr<network::Graph> graph_;
  Vector history_;
  /// The counts and moments behind learned parameters, one variable after another, for `partial_fit`.
  std::shared_ptr<const Vector> counts_;
  /// Null if the network is taken at its word.
  std::shared_ptr<const network::Trial> trial_;
};

}  // namespace patrec
