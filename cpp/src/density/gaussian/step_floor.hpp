#pragma once

#include "density/gaussian/parameters.hpp"

namespace patrec {

/// Values that were recorded in steps of s could have been anywhere within a step, so no Gaussian has less
/// variance than s^2 / 12, in any direction. Raises those that have, and leaves the others as they are.
///
/// Returns nothing if none was raised. Otherwise, for each covariance, the share of its new variance that it
/// lacked, summed over the directions: twice the log-likelihood that a row gains by lying on the grid.
Vector floor_at_steps(GaussianParameters& gaussians, const FitContext& context);

}  // namespace patrec
