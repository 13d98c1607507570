#pragma once

#include "svm/kernel_rows.hpp"

// When the dot products of float32 rows may be formed in single precision.
namespace patrec::svm {

/// How far that may move a machine's output.
inline constexpr double kOutputError = 1e-4;

/// The error that it adds to an output, for each unit of the Euclidean norm of the multipliers, whatever the
/// query is. Infinite where it cannot be told, or would save nothing: only wide dense rows under the RBF
/// kernel qualify.
double float_error(const KernelSpace& space, const DataView& rows);

inline KernelSpace with_floats(KernelSpace space) {
  space.uses_floats = true;
  return space;
}

}  // namespace patrec::svm
