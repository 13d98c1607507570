#pragma once

#include <array>

#include "kernels/series.hpp"

namespace patrec {

/// The side of a box, in bandwidths.
inline constexpr double kBoxSide = 1.5;
/// Boxes more steps apart than this do not reach each other.
inline constexpr Index kBoxReach = 7;

/// Along one axis, the Gaussian kernel between a point u of one box and a point v of another, as a
/// polynomial. Both run from -1 to 1.
struct Translation {
  /// Of u^i v^j, at row i and column j.
  alignas(64) std::array<double, kernels::kSeriesTerms * kernels::kSeriesTerms> coefficients{};
  /// The greatest value of the kernel, and the most by which the polynomial misses it.
  double peak = 0;
  double error = 0;
};

/// To the box that is `steps` further on, at most kBoxReach either way.
const Translation& translation_by(Index steps);

}  // namespace patrec
