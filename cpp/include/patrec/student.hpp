#pragma once

#include "patrec/gaussian.hpp"

namespace patrec {

struct PATREC_API StudentTOptions {
  PATREC_OPTIONS(StudentTOptions);
  /// Empty finds the likeliest from 1 to 1,000.
  PATREC_OPTION(std::optional<double>, degrees_of_freedom, {}, above(0).or_auto());
  /// Of the scale matrix; not tied.
  PATREC_OPTION(CovarianceType, covariance_type, CovarianceType::full, one_of(kCovarianceTypes));
  PATREC_OPTION_CHECK();
};

/// Student's multivariate t density, fitted by EM. Its heavy tails take wild rows, which then hardly move it.
/// Gaps and constant columns are treated as by a Gaussian, and its scale is no narrower than a column's step.
class PATREC_API StudentT : public ModelKind<StudentT, Density> {
 public:
  using Options = StudentTOptions;
  static constexpr const char* kKind = "student_t";

  explicit StudentT(Options options = {});
  /// `scale` is shaped as the covariance of `Gaussian::from_parameters`.
  static StudentT from_parameters(const Vector& location, const Array<double>& scale,
                                  double degrees_of_freedom);
  /// For the library's own models, which alone can make the argument.
  static StudentT from_parameters(GaussianParameters parameters, double degrees_of_freedom, bool was_found);

  const Options& options() const { return options_; }
  Vector location() const;
  /// The whole matrix. With v > 2 degrees of freedom, the covariance is v / (v - 2) times this.
  Matrix scale() const;
  double degrees_of_freedom() const;

  Traits traits() const override;
  std::vector<Index> ignored_columns() const override;
  std::shared_ptr<const ColumnLaw> column_law() const override;
  std::optional<Index> free_parameters() const override;
  std::shared_ptr<const em::Family> family(const DataView& x, const FitContext& context,
                                           Index count) const override;
  ScoringPlan scoring_plan() const override;
  void score_block(const DataView& rows, double* out, double* scratch) const override;

 protected:
  void fit_rows(const DataView& x, const FitContext& context) override;
  Matrix draw(Index n_samples, std::uint64_t random_state) const override;
  State fitted_state() const override;
  void restore_fitted(const State& fitted) override;

 private:
  struct Fitted;
  const Fitted& fitted() const;

  Options options_;
  std::shared_ptr<const Fitted> fitted_;
};

}  // namespace patrec
