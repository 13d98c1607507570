#pragma once

#include <optional>

#include "patrec/bayes_classifier.hpp"
#include "patrec/covariance_type.hpp"
#include "patrec/source.hpp"

namespace patrec {

class Random;
struct Moments;

namespace em {
struct Likelihood;
}

namespace mixture {
class Data;
class RowsInMemory;
struct Fit;
struct Posterior;
}  // namespace mixture

/// How EM finds its first parameters.
enum class MixtureStart : std::uint8_t {
  automatic,         ///< the best of short runs from k-means in standardised and whitened columns
  kmeans,            ///< k-means in the columns' own units
  kmeans_plus_plus,  ///< its seeding alone
  random,            ///< broad components near the middle of the data
  random_from_data   ///< the rows nearest to each of some random rows
};

inline constexpr Index kMostComponents = 1'048'576;

/// What every mixture's fit takes. Empty arrays are arguments that were not given.
struct PATREC_API MixtureOptions {
  PATREC_OPTIONS(MixtureOptions);
  /// Where one of these two is empty, BIC chooses.
  PATREC_OPTION(std::optional<Index>, n_components, 1, at_least(1).at_most(kMostComponents).or_auto());
  PATREC_OPTION(std::optional<CovarianceType>, covariance_type, CovarianceType::full,
                one_of(kCovarianceFamilies).or_auto());
  /// Plain EM stops when a step changes the objective by less. None: accelerated EM runs until
  /// what is left to gain is negligible.
  PATREC_OPTION(std::optional<double>, tol, {}, at_least(0));
  /// Added to every variance. None: no component is narrower than the step in which a column was recorded,
  /// and otherwise only degenerate covariances are regularised.
  PATREC_OPTION(std::optional<double>, reg_covar, {}, at_least(0));
  PATREC_OPTION(Index, max_iter, 1000, at_least(0));
  PATREC_OPTION(Index, n_init, 1, at_least(1));
  PATREC_OPTION(MixtureStart, init_params, MixtureStart::automatic,
                one_of("auto kmeans k-means++ random random_from_data"));
  PATREC_OPTION(Matrix, means_init, {}, finite_numbers());
  PATREC_OPTION(std::uint64_t, random_state, 0, any_value());
  PATREC_OPTION(bool, warm_start, false, any_value());  ///< whether `fit` goes on from the fitted parameters
  /// In `partial_fit`, a batch counts for its share of all rows so far to this power.
  PATREC_OPTION(double, learning_decay, 0.6, above(0.5).at_most(1));
  PATREC_OPTION_CHECK();
};

/// A conjugate prior: Dirichlet on the weights, normal-inverse-Wishart on each component.
struct PATREC_API MixturePrior {
  PATREC_OPTIONS(MixturePrior);
  PATREC_OPTION(double, weight_concentration, 1, at_least(1));
  PATREC_OPTION(Vector, mean, {}, finite_numbers());      ///< by default the mean of the data
  PATREC_OPTION(double, mean_precision, 0.01, above(0));  ///< the rows that `mean` is worth
  PATREC_OPTION(std::optional<double>, degrees_of_freedom, {}, finite_numbers());  ///< by default d + 2
  /// The scale of one covariance: (d, d), (d,) or one number, to suit the covariance type. By
  /// default the covariance of the data over K^(2/d).
  PATREC_OPTION(Array<double>, covariance, {}, finite_numbers().or_one_number());
};

/// The components in which EM leaves one kind of parameter as it was given.
struct FixedComponents {
  bool all = false;
  std::vector<Index> components;
};

struct FixedParameters {
  FixedComponents weights;
  FixedComponents means;
  FixedComponents covariances;
};

enum class MixtureCriterion : std::uint8_t {
  bic,
  icl  ///< BIC plus a penalty for overlap, which prefers clusters that lie apart
};

struct PATREC_API GaussianMixtureOptions : MixtureOptions {
  PATREC_OPTIONS(GaussianMixtureOptions);
  PATREC_OPTIONS_OF(MixtureOptions::);
  PATREC_OPTION(Vector, weights_init, {}, finite_numbers());
  PATREC_OPTION(Array<double>, precisions_init, {}, finite_numbers());  ///< of covariance_shape(type, K, d)
  std::optional<MixturePrior> prior;  ///< with one, EM finds the posterior's mode
  PATREC_OPTION_FORM(prior);
  FixedParameters fixed;
  PATREC_OPTION_FORM(fixed);
  /// The most that BIC tries.
  PATREC_OPTION(Index, max_components, 10, at_least(1).at_most(kMostComponents));
  PATREC_OPTION(MixtureCriterion, criterion, MixtureCriterion::bic, one_of("bic icl"));
  /// Adds a uniform component over the box of the rows, and as dense beyond it. Its number is -1, and its
  /// responsibilities come last.
  PATREC_OPTION(bool, noise, false, any_value());
  PATREC_OPTION_CHECK();
};

/// One of the models among which BIC chose.
struct MixtureCandidate {
  Index n_components = 0;
  CovarianceType covariance_type = CovarianceType::full;
  double log_likelihood = 0;  ///< of all the training rows
  Index n_parameters = 0;
  double bic = 0;  ///< lower is better
  bool converged = false;
  bool collapsed = false;  ///< and therefore not eligible
  /// Whether the log-likelihood, and so the criteria, leave out what components gain from repeated values.
  bool adjusted = false;
  double icl = 0;  ///< on many rows, from a sample of them

