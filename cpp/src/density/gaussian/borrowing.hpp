#pragma once

#include "density/gaussian/parameters.hpp"

// A class with no more rows than columns has no covariance, and a ridge would hand every new row to the other
// classes. So where there is one, each class of n rows borrows d - n / 8 more, which are uncorrelated and
// have the variances within all the classes.
namespace patrec {

/// The part of a covariance that the borrowed rows make up.
double borrowed_share(const GaussianParameters& gaussians, double weight, const FitContext& context);

/// Does nothing unless the context has variances to lend. `weights` has one for each Gaussian.
void borrow_rows(GaussianParameters& gaussians, const Vector& weights, const FitContext& context);

}  // namespace patrec
