#pragma once

#include "patrec/classifier.hpp"
#include "patrec/gaussian.hpp"

namespace patrec {

struct Repairs;

/// One of the six ways to model the classes' covariances.
struct CovarianceStructure {
  CovarianceType type = CovarianceType::full;  ///< full, diag or spherical
  bool shared = false;                         ///< one covariance for all classes
};

/// A Gaussian for each class, fitted in one pass and scored together. The classifiers below differ
/// only in how they turn the classes' moments into covariances. NaN is a missing value, as for a Gaussian.
/// A shared or shrunk full covariance of far more columns than rows is held as a root of as many rows, and
/// formed only by `covariance` and `class_density`. The protected part is for those classifiers alone, and is
/// no promise to others.
class PATREC_API GaussianClassifierBase : public Classifier {
 public:
  using Classifier::Classifier;

  /// A row for each class. This and the two below are zero for a class without rows.
  Matrix means() const;
  Matrix variances() const;
  /// The whole matrix, whatever the structure.
  Matrix covariance(Index class_number) const;
  /// The structure that was fitted.
  CovarianceStructure structure() const;
  /// The amount of shrinkage that was used for each class.
  const Vector& shrinkages() const;

  Traits traits() const override;
  std::shared_ptr<const Density> class_density(Index class_number) const override;
  ScoringPlan scoring_plan() const override;
  void score_block(const DataView& rows, const ScoreBlock& out, double* scratch) const override;
  LeaveOut leaves_out() const override;
  void score_left_out(const DataView& x, Span<const std::int32_t> classes, const Vector& weights,
                      const ScoreBlock& out) const override;
  std::vector<ConstantColumn> constant_columns() const override;
  Matrix typical_rows(Index class_number) const override;

 protected:
  struct Settings {
    CovarianceStructure structure;
    Vector shrinkages;  ///< one for each class
  };

  /// What the options ask for, or nothing if they leave a choice to `choose_settings`.
  virtual std::optional<CovarianceStructure> fixed_structure() const = 0;
  virtual double fixed_shrinkage() const { return 0; }
  /// Whether a class's own covariance is no narrower than the columns' steps. Not where an option has the
  /// meaning that scikit-learn gives it, or where its own fit is sound: where no class has a constant column.
  virtual bool keeps_to_steps(bool /*has_constant_column*/) const { return true; }
  /// Whether each class has a full covariance that no option holds.
  virtual bool has_free_matrices() const { return false; }
  /// Whether one of mclust's families ties the classes' covariances together.
  virtual bool binds_covariances() const { return false; }
  /// What is left of a covariance after any regularisation that follows the shrinkage.
  virtual double unregularised_share() const { return 1; }
  /// By default Ledoit and Wolf's amount for each class's standardised columns, unshared.
  virtual Settings choose_settings(const DataView& x, const Labels& y, const Moments& moments,
                                   const FitContext& context) const;
  /// The parameters, before degenerate ones are repaired. By default maximum likelihood.
  virtual GaussianParameters estimate(const Moments& moments, const Settings& settings,
                                      const FitContext& context) const;
  /// The structure whose moments `choose_settings` needs.
  virtual CovarianceStructure widest_structure() const { return {}; }
  /// Whether `choose_settings` needs no moments and gives all classes one shrinkage, which then serves for
  /// later rows.
  virtual bool keeps_choice() const { return false; }
  /// Whether the classes are to share a covariance, whatever was chosen before.
  virtual bool must_share() const { return false; }
  /// Called when a fit has set the Gaussians.
  virtual void after_fit() {}
  /// W v and W' v for each row v, where W' W is the inverse of the shared covariance.
  Matrix whiten(Matrix rows) const;
  Matrix whiten_transposed(Matrix rows) const;
  /// The rows, with each gap replaced by its mean given the rest of its row.
  Matrix impute(const DataView& x) const;
  /// Of each column over all the rows; empty if the settings were chosen by the fit.
  Vector total_variances() const;

  void fit_rows(const DataView& x, const Labels& y, const FitContext& given) override;
  void update_rows(const DataView& x, const Labels& y, const FitContext& context,
                   bool has_earlier_rows) override;
  State accumulate(const DataView& x, const Labels& y) const override;
  State merge_statistics(const State& first, const State& second) const override;
  State statistics() const override;
  void finish(const State& statistics, const FitContext& given) override;
  void renumber_classes(const ClassChange& change, const FitContext& given) override;
  State fitted_state() const override;
  void restore_fitted(const State& fitted) override;

