#pragma once

#include <optional>

#include "patrec/classifier.hpp"

/// What a decision rule can achieve. Risks and bounds follow from a classifier's class
/// densities and priors, taken as the truth; its calibration plays no part in them.
namespace patrec::analysis {

enum class RiskMethod : std::uint8_t {
  automatic,    ///< the first of the others that applies
  closed_form,  ///< two Gaussians with one covariance
  quadrature,   ///< continuous densities of one feature
  monte_carlo   ///< any densities that can be sampled
};

struct PATREC_API RiskOptions {
  PATREC_OPTIONS(RiskOptions);
  PATREC_OPTION(RiskMethod, method, RiskMethod::automatic, one_of("auto closed-form quadrature monte-carlo"));
  PATREC_OPTION(Index, n_samples, 200'000, at_least(2));  ///< for Monte Carlo
  PATREC_OPTION(std::uint64_t, random_state, 0, any_value());
  PATREC_OPTION(Vector, priors, {}, finite_numbers());  ///< empty for the classifier's own
};

struct RiskEstimate {
  double value = 0;
  double standard_error = 0;  ///< 0 unless the method is Monte Carlo
  RiskMethod method = RiskMethod::automatic;
};

/// The least probability of error of any rule, whatever the classifier's loss.
PATREC_API RiskEstimate bayes_error(const Classifier& classifier, const RiskOptions& options = {});
/// The least expected loss of any rule. An empty `loss` means the classifier's own.
PATREC_API RiskEstimate bayes_risk(const Classifier& classifier, const Matrix& loss = {},
                                   const RiskOptions& options = {});

/// x' quadratic x + linear' x + constant.
struct DecisionSurface {
  Matrix quadratic;
  Vector linear;
  double constant = 0;
};

/// g_i - g_j for two Gaussian classes, where g is what `predict_joint_log_proba` gives. Here and in the
/// bounds, empty `priors` are the classifier's own.
PATREC_API DecisionSurface decision_surface(const Classifier& classifier, Index i, Index j,
                                            const Vector& priors = {});

/// Of two classes, the first has less risk where p(x | first) / p(x | second) is above this.
/// An empty `loss` means 0-1 loss.
PATREC_API double likelihood_ratio_threshold(const Vector& priors, const Matrix& loss = {});

/// An upper bound on the Bayes error of Gaussian classes: the sum over pairs i < j of the integral of
/// (P_i p_i)^s (P_j p_j)^(1 - s). Without `s`, each pair takes the one that makes its term least.
PATREC_API double chernoff_bound(const Classifier& classifier, std::optional<double> s = {},
                                 const Vector& priors = {});
/// The Chernoff bound at s = 1/2.
PATREC_API double bhattacharyya_bound(const Classifier& classifier, const Vector& priors = {});

struct ErrorBounds {
  double lower = 0;
  double upper = 0;
};

/// Bounds on the error of the k-nearest-neighbour rule with unlimited rows. k > 1 needs two classes.
PATREC_API ErrorBounds nearest_neighbor_bounds(double bayes_error, Index n_classes, Index k = 1);

/// A point for each `reject_threshold` that accepts other cases, from rejecting none to nearly all. Under a
/// loss the thresholds are values of `reject_cost`.
struct PATREC_API ErrorRejectCurve {
  Vector threshold;
  Vector reject_rate;
  Vector error_rate;  ///< among the accepted cases
  Vector cost = {};   ///< their mean loss; the error rate again under 0-1 loss

  /// The threshold that rejects most, but no more than this share of the cases.
  double threshold_for(double rate) const;
};

/// `truth` holds the class number of each decision, and `weights` nothing or a weight for each.
PATREC_API ErrorRejectCurve error_reject_curve(const Decisions& decisions, Span<const std::int32_t> truth,
                                               Span<const double> weights = {}, const Matrix& loss = {});
/// `truth` holds the class number of each row. With `groups`, as for `decide`, a case is a group.
/// `weights` has nothing, or a weight for each case.
PATREC_API ErrorRejectCurve error_reject_curve(const Classifier& classifier, const DataView& x,
                                               Span<const std::int32_t> truth,
                                               Span<const std::int32_t> groups = {},
                                               Span<const double> weights = {}, const Matrix& loss = {});

}  // namespace patrec::analysis
