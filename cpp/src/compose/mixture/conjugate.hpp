#pragma once

#include "density/gaussian/em/components.hpp"
#include "patrec/mixture.hpp"

// A conjugate prior acts as the moments of imaginary rows. Merged with those of the real rows, they
// give the MAP estimate, the variational posterior and the adapted mixture alike.
namespace patrec::mixture {

/// All the groups as one.
Moments overall(const Moments& moments);

/// Moves the point about which group k's scatter is taken from its mean to `centre`.
void recentre(Moments& moments, Index k, const double* centre);

/// Whether a prior leaves its mean or its covariance to the data.
inline bool needs_data(const MixturePrior& prior) { return prior.mean.empty() || prior.covariance.empty(); }
/// Gives a prior that lacks them the mean of `all`, and its unbiased covariance times `shrink`.
void fill_from_data(MixturePrior& prior, const Moments& all, CovarianceType type, double shrink,
                    const std::vector<Index>& ignored);

/// What the user calls the parts of a prior.
struct PriorNames {
  const char* mean;
  const char* degrees_of_freedom;
  const char* covariance;
};

/// Throws unless the parts that were given suit the data and the covariance type.
void check_prior(const MixturePrior& prior, const PriorNames& names, CovarianceType type, Index dims);

/// For each of `count` components, `mean_precision` rows at the prior's mean, whose scatter is its
/// covariance times `factor`. A pooled scatter holds that of every component.
Moments imaginary_rows(const MixturePrior& prior, CovarianceType type, Index count, double factor);

/// The Gaussians of `moments`, with each scatter divided by `divisors[k]` in the place of its
/// weight; a pooled one by their sum.
GaussianParameters estimate_over(Moments moments, Vector divisors, CovarianceType type,
                                 const std::vector<Index>& ignored);

/// How many variances one stands for: every component's if tied, and every column's if spherical.
double variance_sharers(CovarianceType type, Index count, Index dims);
/// The squared Mahalanobis distances of each group's rows from its component, summed.
double squared_distances(Moments moments, const Components& components);

}  // namespace patrec::mixture
