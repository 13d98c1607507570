#pragma once

#include "kernels/gaussian.hpp"

// EM factors every covariance at every step, and there Eigen's two calls take several times as long as this
// one.
namespace patrec::kernels {

inline constexpr Index kFactorRows = 12;

/// Doubles of scratch for `inverse_root`: a strip, and the panels of the padded factor.
constexpr Index inverse_root_scratch(Index dims) {
  const Index padded = round_up(dims, kPanelHeight);
  return padded * kFactorRows + padded * (padded + kPanelHeight) / 2;
}

struct CholeskyKernels {
  /// Overwrites a row-major symmetric matrix, of which the lower triangle is read, with the inverse
  /// of its lower Cholesky factor. False if it is not positive definite. `between_strips` may throw.
  bool (*inverse_root)(double* matrix, Index dims, double* scratch, void (*between_strips)());
};

PATREC_KERNEL_TABLE(CholeskyKernels, cholesky)

}  // namespace patrec::kernels
