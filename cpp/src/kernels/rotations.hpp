#pragma once

#include "kernels/dispatch.hpp"

// Reflections and rotations for the eigensolver. A slab is a row-major matrix of kSlabColumns columns.
namespace patrec::kernels {

inline constexpr Index kSlabColumns = 32;

struct Rotation {
  double cosine;
  double sine;
};

struct RotationKernels {
  /// For the first column of the lower triangle of a symmetric matrix A: subtracts its part of
  /// v w' + w v', and then adds its part of A u to `product`.
  void (*reduce_column)(double* column, Index count, const double* v, const double* w, const double* u,
                        double* product);
  /// Multiplies `count` rows of a slab by I - strength * normal * normal'.
  void (*reflect)(double* rows, const double* normal, Index count, double strength);
  /// For each i from the last, slab rows (a, b) at i and i + 1 become (cosine a - sine b, cosine b + sine a).
  void (*rotate_back)(double* rows, const Rotation* rotations, Index count);
};

PATREC_KERNEL_TABLE(RotationKernels, rotations)

}  // namespace patrec::kernels