  double value(MixtureCriterion criterion) const { return criterion == MixtureCriterion::icl ? icl : bic; }
};

/// Drawn rows, and the component that each came from.
struct MixtureSample {
  Matrix rows;
  std::vector<std::int64_t> components;
};

/// What Gaussian mixtures share, however they are estimated. NaN is a missing value, which scores
/// integrate out and EM treats as one more hidden variable. `partial_fit` keeps its first rows, in memory
/// only, until they are enough to place the components, and is stepwise EM from then on.
class PATREC_API GaussianMixtureBase : public Density {
 public:
  using Density::fit;
  void fit(Source& source);
  /// Fits some rows of a larger table, such as one class, in the context of the whole table.
  void fit(Source& source, const FitContext& context);

  Index n_components() const { return length(weights()); }
  CovarianceType covariance_type() const;
  const Vector& weights() const;
  /// What the weights leave to a noise component, if there is one.
  std::optional<double> noise_weight() const;
  const Matrix& means() const;
  /// Of covariance_shape(covariance_type(), K, d), as are the precisions.
  const Array<double>& covariances() const;
  Array<double> precisions() const;
  /// Upper triangular U such that U U' is the precision.
  Array<double> precisions_cholesky() const;

  bool converged() const;
  /// The objective at each step of the run that was kept.
  const Vector& lower_bounds() const;

  /// The most probable component of each row.
  std::vector<std::int64_t> predict(const DataView& x) const;
  Matrix predict_proba(const DataView& x) const;
  // The same, into the caller's row-major memory.
  void predict(const DataView& x, Span<std::int64_t> out) const;
  void predict_proba(const DataView& x, Span<double> out) const;
  /// The rows, with each gap replaced by its mean given the rest of its row.
  Matrix impute(const DataView& x) const;
  MixtureSample sample_with_components(Index n_samples, std::uint64_t random_state = 0) const;

  Traits traits() const override { return {Missing::allow}; }
  std::vector<Index> ignored_columns() const override;
  ScoringPlan scoring_plan() const override;
  void score_block(const DataView& rows, double* out, double* scratch) const override;
  std::shared_ptr<const ColumnLaw> column_law() const override;

  /// They do not merge, but let a stream's mixture follow a context that other rows have moved.
  State statistics() const override;

 protected:
  void fit_rows(const DataView& x, const FitContext& context) override;
  void update_rows(const DataView& x, const FitContext& context, bool has_earlier_rows) override;
  void finish(const State& statistics, const FitContext& context) override;
  Matrix draw(Index n_samples, std::uint64_t random_state) const override;
  void forget_rows() override { fit_.reset(); }

 private:
  // There are no other kinds of mixture.
  friend class GaussianMixture;
  friend class BayesianGaussianMixture;

