#pragma once

#include "kernels/dispatch.hpp"

namespace patrec::kernels {

/// Cell (r, j) lies at `data + number(r) * row_stride + j * col_stride`, in bytes.
struct Cells {
  const char* data;
  DType dtype;
  Index row_stride;
  Index col_stride;
  const Index* row_numbers;  ///< null for 0, 1, 2, ...
  Index rows;
  Index cols;
};

struct ColumnSummary {
  double weight;
  double mean;
  double scatter;
  double minimum;
  double maximum;
};

struct PackKernels {
  /// These return the sum of what they wrote, which is finite only if every cell is.
  double (*by_column)(const Cells& cells, const double* centre, double* tile);
  double (*by_row)(const Cells& cells, const double* centre, double* out, Index stride);
  /// The same for cells of float32, which stay so.
  void (*floats_by_column)(const Cells& cells, const double* centre, float* tile);
  double (*floats_by_row)(const Cells& cells, const double* centre, float* out, Index stride);
  /// Summarises each column of a tile, leaving out NaN. Null weights stand for kTileRows ones and
  /// promise that there is no NaN.
  void (*summarise)(const double* tile, Index cols, const double* weights, ColumnSummary* out);
};

PATREC_KERNEL_TABLE(PackKernels, pack)

}  // namespace patrec::kernels
