#pragma once

#include "kernels/dispatch.hpp"

// What the steps of a pipeline do to one row. SIMD runs along it, so that a single row is as quick as many.
namespace patrec::kernels {

struct RowKernels {
  /// (row - centre) / scale, where either may be null. `out` may be the row. With the reciprocals of scales
  /// from 1e-60 to 1e60, it is quicker.
  void (*standardise)(const double* row, Index cols, const double* centre, const double* scale,
                      const double* reciprocals, double* out);
  void (*divide)(const double* row, Index cols, double divisor, double* out);
  /// The `dot` of kernels/products.hpp for one row, with the same bits.
  void (*dot)(const double* row, Index cols, const double* panels, Index n_panels, double* out);
  /// A gap is not.
  bool (*is_outside)(const double* row, Index cols, const double* low, const double* high);
  double (*sum_of_squares)(const double* row, Index cols);
  double (*sum_of_sizes)(const double* row, Index cols);
  double (*largest_size)(const double* row, Index cols);
};

PATREC_KERNEL_TABLE(RowKernels, along_rows)

}  // namespace patrec::kernels
