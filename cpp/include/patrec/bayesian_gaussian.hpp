#pragma once

#include <optional>

#include "patrec/gaussian.hpp"

namespace patrec {

/// Each covariance here is a matrix, a variance for each column, or an array of one variance for
/// all. What is left empty follows from the rows, and depends on no unit.
struct PATREC_API BayesianGaussianOptions {
  PATREC_OPTIONS(BayesianGaussianOptions);
  PATREC_OPTION_CHECK();
  /// The prior's centre; one entry stands for every column.
  PATREC_OPTION(Vector, mean_prior, {}, finite_numbers().or_one_number());
  /// The covariance of the normal prior on the mean; only with a known `covariance`.
  PATREC_OPTION(Array<double>, mean_prior_covariance, {}, any_value().or_one_number());
  /// The covariance of the rows, when it is known. Otherwise the prior is normal-inverse-Wishart.
  PATREC_OPTION(Array<double>, covariance, {}, finite_numbers().or_one_number());
  /// The number of rows that `mean_prior` is worth, in the place of `mean_prior_covariance`.
  PATREC_OPTION(std::optional<double>, mean_precision_prior, {}, above(0));
  /// The scale matrix of the inverse-Wishart prior.
  PATREC_OPTION(Array<double>, covariance_prior, {}, finite_numbers().or_one_number());
  PATREC_OPTION(std::optional<double>, degrees_of_freedom_prior, {}, above(0));  ///< of that prior

  bool knows_covariance() const { return !covariance.empty(); }
};

/// A Gaussian whose parameters have a conjugate prior. Its density is the posterior predictive: a
/// Gaussian when the covariance is known, and otherwise a Student t.
class PATREC_API BayesianGaussian : public ModelKind<BayesianGaussian, Density> {
 public:
  using Options = BayesianGaussianOptions;
  static constexpr const char* kKind = "bayesian_gaussian";

  explicit BayesianGaussian(Options options = {});

  const Options& options() const { return options_; }
  /// The posterior of the mean. Its covariance is infinite at up to 2 predictive degrees of freedom.
  Vector posterior_mean() const;
  Matrix posterior_covariance() const;
  /// The Gaussian at the mode of the posterior.
  Gaussian map() const;
  /// The predictive density is centred on `posterior_mean`, and has this scale matrix. With a known
  /// covariance that is its covariance, and its degrees of freedom are infinite.
  Matrix predictive_scale() const;
  double predictive_degrees_of_freedom() const;

  Traits traits() const override;
  std::vector<Index> ignored_columns() const override;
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

  Options options_;
  std::shared_ptr<const Fitted> fitted_;
};

}  // namespace patrec
