#pragma once

#include "kernels/dispatch.hpp"

// What is done to row-major points between their storage and a search.
namespace patrec::kernels {

struct Narrowing {
  double largest;  ///< the greatest size of a value
  bool is_exact;
};

struct PointKernels {
  /// Rounds finite values to floats. If one is too large for that, nothing is written.
  Narrowing (*narrow)(const double* values, Index count, float* out);
  void (*widen)(const float* values, Index count, double* out);
  /// Divides each row by its largest size, which gives exact multiples one point, and then scales it to
  /// length 1, with squares summed in order. Sets `is_zero[r * stride]` to 1 for a row of zeros.
  void (*make_unit)(double* rows, Index count, Index cols, Index stride, double* is_zero);
  /// Multiplies the columns of 8 rows by `factors` in place, unless that is null, and writes them as a
  /// panel of kernels/products.hpp.
  void (*to_panel)(double* rows, Index cols, const double* factors, double* panel);
  /// Rounds such a panel to floats, as one half of a panel of those.
  void (*to_half_panel)(const double* panel, Index cols, float* half);
};

PATREC_KERNEL_TABLE(PointKernels, points)

}  // namespace patrec::kernels