 private:
  struct Fitted;
  const Fitted& fitted() const;
  /// What the options or an earlier fit have settled.
  std::optional<Settings> settled(bool has_earlier_fit) const;
  Settings streaming_settings() const;
  /// `of_em` is null unless the moments are those that EM expects of rows with gaps.
  void adopt(Moments moments, Settings settings, const FitContext& context, const Repairs* of_em);
  /// With variances to lend, if a class is scarce.
  FitContext context_for(const Moments& moments, const FitContext& given) const;
  bool suits_low_rank(const Moments& moments, const Settings& settings, Index n_rows,
                      const FitContext& context) const;
  /// `owners` has the class of each row of a shared root, unless all classes have one shrinkage.
  void adopt_low_rank(Moments moments, std::vector<Matrix> roots, Span<const std::int32_t> owners,
                      Settings settings, const FitContext& context);
  /// False, having changed nothing, if the rows no longer suit that form.
  bool extend_low_rank(const DataView& x, const Labels& y, const FitContext& given);
  void renumber_low_rank(const ClassChange& change, const FitContext& given);
  Moments moments_of_low_rank() const;
  Settings settings_for(const DataView& x, const Labels& y, const Moments& moments,
                        const FitContext& context) const;
  void publish(const std::shared_ptr<Fitted>& fitted, Repairs repairs);

  std::shared_ptr<const Fitted> fitted_;
};

/// Whose covariance gives its trace to the diagonal target that a class is shrunk towards.
enum class ShrinkageTrace : std::uint8_t {
  automatic,  ///< pooled when the fit makes a choice by cross-validation, otherwise own
  own,        ///< the class's, as for a Gaussian in a BayesClassifier
  pooled      ///< all the classes', which tends to classify better when rows are scarce
};

struct PATREC_API GaussianClassifierOptions {
  PATREC_OPTIONS(GaussianClassifierOptions);
  /// Tied is full and shared. Empty chooses structure and shrinkage by cross-validation, within
  /// what `shared` and `shrinkage` leave open.
  PATREC_OPTION(std::optional<CovarianceType>, covariance_type, CovarianceType::full,
                one_of(kCovarianceFamilies).or_auto());
  PATREC_OPTION(bool, shared, false, any_value());
  /// As for a Gaussian, but automatic is chosen by cross-validation.
  PATREC_OPTION(Shrinkage, shrinkage, {}, any_value());
  PATREC_OPTION(ShrinkageTrace, shrinkage_trace, ShrinkageTrace::automatic, one_of("auto own pooled"));
};

/// Gaussian classes with any covariance structure, and shrinkage that does not depend on units.
class PATREC_API GaussianClassifier : public ModelKind<GaussianClassifier, GaussianClassifierBase> {
 public:
  using Options = GaussianClassifierOptions;
  static constexpr const char* kKind = "gaussian_classifier";

  explicit GaussianClassifier(Options options = {}, DecisionOptions decision = {});
  const Options& options() const { return options_; }
  Traits traits() const override;

 protected:
  std::optional<CovarianceStructure> fixed_structure() const override;
  double fixed_shrinkage() const override { return options_.shrinkage.amount.value_or(0); }
  CovarianceStructure widest_structure() const override;
  bool keeps_choice() const override { return true; }
  bool must_share() const override;
  bool has_free_matrices() const override;
  bool binds_covariances() const override;
  Settings choose_settings(const DataView& x, const Labels& y, const Moments& moments,
                           const FitContext& context) const override;
  GaussianParameters estimate(const Moments& moments, const Settings& settings,
                              const FitContext& context) const override;

 private:
  ShrinkageTrace shrinkage_trace() const;