  virtual const MixtureOptions& shared_options() const = 0;
  virtual bool has_noise() const { return false; }
  /// As the options ask, with any warm start or choice by BIC.
  virtual void fit_data(mixture::Data& data) = 0;
  virtual void fit_afresh(mixture::Data& data, Index n_components) = 0;
  /// The E step and the M step of stepwise EM.
  virtual Moments blend(mixture::RowsInMemory& batch) const;
  virtual void maximise(Moments moments, const FitContext& context) = 0;
  /// Turns a draw from one component's Gaussian into a draw from the density's own component.
  virtual void reshape_draw(Index /*component*/, Random& /*random*/, double* /*row*/) const {}

  const mixture::Fit& fitted() const;
  void adopt(mixture::Fit fit);
  /// A whole fit, after which no stream is young.
  void fit_all(mixture::Data& data);
  void note_how_fit_went();
  void take_step(const DataView& x, const FitContext& context);
  bool starts_afresh(const DataView& x, const FitContext& context, const mixture::Fit& earlier);
  void update_young_stream(const DataView& x, const FitContext& context);
  /// Lets parameters without rows count as a stream that has had enough, and `more_rows`.
  void stand_in_for_rows(double more_rows);
  State mixture_state() const;
  void restore_first_rows(const State& fitted);

  std::shared_ptr<const mixture::Fit> fit_;
  std::shared_ptr<const RowSample> first_rows_;  ///< null unless a stream is young
  Index young_rows_ = 0;                         ///< how many there were, in a young stream that was loaded
};

/// Which parameters `GaussianMixture::adapt` moves.
struct MixtureAdaptation {
  double relevance = 16;  ///< the rows that each component's present parameters are worth
  bool weights = false;
  bool means = true;
  bool covariances = false;
};

/// A mixture of Gaussians fitted by maximum likelihood or, with a prior, maximum a posteriori.
class PATREC_API GaussianMixture : public ModelKind<GaussianMixture, GaussianMixtureBase> {
 public:
  using Options = GaussianMixtureOptions;
  static constexpr const char* kKind = "gaussian_mixture";

  explicit GaussianMixture(Options options = {});
  explicit GaussianMixture(Index n_components, CovarianceType covariance_type = CovarianceType::full);
  static GaussianMixture from_parameters(Vector weights, Matrix means, Array<double> covariances,
                                         CovarianceType covariance_type = CovarianceType::full);

  /// Starts with an M step from a component number for each row, or -1 for none.
  void fit_from_labels(const DataView& x, Span<const std::int32_t> initial_labels);

  const Options& options() const { return options_; }
  /// For later fits; what is fitted stays, as a warm start needs.
  void set_options(Options options);
  Traits traits() const override;

  /// The mean log-likelihood of the training rows before each step.
  const Vector& log_likelihood_history() const;
  /// Empty unless BIC chose the number of components or the covariance type.
  const std::vector<MixtureCandidate>& candidates() const { return candidates_; }
  Index n_parameters() const;
  /// Whether a component holds one value of a column, so that likelihoods owe much to the variance floor.
  bool rests_on_floor() const;
  double bic(const DataView& x) const;
  double aic(const DataView& x) const;
  /// BIC less twice the log of each row's highest responsibility.
  double icl(const DataView& x) const;
  std::optional<Index> free_parameters() const override { return n_parameters(); }

  /// The mixture of these columns, in this order.
  GaussianMixture marginal(const std::vector<Index>& columns) const;
  /// The mixture of the other columns, given the values of these.
  GaussianMixture condition(const std::vector<Index>& columns, const Vector& values) const;
  /// A copy moved towards `x`, each component as far as the rows that it explains justify.
  GaussianMixture adapt(const DataView& x, const MixtureAdaptation& adaptation = {}) const;

 protected:
  State fitted_state() const override;
  void restore_fitted(const State& fitted) override;

 private:
  const MixtureOptions& shared_options() const override { return options_; }
  void fit_data(mixture::Data& data) override;
  bool has_noise() const override { return options_.noise || (is_fitted() && fit_ && noise_weight()); }
  void fit_afresh(mixture::Data& data, Index n_components) override;
  Moments blend(mixture::RowsInMemory& batch) const override;
  void maximise(Moments moments, const FitContext& context) override;

