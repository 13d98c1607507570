#pragma once

#include <optional>

#include "patrec/covariance_type.hpp"
#include "patrec/density.hpp"

namespace patrec {

struct GaussianParameters;
struct Moments;

/// How far a covariance is pulled towards a diagonal target: not at all, by an amount from 0 to 1,
/// or by an amount that the fit chooses.
struct PATREC_API Shrinkage {
  Shrinkage() = default;
  Shrinkage(double fixed_amount) : amount(fixed_amount) {}
  static Shrinkage automatic();

  std::optional<double> amount;
  bool is_automatic = false;

  bool is_unset() const { return !amount && !is_automatic; }
  void validate() const;
  State state() const;
  static Shrinkage from_state(const State& entry);
};

struct PATREC_API GaussianOptions {
  PATREC_OPTIONS(GaussianOptions);
  /// Not tied.
  PATREC_OPTION(CovarianceType, covariance_type, CovarianceType::full, one_of(kCovarianceTypes));
  /// Towards equal variances in units of each column's range. Automatic is Ledoit and Wolf's amount.
  PATREC_OPTION(Shrinkage, shrinkage, {}, any_value());
  PATREC_OPTION(Vector, mean, {}, finite_numbers().or_one_number());  ///< when it is known
  PATREC_OPTION_CHECK();
};

/// A multivariate normal density, fitted by maximum likelihood. A column that is constant over all
/// the training rows has variance zero, and takes no part in densities or distances. NaN is a
/// missing value: scores integrate it out, and fits maximise the likelihood of what is observed.
class PATREC_API Gaussian : public ModelKind<Gaussian, Density> {
 public:
  using Options = GaussianOptions;
  static constexpr const char* kKind = "gaussian";

  explicit Gaussian(Options options = {});
  /// `covariance` is a matrix, a variance for each column, or one variance in an array of rank 0.
  static Gaussian from_parameters(const Vector& mean, const Array<double>& covariance);
  /// For the library's own models, which alone can make the argument; it holds one Gaussian.
  static Gaussian from_parameters(GaussianParameters parameters);

  const Options& options() const { return options_; }
  Vector mean() const;
  /// The whole matrix, whatever the covariance type.
  Matrix covariance() const;
  Vector variances() const;
  /// The amount that was used.
  double shrinkage() const;
  /// For the library's own models.
  const GaussianParameters& parameters() const;

  /// The distance of each row from the mean in the columns that it observes, not its square.
  Vector mahalanobis(const DataView& x) const;
  /// The rows, with each gap replaced by its mean given the rest of its row.
  Matrix impute(const DataView& x) const;
  /// Centres each row, turns it onto the eigenvectors (largest eigenvalue first) and divides by the
  /// roots of the eigenvalues. There is a last column of zeros for each constant column. Gaps are
  /// imputed first.
  Matrix whiten(const DataView& x) const;
  /// The law of x A, for A with a row for each column of x.
  Gaussian linear_transform(const Matrix& matrix) const;
  /// The law of these columns, in this order.
  Gaussian marginal(const std::vector<Index>& columns) const;
  /// The law of the other columns, given that these have these values.
  Gaussian condition(const std::vector<Index>& columns, const Vector& values) const;
  /// The volume of the points within this Mahalanobis distance of the mean.
  double ellipsoid_volume(double radius) const;

  Traits traits() const override;
  std::vector<Index> ignored_columns() const override;
  Matrix typical_rows() const override { return Matrix::from_values({1, n_features()}, mean()); }
  LeaveOut leaves_out() const override;
  Vector score_left_out(const DataView& x, const Vector& weights) const override;
  std::optional<Index> free_parameters() const override;
  std::shared_ptr<const em::Family> family(const DataView& x, const FitContext& context,
                                           Index count) const override;
  std::optional<NormalLaw> normal_law() const override { return NormalLaw{mean(), covariance()}; }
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
  struct Fitted;
  const Fitted& fitted() const;
  /// `rows` is null when only their moments are at hand.
  void estimate(Moments moments, FitContext context, const DataView* rows);
  double choose_shrinkage(const Moments& moments, const FitContext& context, const DataView& rows) const;
  /// Before degenerate covariances are repaired.
  GaussianParameters parameters_from(Moments moments, const FitContext& context, double shrinkage) const;
  Gaussian named_after(Gaussian part, const std::vector<Index>& columns) const;

  Options options_;
  std::shared_ptr<const Fitted> fitted_;
};

enum class WhiteningMethod : std::uint8_t {
  pca,  ///< onto the eigenvectors, largest eigenvalue first
  zca   ///< the same, turned back so as to stay as near the data as whitening can
};

struct PATREC_API WhitenerOptions {
  PATREC_OPTIONS(WhitenerOptions);
  /// The leading components to keep; by default all.
  PATREC_OPTION(std::optional<Index>, n_components, {}, at_least(1));
  PATREC_OPTION(WhiteningMethod, method, WhiteningMethod::pca, one_of("pca zca"));
  PATREC_OPTION(Shrinkage, shrinkage, {}, any_value());  ///< as for a Gaussian
};

/// The affine map after which the training rows have mean zero and unit covariance. Without
/// shrinkage, a direction in which they do not vary comes last and maps to zero.
class PATREC_API Whitener : public ModelKind<Whitener, Model> {
 public:
  using Options = WhitenerOptions;
  static constexpr const char* kKind = "whitener";

  explicit Whitener(Options options = {});

  void fit(const DataView& x);
  Matrix transform(const DataView& x) const;
  /// The same into the caller's memory, row by row.
  void transform(const DataView& x, Span<double> out) const;
  Matrix inverse_transform(const DataView& whitened) const;

  const Options& options() const { return options_; }
  const Vector& mean() const;
  /// A row for each output: `transform` gives (x - mean) times the transpose of this.
  const Matrix& components() const;
  /// The eigenvalues that were kept, descending.
  const Vector& explained_variance() const;

  std::optional<StepTraits> step_traits() const override { return StepTraits{}; }
  void fit_as_step(const DataView& x, const Labels& /*y*/) override { fit(x); }
  std::shared_ptr<const RowMap> row_map() const override;

 protected:
  State fitted_state() const override;
  void restore_fitted(const State& fitted) override;

 private:
  struct Fitted;
  const Fitted& fitted() const;

  Options options_;
  std::shared_ptr<const Fitted> fitted_;
};

}  // namespace patrec