  Options options_;
};

struct PATREC_API LinearDiscriminantOptions {
  PATREC_OPTIONS(LinearDiscriminantOptions);
  /// Towards a multiple of the identity, as in scikit-learn. Automatic is Ledoit and Wolf's amount
  /// for each class's standardised columns.
  PATREC_OPTION(Shrinkage, shrinkage, {}, any_value());
  PATREC_OPTION(std::optional<Index>, n_components, {}, at_least(1));  ///< of `transform`; by default all
  /// Axes that separate less than this share of the best are dropped.
  PATREC_OPTION(double, tol, 1e-4, at_least(0).or_infinite());
};

/// Gaussian classes with one covariance, and Fisher's projection.
class PATREC_API LinearDiscriminantAnalysis
    : public ModelKind<LinearDiscriminantAnalysis, GaussianClassifierBase> {
 public:
  using Options = LinearDiscriminantOptions;
  static constexpr const char* kKind = "linear_discriminant_analysis";

  explicit LinearDiscriminantAnalysis(Options options = {}, DecisionOptions decision = {});
  const Options& options() const { return options_; }

  /// (x - xbar) times the first `n_components()` columns of `scalings()`; for a row with gaps, the
  /// expectation of that.
  Matrix transform(const DataView& x) const;
  Index n_components() const;
  /// The mean of the class means under the priors of the fit.
  const Vector& xbar() const;
  /// Fisher's axes in columns, best first, each with unit variance within classes.
  const Matrix& scalings() const;
  Vector explained_variance_ratio() const;

  /// x coef' + intercept: the log posteriors plus a constant a row. A row of coef for each class.
  /// A row with gaps gets its log posteriors.
  Matrix decision_function(const DataView& x) const;
  Matrix coef() const;
  Vector intercept() const;

  std::optional<StepTraits> step_traits() const override { return StepTraits{StepTraits::Source::labels}; }
  void fit_as_step(const DataView& x, const Labels& y) override;
  std::shared_ptr<const RowMap> row_map() const override;

 protected:
  std::optional<CovarianceStructure> fixed_structure() const override;
  double fixed_shrinkage() const override { return options_.shrinkage.amount.value_or(0); }
  Settings choose_settings(const DataView& x, const Labels& y, const Moments& moments,
                           const FitContext& context) const override;
  GaussianParameters estimate(const Moments& moments, const Settings& settings,
                              const FitContext& context) const override;
  void after_fit() override;
  State fitted_state() const override;
  void restore_fitted(const State& fitted) override;

 private:
  struct Axes;
  const Axes& axes() const;
  Vector centred_intercept() const;

  Options options_;
  std::shared_ptr<const Axes> axes_;
};

struct PATREC_API QuadraticDiscriminantOptions {
  PATREC_OPTIONS(QuadraticDiscriminantOptions);
  PATREC_OPTION(Shrinkage, shrinkage, {}, any_value());  ///< as for LinearDiscriminantAnalysis
  /// Then each covariance becomes (1 - reg_param) times itself plus reg_param I.
  PATREC_OPTION(double, reg_param, 0, at_least(0).at_most(1));
};

/// Gaussian classes with a covariance each, regularised as in scikit-learn.
class PATREC_API QuadraticDiscriminantAnalysis
    : public ModelKind<QuadraticDiscriminantAnalysis, GaussianClassifierBase> {
 public:
  using Options = QuadraticDiscriminantOptions;
  static constexpr const char* kKind = "quadratic_discriminant_analysis";

  explicit QuadraticDiscriminantAnalysis(Options options = {}, DecisionOptions decision = {});
  const Options& options() const { return options_; }

  struct PrincipalAxes {
    Vector scalings;   ///< a covariance's eigenvalues, descending
    Matrix rotations;  ///< its eigenvectors, in columns
  };
  /// Computed at each call; prediction does not need them.
  PrincipalAxes principal_axes(Index class_number) const;

 protected:
  std::optional<CovarianceStructure> fixed_structure() const override;
  double fixed_shrinkage() const override { return options_.shrinkage.amount.value_or(0); }
  double unregularised_share() const override { return 1 - options_.reg_param; }
  bool has_free_matrices() const override { return options_.reg_param == 0 && options_.shrinkage.is_unset(); }
  bool keeps_to_steps(bool has_constant_column) const override {
    return has_constant_column && has_free_matrices();
  }
  GaussianParameters estimate(const Moments& moments, const Settings& settings,
                              const FitContext& context) const override;

 private:
  Options options_;
};

struct PATREC_API GaussianNBOptions {
  PATREC_OPTIONS(GaussianNBOptions);
  /// The share of the largest column's variance that is added to every variance, as in scikit-learn.
  /// By default none is below that of rounding to its column's step, and one of zero is raised by its
  /// column's scale.
  PATREC_OPTION(std::optional<double>, var_smoothing, {}, at_least(0));
};

/// Gaussian classes with independent columns.
class PATREC_API GaussianNB : public ModelKind<GaussianNB, GaussianClassifierBase> {
 public:
  using Options = GaussianNBOptions;
  static constexpr const char* kKind = "gaussian_nb";

  explicit GaussianNB(Options options = {}, DecisionOptions decision = {});
  const Options& options() const { return options_; }
  /// What `var_smoothing` added to every variance.
  double epsilon() const;

 protected:
  bool keeps_to_steps(bool has_constant_column) const override {
    return has_constant_column && !options_.var_smoothing;
  }
  std::optional<CovarianceStructure> fixed_structure() const override;
  GaussianParameters estimate(const Moments& moments, const Settings& settings,
                              const FitContext& context) const override;

 private:
  Options options_;
};

struct PATREC_API MinimumDistanceOptions {
  PATREC_OPTIONS(MinimumDistanceOptions);
  enum class Metric : std::uint8_t {
    euclidean,
    mahalanobis  ///< under the pooled covariance
  };
  PATREC_OPTION(Metric, metric, Metric::euclidean, one_of("euclidean mahalanobis"));
};

/// The class of the nearest mean: Gaussians with one covariance and, by default, equal priors.
class PATREC_API MinimumDistanceClassifier
    : public ModelKind<MinimumDistanceClassifier, GaussianClassifierBase> {
 public:
  using Options = MinimumDistanceOptions;
  static constexpr const char* kKind = "minimum_distance_classifier";

  explicit MinimumDistanceClassifier(Options options = {}, DecisionOptions decision = {});
  const Options& options() const { return options_; }
  bool has_formal_priors() const override { return decision_options().priors.empty(); }

 protected:
  std::optional<CovarianceStructure> fixed_structure() const override;
  Vector default_priors() const override;

 private:
  Options options_;
};

}  // namespace patrec
