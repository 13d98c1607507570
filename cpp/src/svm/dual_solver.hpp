#pragma once

#include "runtime/constants.hpp"
#include "svm/kernel_matrix.hpp"

namespace patrec::svm {

struct DualSettings {
  double tolerance = 0;
  Index max_steps = 0;
  bool shrinking = true;
  double float_error = kInfinity;  ///< see float_products.hpp
  ClassPair classes;
};

struct DualSolution {
  Vector coefficients;  ///< each row's multiplier, signed by its side
  double intercept = 0;
  double squared_norm = 0;  ///< of the hyperplane's normal
  Index steps = 0;
  bool converged = true;
};

/// Solves one soft-margin machine. `signed_costs` holds each row's bound on its multiplier, negated
/// on the negative side. The result depends neither on the cache nor on the threads.
DualSolution solve_dual(const KernelSpace& space, const DataView& rows, const Vector& signed_costs,
                        const DualSettings& settings, KernelMatrix::Memory& memory);

}  // namespace patrec::svm
