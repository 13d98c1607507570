#pragma once

#include "patrec/density.hpp"

namespace patrec {

struct PATREC_API OutlierDetectorOptions {
  PATREC_OPTIONS(OutlierDetectorOptions);
  std::shared_ptr<const Density> density;
  PATREC_OPTION_FORM(density);
  /// The share of training weight to flag.
  PATREC_OPTION(double, contamination, 0.1, above(0).at_most(0.5));
};

/// Flags rows whose log density is below a quantile of the training rows' own.
class PATREC_API OutlierDetector : public ModelKind<OutlierDetector, Model> {
 public:
  using Options = OutlierDetectorOptions;
  static constexpr const char* kKind = "outlier_detector";

  explicit OutlierDetector(const Density& density, double contamination = 0.1);
  explicit OutlierDetector(Options options);

  void fit(const DataView& x);
  /// Fits, and flags the training rows by the scores that set the threshold.
  std::vector<std::int32_t> fit_predict(const DataView& x);
  /// 1 for an inlier and -1 for an outlier.
  std::vector<std::int32_t> predict(const DataView& x) const;
  /// Log densities. A row that departs from a column which the density ignores for having been
  /// constant gets -infinity.
  Vector score_samples(const DataView& x) const;

  /// The log density below which a row is an outlier.
  double offset() const { return offset_; }
  const std::shared_ptr<const Density>& density() const { return density_; }
  const Options& options() const { return options_; }
  Traits traits() const override { return options_.density->traits(); }

 protected:
  State fitted_state() const override;
  void restore_fitted(const State& fitted) override;

 private:
  Vector fit_and_score(const DataView& rows);
  void adopt(std::shared_ptr<const Density> density);

  Options options_;
  std::shared_ptr<const Density> density_;
  std::vector<std::pair<Index, double>> constants_;  ///< each ignored column, and its value
  double offset_ = 0;
};

}  // namespace patrec
