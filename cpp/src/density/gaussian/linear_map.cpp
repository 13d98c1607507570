#include "density/gaussian/linear_map.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/gaussian.hpp"
#include "linalg/large.hpp"
#include "model/pack.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

// Wider tiles would push each other out of the cache.
constexpr Index kWidestFetchedInput = 1024;

// The next tile of a row-major source.
kernels::Upcoming rows_after(const DataView& rows) {
  if (!rows.is_strided() || rows.has_row_selection() || rows.rows() < kTileRows) return {};
  const Column first = rows.column(0);
  const Index next = rows.source_row(0) + kTileRows;
  if (first.stride != rows.cols() * size_of(first.dtype) || first.stride > kWidestFetchedInput ||
      next + kTileRows >= rows.source_rows())
    return {};
  return {static_cast<const char*>(first.data) + next * first.stride, kTileRows * first.stride};
}

}  // namespace

LinearMap::LinearMap(const Matrix& matrix, Vector centre, Vector offsets)
    : outputs_(matrix.rows()), centre_(std::move(centre)), offsets_(std::move(offsets)) {
  using kernels::kPanelRows;
  const Index dims = matrix.cols();
  centre_.resize(dims);
  offsets_.resize(round_up(outputs_, kPanelRows));
  panels_.resize(length(offsets_) * dims);
  for (Index k = 0; k < outputs_; ++k) {
    linalg::check_interrupt_at(k);
    const Index lane = k % kPanelRows;
    for (Index j = 0; j < dims; ++j) panels_[(k - lane) * dims + j * kPanelRows + lane] = matrix(k, j);
  }
}

LinearMap::Outcome LinearMap::apply_block(const DataView& rows, double* out, Index stride, double* tile,
                                          Missing missing) const {
  const bool has_gaps = pack_tile(rows, centre_.data(), tile, missing);
  if (has_gaps) {
    std::replace_if(
        tile, tile + rows.cols() * kTileRows, [](double value) { return std::isnan(value); }, 0.0);
  }
  return {kernels::gaussian().project(tile, rows.rows(), length(centre_), outputs_, panels_.data(),
                                      offsets_.data(), out, stride, rows_after(rows)),
          has_gaps};
}

Matrix LinearMap::apply(const DataView& x, const Mend& mend) const {
  Matrix result(x.rows(), outputs_);
  WorkerScratch<> scratch((x.cols() + outputs_) * kTileRows);
  const auto row_cost = static_cast<double>(2 * x.cols() * (outputs_ + 2));
  parallel_blocks(x.rows(), kTileRows, row_cost, [&](Index begin, Index count, int worker) {
    double* block = scratch[worker];
    const DataView rows = x.slice(begin, count);
    const Outcome outcome = apply_block(rows, block, kTileRows, block + outputs_ * kTileRows,
                                        mend ? Missing::allow : Missing::reject);
    for (Index r = 0; r < count; ++r) {
      for (Index k = 0; k < outputs_; ++k) result(begin + r, k) = block[k * kTileRows + r];
    }
    if (outcome.has_gaps) mend(rows, result.row(begin));
  });
  return result;
}

Matrix top_rows(const Matrix& matrix, Index count) {
  return linalg::copy_of(matrix.data(), {count, matrix.cols()});
}

}  // namespace patrec
