#include "model/pack.hpp"

#include <cmath>

#include "kernels/pack.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

// Calls `pack(cells, first_column)` for each run of columns that one stride describes, and adds up
// what it returns.
template <class Pack>
double pack_column_runs(const DataView& x, Index begin, Index count, const Pack& pack) {
  if (x.is_sparse()) fail("this model needs dense data; convert the sparse X with X.toarray()");
  Index numbers[kTileRows];
  const bool is_selected = x.has_row_selection();
  for (Index r = 0; is_selected && r < count; ++r) numbers[r] = x.source_row(begin + r);
  const Index first_row = is_selected || count == 0 ? 0 : x.source_row(begin);
  const Index run = x.is_strided() ? x.cols() : 1;
  double sum = 0;
  for (Index j = 0; j < x.cols(); j += run) {
    const Column column = x.column(j);
    sum +=
        pack(kernels::Cells{static_cast<const char*>(column.data) + first_row * column.stride, column.dtype,
                            column.stride, x.col_stride(), is_selected ? numbers : nullptr, count, run},
             j);
  }
  return sum;
}

// Looks for the cause of a sum that was not finite, which may also have been mere overflow.
bool has_allowed_gaps(const DataView& rows, const double* packed, Index row_step, Index col_step,
                      Missing missing) {
  bool has_gaps = false;
  bool has_infinity = false;
  for (Index j = 0; j < rows.cols(); ++j) {
    for (Index r = 0; r < rows.rows(); ++r) {
      const double value = packed[r * row_step + j * col_step];
      has_gaps |= std::isnan(value);
      has_infinity |= std::isinf(value);
    }
  }
  if (!has_infinity && (!has_gaps || missing == Missing::allow)) return has_gaps;
  for (Index r = 0; r < rows.rows(); ++r) {
    for (Index j = 0; j < rows.cols(); ++j) {
      const double value = rows.at(r, j);
      if (std::isinf(value)) {
        fail("X contains infinity at row ", rows.source_row(r), ", ", rows.column_label(j),
             "; replace the value or drop the row");
      }
      if (std::isnan(value) && missing == Missing::reject) {
        fail("X contains NaN at row ", rows.source_row(r), ", ", rows.column_label(j),
             ", and this model cannot take missing values; fill them in or drop the row");
      }
    }
  }
  return has_gaps;
}

}  // namespace

bool pack_tile(const DataView& rows, const double* centre, double* tile, Missing missing) {
  const double sum = pack_column_runs(rows, 0, rows.rows(), [&](const kernels::Cells& cells, Index j) {
    return kernels::pack().by_column(cells, centre != nullptr ? centre + j : nullptr, tile + j * kTileRows);
  });
  return !std::isfinite(sum) && has_allowed_gaps(rows, tile, 1, kTileRows, missing);
}

bool pack_rows(const DataView& rows, const double* centre, double* out, Index stride, Missing missing) {
  double sum = 0;
  for (Index begin = 0; begin < rows.rows(); begin += kTileRows) {
    sum += pack_column_runs(rows, begin, std::min(kTileRows, rows.rows() - begin),
                            [&](const kernels::Cells& cells, Index j) {
                              return kernels::pack().by_row(cells, centre != nullptr ? centre + j : nullptr,
                                                            out + begin * stride + j, stride);
                            });
  }
  return !std::isfinite(sum) && has_allowed_gaps(rows, out, stride, 1, missing);
}

bool holds_floats(const DataView& x) {
  if (x.is_sparse()) return false;
  for (Index j = 0; j < (x.is_strided() ? 1 : x.cols()); ++j) {
    if (x.column(j).dtype != DType::f32) return false;
  }
  return true;
}

void pack_float_tile(const DataView& rows, const double* centre, float* tile) {
  pack_column_runs(rows, 0, rows.rows(), [&](const kernels::Cells& cells, Index j) {
    kernels::pack().floats_by_column(cells, centre + j, tile + j * kTileRows);
    return 0.0;
  });
}

void pack_float_rows(const DataView& rows, const double* centre, float* out, Index stride) {
  pack_column_runs(rows, 0, rows.rows(), [&](const kernels::Cells& cells, Index j) {
    return kernels::pack().floats_by_row(cells, centre + j, out + j, stride);
  });
}

void pack_weights(const DataView& rows, double* weights) {
  std::fill_n(weights, kTileRows, 1.0);
  for (Index r = 0; rows.is_weighted() && r < rows.rows(); ++r) weights[r] = rows.weight(r);
  std::fill(weights + rows.rows(), weights + kTileRows, 0.0);
}

Matrix copy_rows(const DataView& x, Missing missing) {
  Matrix copy(x.rows(), x.cols());
  parallel_blocks(x.rows(), kTileRows, 4 * static_cast<double>(x.cols()), [&](Index begin, Index count, int) {
    pack_rows(x.slice(begin, count), nullptr, copy.row(begin), x.cols(), missing);
  });
  return copy;
}

}  // namespace patrec
