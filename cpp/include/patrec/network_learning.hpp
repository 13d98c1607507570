#pragma once

#include <optional>
#include <string>
#include <vector>

#include "patrec/classifier.hpp"
#include "patrec/network.hpp"

namespace patrec {

/// The limits of structure learning: columns, and states of one column.
inline constexpr Index kMaxLearnedVariables = 5000;
inline constexpr Index kMaxLearnedStates = 1000;

enum class StructureScore : std::uint8_t {
  bic,  ///< the log-likelihood, less log(rows) / 2 for each free parameter
  bdeu  ///< the log marginal likelihood under uniform Dirichlet priors; BIC for a Gaussian
};

/// Hill climbing that adds, removes or reverses one arc at a time, and goes on past a summit.
struct PATREC_API StructureSearchOptions {
  PATREC_OPTIONS(StructureSearchOptions);
  PATREC_OPTION(StructureScore, score, StructureScore::bic, one_of("bic bdeu"));
  PATREC_OPTION(double, equivalent_sample_size, 1, above(0));  ///< the weight of BDeu's prior, in rows
  PATREC_OPTION(std::optional<Index>, max_parents, {}, at_least(0));
  std::vector<NetworkArc> required_arcs;
  PATREC_OPTION_FORM(required_arcs);
  std::vector<NetworkArc> forbidden_arcs;
  PATREC_OPTION_FORM(forbidden_arcs);
  /// Steps for which the arc between two variables stays as a step left it.
  PATREC_OPTION(Index, tabu_length, 30, at_least(0).at_most(1e9));
  /// Steps without a better network before the search turns back.
  PATREC_OPTION(Index, patience, 100, at_least(0));
  /// The most rounds in which each variable is moved in the order of the graph, and cut loose and joined
  /// again.
  PATREC_OPTION(Index, max_restarts, 10, at_least(0));
  /// What a Gaussian's parent must add to the score. By default the log of the number of variables, since
  /// each of them has a chance to pass for one.
  PATREC_OPTION(std::optional<double>, gaussian_arc_cost, {}, at_least(0));
};

enum class StructureMethod : std::uint8_t {
  hill_climb,
  chow_liu  ///< the tree of greatest likelihood
};

struct PATREC_API LearnNetworkOptions {
  PATREC_OPTIONS(LearnNetworkOptions);
  PATREC_OPTION(StructureMethod, method, StructureMethod::hill_climb, one_of("hill-climb chow-liu"));
  PATREC_OPTION(StructureSearchOptions, search, {}, any_value());
  /// Of a Chow-Liu tree; by default the first discrete column, if there is one.
  PATREC_OPTION(std::optional<std::string>, root, {}, any_value());
  PATREC_OPTION(std::optional<double>, alpha, {}, at_least(0));  ///< as for a BayesianNetwork
  std::vector<std::string> continuous = {};  ///< the columns that hold measurements, and become Gaussians
  PATREC_OPTION_FORM(continuous);
  PATREC_OPTION_CHECK();
};

/// Learns arcs and parameters from columns of state numbers or measurements, in which NaN is a gap.
/// `schema` names the columns and their states. Without it they are "x0", "x1", ... and 0, 1, ...
PATREC_API BayesianNetwork learn_network(const DataView& x, const Schema& schema = {},
                                         const LearnNetworkOptions& options = {});

/// The score that `learn_network` maximises, for the arcs of `network` on complete rows with a column
/// for each variable.
PATREC_API double structure_score(const BayesianNetwork& network, const DataView& x,
                                  StructureScore score = StructureScore::bic,
                                  double equivalent_sample_size = 1);

enum class ClassifierStructure : std::uint8_t {
  tan,         ///< the class and at most one feature are the parents of each feature
  naive,       ///< the class is the only parent of each feature
  augmented,   ///< the class is a parent of each feature, and hill climbing adds more
  hill_climb,  ///< hill climbing, with the class as one more variable
  given        ///< the arcs of the options
};

struct PATREC_API NetworkClassifierOptions {
  PATREC_OPTIONS(NetworkClassifierOptions);
  ClassifierStructure structure = ClassifierStructure::tan;
  std::vector<NetworkArc> arcs;  ///< for a given structure
  PATREC_OPTION_FORM(structure);
  PATREC_OPTION(std::string, target, "class", any_value());  ///< the name of the class among the variables
  PATREC_OPTION(double, alpha, 1, at_least(0));              ///< a pseudo-count for each cell of each table
  PATREC_OPTION(StructureSearchOptions, search, {}, any_value());
  /// Bytes of working tables for exact inference, which gaps need in a fit and in scoring.
  PATREC_OPTION(Index, memory_limit, BayesianNetworkOptions().memory_limit, at_least(1));
  std::vector<std::string> continuous = {};  ///< as for `learn_network`
  PATREC_OPTION_FORM(continuous);
  PATREC_OPTION_CHECK();
};

/// Classifies with one Bayesian network over the class and the features, which are state numbers or
/// measurements, named as for `learn_network`. NaN, and states past those of the fit, are summed out exactly.
class PATREC_API NetworkClassifier : public ModelKind<NetworkClassifier, Classifier> {
 public:
  using Options = NetworkClassifierOptions;
  static constexpr const char* kKind = "network_classifier";

  explicit NetworkClassifier(Options options = {}, DecisionOptions decision = {});

  const Options& options() const { return options_; }
  /// The features in their order, then the class.
  const BayesianNetwork& network() const;

  Traits traits() const override;
  std::vector<Index> category_counts() const override;
  /// A network over the features. Throws if the class has parents, since it may then be none.
  std::shared_ptr<const Density> class_density(Index class_number) const override;
  ScoringPlan scoring_plan() const override;
  void score_block(const DataView& rows, const ScoreBlock& out, double* scratch) const override;

 protected:
  void fit_rows(const DataView& x, const Labels& y, const FitContext& context) override;
  State fitted_state() const override;
  void restore_fitted(const State& fitted) override;

 private:
  class Scorer;

  Options options_;
  std::shared_ptr<const Scorer> scorer_;
};

}  // namespace patrec
