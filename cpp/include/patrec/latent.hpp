#pragma once

#include "patrec/mixture.hpp"

// Densities in which a hidden member, one of several densities of any kind, makes each row.
namespace patrec {

namespace em {
struct Ascent;
}

struct PATREC_API LatentOptions {
  PATREC_OPTIONS(LatentOptions);
  std::shared_ptr<const Density> density;  ///< to copy for each member; it must take fractional weights
  PATREC_OPTION_FORM(density);
  PATREC_OPTION(std::optional<double>, tol, {}, at_least(0));  ///< as for a GaussianMixture
  PATREC_OPTION(Index, max_iter, 1000, at_least(1));
  /// The short runs, on a sample of 4,096 rows or 64 for each member, from the best of which EM goes on.
  PATREC_OPTION(Index, n_init, 9, at_least(1));
  PATREC_OPTION(std::uint64_t, random_state, 0, any_value());
  PATREC_OPTION(bool, warm_start, false, any_value());  ///< whether `fit` goes on from the fitted parameters
  PATREC_OPTION_CHECK();
};

/// What a Mixture and a HiddenMarkovModel share. A row by itself has the density of the members, mixed by
/// their weights.
class PATREC_API LatentDensity : public Density {
 public:
  Densities members() const;
  /// The share of the training rows that each member has.
  const Vector& weights() const;
  bool converged() const;
  /// The mean log-likelihood of the training rows before each step.
  const Vector& log_likelihood_history() const;
  MixtureSample sample_with_members(Index n_samples, std::uint64_t random_state = 0) const;

  Traits traits() const override;
  std::vector<Index> category_counts() const override;
  std::vector<Index> ignored_columns() const override;
  std::optional<Index> free_parameters() const override;
  ScoringPlan scoring_plan() const override { return plan_; }
  void score_block(const DataView& rows, double* out, double* scratch) const override;

 protected:
  void forget_rows() override { members_.clear(); }
  Matrix draw(Index n_samples, std::uint64_t random_state) const override;
  State fitted_state() const override;
  void restore_fitted(const State& fitted) override;

 private:
  friend class Mixture;
  friend class HiddenMarkovModel;

  virtual const LatentOptions& shared_options() const = 0;
  /// Whether the chances have a further row for the member that follows each.
  virtual bool is_chain() const = 0;
  virtual Index fewest_members() const = 0;

  void adopt(Densities members, Matrix chances, Vector weights);
  void adopt_given(Densities members, Matrix chances, Vector weights);
  void adopt_fit(const em::Ascent& ascent);
  /// The fitted parameters as a start on these rows, if the options ask for that.
  std::optional<em::Ascent> warm_start(const DataView& x, const FitContext& context,
                                       std::optional<Index> count) const;
  double bic_of(const DataView& rows, const Vector& log_densities) const;

  Densities members_;
  Matrix chances_;
  Vector weights_;
  Vector log_weights_;
  Vector history_;
  bool converged_ = true;
  ScoringPlan plan_;
};

inline constexpr Index kMostMembers = 4096;

struct PATREC_API AnyMixtureOptions : LatentOptions {
  PATREC_OPTIONS(AnyMixtureOptions);
  PATREC_OPTIONS_OF(LatentOptions::);
  /// Empty tries ever more, until three in a row do no better: by BIC or, if the density does not count its
  /// parameters, on held-out rows.
  PATREC_OPTION(std::optional<Index>, n_components, 1, at_least(1).at_most(kMostMembers).or_auto());
  PATREC_OPTION(Index, max_components, 10, at_least(1).at_most(kMostMembers));
};

/// A number of components that a Mixture tried.
struct MixtureSize {
  Index n_components = 0;
  double criterion = 0;    ///< BIC, or minus the mean log density of held-out rows
  bool collapsed = false;  ///< and therefore not eligible
};

/// A mixture of densities of any kind, fitted by EM. It takes the gaps and the sparse rows that they take.
class PATREC_API Mixture : public ModelKind<Mixture, LatentDensity> {
 public:
  using Options = AnyMixtureOptions;
  static constexpr const char* kKind = "mixture";

