#pragma once

#include <variant>

#include "patrec/bayes_classifier.hpp"

namespace patrec {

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

/// Ways to choose a width for each column from the data.
enum class BandwidthRule : std::uint8_t { scott, silverman, cv };

/// One width, a width for each column, a covariance matrix (the square of a width), or a rule.
using Bandwidth = std::variant<double, Vector, Matrix, BandwidthRule>;

PATREC_API State bandwidth_state(const Bandwidth& bandwidth);

struct PATREC_API KernelDensityOptions {
  PATREC_OPTIONS(KernelDensityOptions);
  Bandwidth bandwidth = 1.0;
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

/// The Parzen estimate: a weighted mean of windows centred on the training rows.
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
  /// Never a rule. A rule gives a Vector, in which 0 marks a constant column that is ignored.
  const Bandwidth& bandwidth() const;
  /// What the bandwidth is multiplied by at each of `rows()`; empty unless it is adaptive.
  const Vector& local_factors() const;

  std::vector<Index> ignored_columns() const override;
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
  struct Fitted;

  const Fitted& fitted() const;

  Options options_;
  /// Widths that a classifier chose for all its classes. The next fit uses them up.
  Vector shared_widths_;
  std::shared_ptr<const Fitted> fitted_;
};

/// The options of each class's density. `cv`, the default, gives all classes one bandwidth: that
/// with the best leave-one-out posteriors. The other rules apply to each class alone.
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
  Vector chosen_widths_;
  Vector chosen_ranges_;
};

}  // namespace patrec
