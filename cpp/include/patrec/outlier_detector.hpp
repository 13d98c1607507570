#pragma once

#include "patrec/density.hpp"

namespace patrec {

struct PATREC_API OutlierDetectorOptions {
  PATREC_OPTIONS(OutlierDetectorOptions);
  /// By default a KernelDensity, times a Categorical for the columns that have categories.
  std::shared_ptr<const Density> density;
  PATREC_OPTION_FORM(density);
  /// The share of new rows like the training rows to flag.
  PATREC_OPTION(double, contamination, 0.1, above(0).at_most(0.5));
};

/// Flags rows whose log density is below a quantile of that of held-out rows.
class PATREC_API OutlierDetector : public ModelKind<OutlierDetector, Model> {
 public:
  using Options = OutlierDetectorOptions;
  static constexpr const char* kKind = "outlier_detector";

  explicit OutlierDetector(const Density& density, double contamination = 0.1);
  explicit OutlierDetector(Options options = {});

  void fit(const DataView& x);
  /// Fits, and flags the training rows by the scores that set the threshold.
  std::vector<std::int32_t> fit_predict(const DataView& x);
  /// 1 for an inlier and -1 for an outlier.
  std::vector<std::int32_t> predict(const DataView& x) const;
  /// Log densities. A row with gaps gets that of an equally typical complete row. One that departs from a
  /// column which was constant, or has a new category where those are rare, gets -infinity.
  Vector score_samples(const DataView& x) const;

  /// The log density below which a row is an outlier.
  double offset() const { return offset_; }
  const std::shared_ptr<const Density>& density() const;
  const Options& options() const { return options_; }
  Traits traits() const override;

 protected:
  State fitted_state() const override;
  void restore_fitted(const State& fitted) override;

 private:
  struct Fitted;

  std::unique_ptr<Density> prototype(Index cols) const;
  void fit_rows(const DataView& rows, Vector* own_scores);

  Options options_;
  std::shared_ptr<const Fitted> fitted_;
  double offset_ = 0;
};

}  // namespace patrec
