#pragma once

#include "kernels/dispatch.hpp"

// Matrices reach these kernels as panels: kPanelHeight rows at a time, column by column, padded with
// zeros. In a lower triangular matrix the short panel, if any, comes first, and each panel ends at
// its last diagonal entry; in a dense one it comes last.
//
// Each kernel reads the first `rows` rows of a tile and writes at least the next multiple of kPadding, and at
// most a whole tile. A row's result has the same bits however many rows come with it.
namespace patrec::kernels {

inline constexpr Index kPanelHeight = 4;
/// The triangular kernels need this many doubles of scratch for each dimension.
inline constexpr Index kStripRows = 48;
/// `project` adds up this many products in the tile's precision, and those sums in double.
inline constexpr Index kRunLength = 128;

/// Memory that will be read next. Fetching it a little at a time hides its cost behind arithmetic.
struct Upcoming {
  const char* data = nullptr;
  Index bytes = 0;
};

template <class T>
struct GaussianKernels {
  /// out[r] = offset - |W (x - mean)|^2 / 2 for triangular W; -infinity where that overflows.
  void (*full_log_density)(const T* tile, Index rows, Index dims, const T* mean, const T* panels,
                           double offset, double* out, T* scratch);
  /// out[k * stride + r] = offsets[k] - |scales[k] * (x - means[k])|^2 / 2. Null scales are ones.
  /// In float32 the means come multiplied by their scales, which saves a third of the work.
  void (*diagonal_log_densities)(const T* tile, Index rows, Index dims, Index count, const T* means,
                                 const T* scales, const double* offsets, double* out, Index stride);
  /// out[k * stride + r] = offsets[k] + (A x)[k] for dense A of `count` rows. Returns whether every result is
  /// finite.
  bool (*project)(const T* tile, Index rows, Index dims, Index count, const T* panels, const double* offsets,
                  double* out, Index stride, Upcoming upcoming);
};

struct WhiteningKernels {
  /// Writes the tile W (x - mean) for triangular W.
  void (*whiten)(const double* tile, Index rows, Index dims, const double* mean, const double* panels,
                 double* whitened, double* scratch);
};

PATREC_KERNEL_TABLE(GaussianKernels<double>, gaussian)
PATREC_KERNEL_TABLE(GaussianKernels<float>, float_gaussian)
PATREC_KERNEL_TABLE(WhiteningKernels, whitening)

}  // namespace patrec::kernels
