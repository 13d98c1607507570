#pragma once

#include <cmath>

#include "patrec/context.hpp"
#include "runtime/constants.hpp"

namespace patrec {

/// Whether a column holds what rounding leaves of differences that should be 0: small multiples of one tiny
/// power of two, as no measurements are.
inline bool is_residue(const FitContext& context, Index col) {
  if (context.grids.empty()) return false;
  const Grid& grid = context.grids[col];
  int exponent = 0;
  return std::frexp(grid.step, &exponent) == 0.5 && grid.step < 0x1p-20 && grid.low <= 0 && grid.high >= 0 &&
         grid.high - grid.low < 0x1p-10;
}

/// Whether a column's values differ by no more than rounding, as sums that should all be 1 do. A
/// model that is free of units would otherwise magnify that noise into a feature.
inline bool is_constant_but_for_rounding(const FitContext& context, Index col) {
  // A variance that underflowed to 0 is a fault that the fit will name.
  const double deviation = std::sqrt(context.variance[col]);
  return context.is_constant(col) || is_residue(context, col) ||
         (deviation > 0 && deviation < 2 * kEpsilon * std::abs(context.mean[col]));
}

}  // namespace patrec