  static GaussianMixture holding(mixture::Fit fit);
  GaussianMixture over_columns(mixture::Fit fit, const std::vector<Index>& columns) const;
  void fit_warm(mixture::Data& data);
  void choose_structure(mixture::Data& data);
  em::Likelihood likelihood_of(const DataView& x) const;

  Options options_;
  std::vector<MixtureCandidate> candidates_;
};

enum class WeightPriorType : std::uint8_t { dirichlet_process, dirichlet_distribution };

struct PATREC_API BayesianGaussianMixtureOptions : MixtureOptions {
  PATREC_OPTIONS(BayesianGaussianMixtureOptions);
  PATREC_OPTIONS_OF(MixtureOptions::);
  PATREC_OPTION(WeightPriorType, weight_concentration_prior_type, WeightPriorType::dirichlet_process,
                one_of("dirichlet_process dirichlet_distribution"));
  PATREC_OPTION(std::optional<double>, weight_concentration_prior, {}, above(0));  ///< by default 1 / K
  PATREC_OPTION(std::optional<double>, mean_precision_prior, {}, above(0));        ///< by default 1
  PATREC_OPTION(Vector, mean_prior, {}, finite_numbers());  ///< by default the mean of the data
  PATREC_OPTION(std::optional<double>, degrees_of_freedom_prior, {}, above(0));  ///< by default d
  /// (d, d), (d,) or one number, to suit the covariance type; by default that of the data.
  PATREC_OPTION(Array<double>, covariance_prior, {}, finite_numbers().or_one_number());
  PATREC_OPTION_CHECK();
};

/// A variational posterior over mixtures, which empties the components that it does not need. Its
/// density is the posterior predictive, a mixture of Student distributions.
class PATREC_API BayesianGaussianMixture : public ModelKind<BayesianGaussianMixture, GaussianMixtureBase> {
 public:
  using Options = BayesianGaussianMixtureOptions;
  static constexpr const char* kKind = "bayesian_gaussian_mixture";

  explicit BayesianGaussianMixture(Options options = {});

  const Options& options() const { return options_; }
  /// For later fits; what is fitted stays, as a warm start needs.
  void set_options(Options options);

  /// The prior of the last fit, with every default filled in.
  const MixturePrior& prior() const;
  /// One row of Dirichlet parameters or, for a Dirichlet process, two rows of beta parameters.
  const Matrix& weight_concentration() const;
  const Vector& mean_precision() const;
  /// One for each component; they are equal when the covariance is tied.
  const Vector& degrees_of_freedom() const;

  void score_block(const DataView& rows, double* out, double* scratch) const override;
  std::shared_ptr<const ColumnLaw> column_law() const override;

 protected:
  State fitted_state() const override;
  void restore_fitted(const State& fitted) override;

 private:
  const MixtureOptions& shared_options() const override { return options_; }
  void fit_data(mixture::Data& data) override;
  void fit_afresh(mixture::Data& data, Index n_components) override;
  void maximise(Moments moments, const FitContext& context) override;
  void reshape_draw(Index component, Random& random, double* row) const override;

  /// From `earlier`, unless it is null.
  void run(mixture::Data& data, Index n_components, const mixture::Fit* earlier);
  const mixture::Posterior& posterior() const;
  void adopt_posterior(mixture::Fit fit, const MixturePrior& prior, WeightPriorType weight_prior);

  Options options_;
  std::shared_ptr<const mixture::Posterior> posterior_;
};

/// Bayes' rule over a Gaussian mixture for each class. BIC, if asked, chooses for each class, and a
/// class with fewer rows than components gets one component for each row.
class PATREC_API GaussianMixtureClassifier : public ModelKind<GaussianMixtureClassifier, DensityClassifier> {
 public:
  using Options = GaussianMixtureOptions;
  static constexpr const char* kKind = "gaussian_mixture_classifier";

  explicit GaussianMixtureClassifier(Options options = {}, DecisionOptions decision = {});

  const Options& options() const { return options_; }

  using Classifier::fit;
  /// Fits from one source for each label. It is calibrated on a sample from each.
  void fit(const std::vector<Source*>& sources, const std::vector<Value>& labels);

 protected:
  Densities prototypes() const override;
  void fit_rows(const DataView& x, const Labels& y, const FitContext& context) override;

 private:
  void note_small_classes();

  Options options_;
};

}  // namespace patrec
