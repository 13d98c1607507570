#pragma once

#include "kernels/dispatch.hpp"

namespace patrec::kernels {

/// A value x is on a grid if it lies from `low` to `high`, and a whole number of steps from the anchor to
/// within `rounding (|x| + |anchor|) + drift |x - anchor|`, or `most_offset` if that is less.
struct GridTest {
  double low;
  double high;
  double anchor;
  double step;
  double inverse_step;
  double rounding;
  double drift;
  double most_offset;
};

struct GridKernels {
  /// The first row of a tile's column, from `begin`, that is neither on the grid nor NaN; or `rows`.
  Index (*first_stray)(const double* column, Index begin, Index rows, const GridTest& test);
};

PATREC_KERNEL_TABLE(GridKernels, grid)

}  // namespace patrec::kernels
