#pragma once

#include "density/gaussian/parameters.hpp"

namespace patrec {

/// A value recorded in steps of s could have been anywhere within a step, so no Gaussian has less variance
/// than s^2 / 12, in any direction. Returns nothing if none was raised, and otherwise the share of its new
/// variance that each lacked, summed over the directions: twice the log-likelihood of lying on the grid.
Vector floor_at_steps(GaussianParameters& gaussians, const FitContext& context);

}  // namespace patrec
