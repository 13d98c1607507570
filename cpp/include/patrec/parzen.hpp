#pragma once

#include <optional>
#include <variant>

#include "patrec/bayes_classifier.hpp"

namespace patrec {

class WindowSums;

/// The shape of a Parzen window. Each integrates to 1 in every dimension.
enum class WindowKernel : std::uint8_t {
  gaussian,
  exponential,
  tophat,
  epanechnikov,
  linear,
  cosine,
  hypercube  ///< the bandwidth is the side of a closed cube, whatever the metric
};

/// The distance at which a window's kernel is evaluated.
enum class WindowMetric : std::uint8_t {
  euclidean,
  manhattan,
  chebyshev,
  haversine  ///< the angle between rows of latitude and longitude, all in radians
};

/// Ways to choose a bandwidth from the data. All follow the units of each column. The last three are not
/// moved by a wild value, and give no window a deviation below half of the step in which its column was
/// recorded.
enum class BandwidthRule : std::uint8_t {
  scott,      ///< s n^(-1/(d+4)) for a column of deviation s
  silverman,  ///< s (n (d+2) / 4)^(-1/(d+4))
  cv,         ///< a width for each column, by the leave-one-out likelihood
  /// Sheather and Jones's rule in one column, a plug-in matrix in two, and in more `cv` or a matrix that is
  /// clearly better. With bounds or a hypercube it gives no matrix. If all rows are equal, it gives 1.
  automatic,
  sheather_jones  ///< for one column
};

/// One width, a width for each column, a covariance matrix (the square of a width), or a rule.
using Bandwidth = std::variant<double, Vector, Matrix, BandwidthRule>;

PATREC_API State bandwidth_state(const Bandwidth& bandwidth);

struct PATREC_API KernelDensityOptions {
  PATREC_OPTIONS(KernelDensityOptions);
  Bandwidth bandwidth = BandwidthRule::automatic;
  PATREC_OPTION_FORM(bandwidth);
  PATREC_OPTION(WindowKernel, kernel, WindowKernel::gaussian,
                one_of("gaussian exponential tophat epanechnikov linear cosine hypercube"));
  PATREC_OPTION(WindowMetric, metric, WindowMetric::euclidean,
                one_of("euclidean manhattan chebyshev haversine"));
  /// A density is within `atol + rtol * density` of the exact sum.
  PATREC_OPTION(double, atol, 0, at_least(0));
  PATREC_OPTION(double, rtol, 0, at_least(0));
  /// Widens the windows of rows in sparse regions, by Abramson's square-root law.
  PATREC_OPTION(bool, adaptive, false, any_value());
  /// Lower and upper ends of the support, which may be infinite: one row for all columns, or one
  /// for each. Mass that would fall outside is reflected.
  PATREC_OPTION(Matrix, bounds, {}, any_value());
  PATREC_OPTION_CHECK();
};

/// The Parzen estimate: a weighted mean of windows centred on the training rows. A density is right to one
/// part in 1e10, however far out; for float32 rows of 48 columns or more, to one in 1e4. In one and two
/// columns, Gaussian windows take a time linear in rows plus queries.
class PATREC_API KernelDensity : public ModelKind<KernelDensity, Density> {
 public:
  using Options = KernelDensityOptions;
  static constexpr const char* kKind = "kernel_density";

  explicit KernelDensity(Options options = {});

  const Options& options() const { return options_; }
  /// The distinct training rows, in lexicographic order.
  const Matrix& rows() const;
  /// The total weight of each of `rows()`.
  const Vector& weights() const;
  /// Never a rule. A rule gives a Vector or a Matrix, in which 0 marks a constant column that is ignored, or
  /// on the sphere an angle.
  const Bandwidth& bandwidth() const;
  /// What the bandwidth is multiplied by at each of `rows()`; empty unless it is adaptive.
  const Vector& local_factors() const;

  // These two are exact, and need Gaussian windows or a hypercube.
  /// The density of these columns, in this order.
  KernelDensity marginal(const std::vector<Index>& columns) const;
  /// The density of the other columns, given that these have these values.
  KernelDensity condition(const std::vector<Index>& columns, const Vector& values) const;

  std::vector<Index> ignored_columns() const override;
  std::shared_ptr<const ColumnLaw> column_law() const override;
  ScoringPlan scoring_plan() const override;
  void score_block(const DataView& rows, double* out, double* scratch) const override;
  LeaveOut leaves_out() const override;
  Vector score_left_out(const DataView& x, const Vector& weights) const override;

 protected:
  void fit_rows(const DataView& x, const FitContext& context) override;
  Matrix draw(Index n_samples, std::uint64_t random_state) const override;
  State fitted_state() const override;
  void restore_fitted(const State& fitted) override;

 private:
  friend class ParzenClassifier;

  const WindowSums& sums() const;
  KernelDensity over_columns(const std::vector<Index>& columns, const Matrix& centres,
                             const Vector& row_weights, Bandwidth part_bandwidth) const;

  Options options_;
  /// What a classifier chose for all its classes. The next fit uses it up.
  std::optional<Bandwidth> shared_bandwidth_;
  std::shared_ptr<const WindowSums> sums_;
};

/// The options of each class's density. `cv`, the default, and `automatic` give all classes one bandwidth:
/// that with the best leave-one-out posteriors. The other rules apply to each class alone.
struct PATREC_API ParzenClassifierOptions : KernelDensityOptions {
  PATREC_OPTIONS(ParzenClassifierOptions);
  PATREC_OPTIONS_OF(KernelDensityOptions::);

  ParzenClassifierOptions() { bandwidth = BandwidthRule::cv; }
};

/// Bayes' rule over a KernelDensity for each class.
class PATREC_API ParzenClassifier : public ModelKind<ParzenClassifier, DensityClassifier> {
 public:
  using Options = ParzenClassifierOptions;
  static constexpr const char* kKind = "parzen_classifier";

  explicit ParzenClassifier(Options options = {}, DecisionOptions decision = {});

  const Options& options() const { return options_; }

 protected:
  Densities prototypes() const override;
  void fit_rows(const DataView& x, const Labels& y, const FitContext& context) override;

 private:
  Options options_;
  // For the trials that follow a fit.
  Bandwidth chosen_bandwidth_;
  Vector chosen_ranges_;
};

}  // namespace patrec
