#pragma once

#include "kernels/products.hpp"

namespace patrec::kernels {

/// A squared distance within this share of a window's squared radius lies on its edge, so that
/// rounding does not decide for data on a grid.
inline constexpr double kEdgeTolerance = 1e-12;
/// The relative error of a rough sum.
inline constexpr double kRoughSumError = 1e-5;

/// Squared distances, taken from differences so that nothing cancels, between some queries and the
/// rows of some panels. That of query q and row r goes to `out[q * out_stride + r]`.
struct DistanceBlock {
  const double* const* queries;
  Index n_queries;
  const double* panels;
  Index n_panels;
  Index cols;
  double* out;
  Index out_stride;
};

/// The terms of a window sum. `count` is a whole number of panels; an infinite distance adds nothing.
struct WindowTerms {
  const double* squared_distances;
  const double* weights;
  Index count;
  double radius;
  /// Finite, and no more than any squared distance. Kernels without an edge are summed relative to
  /// their value here, so they cannot underflow.
  double nearest;
};

struct ParzenKernels {
  /// By WindowMetric.
  void (*squared_distances[4])(const DistanceBlock& block);
  /// Multiplies the values by `factors` unless that is null, and returns the least.
  double (*scale_and_least)(double* values, const double* factors, Index count);
  /// Makes zeros infinite, and returns the least value.
  double (*least_positive)(double* values, Index count);
  /// |a|^2 + |b|^2 - 2 a.b for one query and `count` rows, a whole number of panels of doubles.
  void (*distances_from_products)(const float* products, double query_norm, const double* norms, Index count,
                                  double* out);
  /// The squared length of the scaled difference of two rows.
  double (*scaled_distance)(const double* first, const double* second, const double* scales, Index cols);
  /// By WindowKernel.
  double (*sum[7])(const WindowTerms& terms);
  /// For the two kernels without an edge.
  double (*rough_sum[2])(const WindowTerms& terms);
};

PATREC_KERNEL_TABLE(ParzenKernels, parzen)

}  // namespace patrec::kernels
