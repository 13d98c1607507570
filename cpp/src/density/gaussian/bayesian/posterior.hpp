#pragma once

#include "density/gaussian/bayesian/evidence.hpp"
#include "density/gaussian/moments.hpp"
#include "patrec/bayesian_gaussian.hpp"

namespace patrec::bayesian {

/// With a known covariance, `law` is that of the mean. Otherwise the posterior is
/// normal-inverse-Wishart, and `law` holds its centre and its scale matrix.
struct Posterior {
  GaussianParameters law;
  double mean_precision = 0;
  double degrees_of_freedom = 0;
};

/// The known covariance as a matrix. Throws unless its shape suits rows of this many columns.
Matrix known_covariance(const BayesianGaussianOptions& options, Index dims);

// Both take what the options leave open from the context, so that all classes share one prior.
Posterior normal_posterior(const BayesianGaussianOptions& options, Evidence rows, const FitContext& context);
Posterior wishart_posterior(const BayesianGaussianOptions& options, Moments rows, const FitContext& context);

}  // namespace patrec::bayesian
