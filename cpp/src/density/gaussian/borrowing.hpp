#pragma once

#include "density/gaussian/parameters.hpp"

// A class with hardly more rows than columns has no covariance, and a ridge would hand its new rows to the
// other classes. So where there is one, each covariance of n < 3 d rows borrows d - n / 3 more, or n if that
// is fewer. They are uncorrelated, and have the variances within all the classes.
namespace patrec {

/// The part of covariance k that borrowed rows make up. The Gaussians are the context's classes, or else the
/// components of its one class, whose rows they share by their `weights`.
double borrowed_share(const GaussianParameters& gaussians, Index k, const Vector& weights,
                      const FitContext& context);

/// Does nothing unless the context has variances to lend.
void borrow_rows(GaussianParameters& gaussians, const Vector& weights, const FitContext& context);

}  // namespace patrec
