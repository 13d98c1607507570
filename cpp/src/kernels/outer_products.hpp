#pragma once

#include "kernels/dispatch.hpp"

// The scatter of rows that are laid out by row, which suits many columns better than a tile does.
namespace patrec::kernels {

/// An odd number of cache lines, so that a column does not crowd into a few sets of the cache.
template <class T>
constexpr Index spread_stride(Index dims) {
  constexpr Index kLine = 64 / sizeof(T);
  return (ceil_div(dims, kLine) / 2 * 2 + 1) * kLine;
}

/// What `add` needs its matrix's rows padded to.
template <class T>
inline constexpr Index kProductPadding = sizeof(T) == 8 ? kPadding : 16;

template <class T>
struct OuterProductKernels {
  /// Adds x x' of each row to the lower triangle of `sums`, and may change what lies above it. The rows are
  /// `spread_stride` apart, and finite up to a multiple of kProductPadding, which is the stride of `sums`.
  void (*add)(const T* rows, Index count, Index dims, double* sums);
};

PATREC_KERNEL_TABLE(OuterProductKernels<double>, outer_products)
PATREC_KERNEL_TABLE(OuterProductKernels<float>, float_outer_products)

}  // namespace patrec::kernels
