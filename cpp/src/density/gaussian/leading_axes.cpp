#include "density/gaussian/leading_axes.hpp"

#include <algorithm>
#include <cmath>

#include "density/gaussian/rounding.hpp"
#include "kernels/outer_products.hpp"
#include "linalg/large.hpp"
#include "linalg/linalg.hpp"
#include "linalg/views.hpp"
#include "model/pack.hpp"

namespace patrec {
namespace {

using linalg::as_array;

// Each block's products are summed in float32, and the blocks in float64. A last column of ones gives the
// rows' sum. A bad cell leaves the result not finite.
Moments rounded_moments(const DataView& x) {
  const Index dims = x.cols();
  const Index step = kernels::spread_stride<float>(dims + 1);
  const Index stride = round_up(dims + 1, kernels::kProductPadding<float>);
  std::vector<Index> spread_rows;
  for (Index r = 0; r < x.rows(); r += ceil_div(x.rows(), kTileRows)) spread_rows.push_back(r);
  const Matrix centre = group_moments(x.select_rows(spread_rows), {}, 1, Scatter::diagonal).means;
  // Wide sums leave the cache, so they are visited once for two tiles.
  const Index block_rows = (dims > 256 ? 2 : 1) * kTileRows;
  WorkerScratch<float> scratch(block_rows * step);
  const Matrix sums = parallel_reduce(
      x.rows(), block_rows, static_cast<double>(dims * dims), dims * stride * Index{sizeof(double)},
      [&] { return linalg::zeros({dims + 1, stride}); },
      [&](Matrix& into, Index begin, Index count, int worker) {
        float* rows = scratch[worker];
        for (Index r = 0; r < count; r += kTileRows)
          pack_float_rows(x.slice(begin + r, std::min(kTileRows, count - r)), centre.data(), rows + r * step,
                          step);
        for (Index r = 0; r < count; ++r) std::fill(rows + r * step + dims, rows + r * step + stride, 1.0F);
        kernels::float_outer_products().add(rows, count, dims + 1, into.data());
      },
      [](Matrix& into, const Matrix& from) { as_array(into) += as_array(from); });
  const auto weight = static_cast<double>(x.rows());
  const linalg::RowArray offset = as_array(sums).row(dims).head(dims) / weight;
  Moments moments{Scatter::pooled, {weight}, centre, linalg::zeros({dims, dims})};
  as_array(moments.means).row(0) += offset;
  for (Index i = 0; i < dims; ++i)
    as_array(moments.scatter).row(i) = as_array(sums).row(i).head(dims) - weight * offset[i] * offset;
  return moments;
}

// Of the scatter, the lower triangle is read.
std::optional<LeadingAxes> axes_of(const Moments& moments, Index count, double least_share) {
  if (!as_array(moments.scatter).allFinite()) return std::nullopt;
  linalg::Eigensystem system = linalg::symmetric_eigen(moments.scatter.data(), moments.dims(), count);
  const double last = system.values[count - 1];
  if (!(last > least_share * system.values[0])) return std::nullopt;
  LeadingAxes axes{moments.means.values(), {std::move(system.values), system.vectors, system.vectors}, {}};
  axes.frame.variances.resize(count);
  as_array(axes.frame.variances) /= moments.weights[0];
  if (!std::isnormal(axes.frame.variances.back())) return std::nullopt;
  for (Index i = 0; i < count; ++i) {
    as_array(axes.frame.forward).row(i) /= std::sqrt(axes.frame.variances[i]);
    as_array(axes.frame.backward).row(i) *= std::sqrt(axes.frame.variances[i]);
  }
  for (Index j = 0; j < moments.dims(); ++j) {
    if (moments.scatter(j, j) != 0) continue;
    axes.constant_columns.push_back(j);
    for (Index i = 0; i < count; ++i) axes.frame.forward(i, j) = axes.frame.backward(i, j) = 0;
  }
  return axes;
}

// Squares of such deviations neither underflow nor overflow in float32.
bool suits_floats(const Moments& moments) {
  for (Index j = 0; j < moments.dims(); ++j) {
    const double variance = moments.scatter(j, j) / moments.weights[0];
    if (variance > 1e-25 && variance < 1e25) return true;
  }
  return false;
}

}  // namespace

std::optional<LeadingAxes> leading_axes(const DataView& x, Index count) {
  require_room_for_covariances(1, x.cols());
  if (may_round(x) && !x.is_weighted()) {
    const Moments moments = rounded_moments(x);
    std::optional<LeadingAxes> axes = suits_floats(moments) ? axes_of(moments, count, 1e-3) : std::nullopt;
    if (axes) return axes;
  }
  return axes_of(group_moments(x, {}, 1, Scatter::pooled), count, 1e-5);
}

}  // namespace patrec