  explicit Mixture(Options options);
  Mixture(const Density& density, std::optional<Index> n_components);
  /// From densities that are already fitted.
  static Mixture from_parameters(Vector weights, Densities components);

  const Options& options() const { return options_; }
  /// Empty unless the fit chose the number of components.
  const std::vector<MixtureSize>& candidates() const { return candidates_; }

  /// The most probable component of each row, and the probability of each. A row that no component can
  /// produce leaves the weights as they are.
  std::vector<std::int64_t> predict(const DataView& x) const;
  Matrix predict_proba(const DataView& x) const;
  double bic(const DataView& x) const;

 protected:
  void fit_rows(const DataView& x, const FitContext& context) override;
  State fitted_state() const override;
  void restore_fitted(const State& fitted) override;

 private:
  const LatentOptions& shared_options() const override { return options_; }
  bool is_chain() const override { return false; }
  Index fewest_members() const override { return options_.n_components.value_or(1); }

  Options options_;
  std::vector<MixtureSize> candidates_;
};

enum class Topology : std::uint8_t {
  full,       ///< any state may come first, and follow any
  left_right  ///< a sequence begins in state 0, and each state is followed by itself or by the next
};

struct PATREC_API HiddenMarkovOptions : LatentOptions {
  PATREC_OPTIONS(HiddenMarkovOptions);
  PATREC_OPTIONS_OF(LatentOptions::);
  PATREC_OPTION(Index, n_states, 2, at_least(1).at_most(kMostMembers));
  PATREC_OPTION(Topology, topology, Topology::full, one_of("full left-right"));
};

/// A Markov chain of hidden states, each with a density of any kind, fitted by Baum and Welch's EM.
///
/// The rows of one of the `groups` are a sequence, in their order; without groups all rows are one. The rows
/// of a training sequence must have one weight. `sample` draws one sequence. Memory is linear in rows times
/// states.
class PATREC_API HiddenMarkovModel : public ModelKind<HiddenMarkovModel, LatentDensity> {
 public:
  using Options = HiddenMarkovOptions;
  using Groups = Span<const std::int32_t>;
  static constexpr const char* kKind = "hidden_markov_model";

  explicit HiddenMarkovModel(Options options);
  HiddenMarkovModel(const Density& density, Index n_states, Topology topology = Topology::full);
  /// `transitions(i, j)` is the probability that state j follows i. The states' weights are their shares of
  /// the first 1,000 steps.
  static HiddenMarkovModel from_parameters(const Vector& start, const Matrix& transitions,
                                           Densities densities);

  using Density::fit;
  void fit(const DataView& x, Groups groups);

  const Options& options() const { return options_; }
  Vector start() const;
  Matrix transitions() const;

  /// The log-likelihood of each sequence, by ascending group; -infinity if the model cannot produce it.
  Vector score_sequences(const DataView& x, Groups groups = {}) const;
  Vector score_in_sequences(const DataView& x, Groups groups) const override;
  /// The states of the likeliest paths (Viterbi), and each state's probability given its whole sequence. Both
  /// throw at a sequence that the model cannot produce.
  std::vector<std::int64_t> predict(const DataView& x, Groups groups = {}) const;
  Matrix predict_proba(const DataView& x, Groups groups = {}) const;
  double bic(const DataView& x, Groups groups = {}) const;

 protected:
  void fit_rows(const DataView& x, const FitContext& context) override { fit_sequences(x, {}, context); }
  void fit_sequences(const DataView& x, Groups groups, const FitContext& context) override;

 private:
  const LatentOptions& shared_options() const override { return options_; }
  bool is_chain() const override { return true; }
  Index fewest_members() const override { return options_.n_states; }

  Options options_;
};

}  // namespace patrec
