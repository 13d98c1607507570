#include "density/parzen/sums/float_scan.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/constants.hpp"

namespace patrec {
namespace {

constexpr double kFloatTolerance = 4e-5;
constexpr double kLogFloatNegligible = -16;

}  // namespace

template <class T>
double FloatScan::centre(const double* row, T* out) const {
  for (Index j = 0; j < length(scales_); ++j) out[j] = static_cast<T>((row[j] - centre_[j]) * scales_[j]);
  return kernels::parzen().scaled_distance(row, centre_.data(), scales_.data(), length(scales_));
}

FloatScan::FloatScan(const Window& window, const DistinctRows& data, double total_weight)
    : shape_(window.shape()),
      rows_(data.rows),
      centre_(data.medians()),
      scales_(centre_.size()),
      shares_(round_up(data.size(), Panels<float>::kRows)),
      squared_norms_(shares_.size()),
      rounding_(0x1p-24 * (2 + 0.5 * std::sqrt(static_cast<double>(centre_.size())))) {
  const Index cols = length(scales_);
  for (Index j = 0; j < cols; ++j) scales_[j] = window.slope(j, j);
  points_ = Panels<float>(data.size(), cols, [&](Index begin, Index count, double* out) {
    for (Index r = begin; r < begin + count; ++r, out += cols) {
      squared_norms_[r] = centre(rows_.row(r), out);
      shares_[r] = data.weights[r] / total_weight;
    }
  });
  for (Index begin = 0; begin < data.size(); begin += kChunkRows) {
    const Index end = std::min(begin + kChunkRows, data.size());
    chunks_.push_back(
        {std::log(*std::min_element(shares_.begin() + begin, shares_.begin() + end)),
         std::sqrt(*std::max_element(squared_norms_.begin() + begin, squared_norms_.begin() + end))});
  }
}

void FloatScan::add_log_sums(const double* rows, Span<const Index> left_out, double* out,
                             double* scratch) const {
  const Index cols = length(scales_);
  const Index count = left_out.size();
  auto* products = reinterpret_cast<float*>(scratch + kChunkRows);
  float* points = products + kTileRows * kChunkRows;
  std::array<Query, kTileRows> queries{};
  for (Index q = 0; q < count; ++q)
    queries[q] = {rows + q * cols, left_out[q], centre(rows + q * cols, points + q * cols), -kInfinity};
  for (Index begin = 0; begin < rows_.rows(); begin += kChunkRows) {
    if (begin % (64 * kChunkRows) == 0) check_interrupt();
    const Index panels = std::min(kChunkRows, length(shares_) - begin) / Panels<float>::kRows;
    kernels::float_products().dot(
        {points, count, cols, points_.data() + begin * cols, panels, cols, products, kChunkRows});
    for (Index q = 0; q < count; ++q) add_chunk(queries[q], begin, products + q * kChunkRows, scratch);
  }
  for (Index q = 0; q < count; ++q) out[q] += queries[q].log_sum;
}

void FloatScan::add_chunk(Query& query, Index begin, const float* products, double* squared) const {
  const kernels::ParzenKernels& kernel = kernels::parzen();
  const Chunk& chunk = chunks_[begin / kChunkRows];
  const Index count = std::min(kChunkRows, rows_.rows() - begin);
  const Index padded = round_up(count, Panels<double>::kRows);
  kernel.distances_from_products(products, query.squared_norm, &squared_norms_[begin], padded, squared);
  std::fill(squared + count, squared + padded, kInfinity);
  const Index own = query.left_out - begin;
  if (own >= 0 && own < count) squared[own] = kInfinity;
  double nearest = kernel.scale_and_least(squared, nullptr, padded);

  const double norm = std::sqrt(query.squared_norm);
  // Roundings mostly cancel, but a product that is large may be a sum of equal terms, which all err alike.
  const double greatest_product =
      std::max(0.0, query.squared_norm + chunk.greatest_norm * chunk.greatest_norm - nearest) / 2;
  const double error =
      rounding_ * norm * chunk.greatest_norm +
      0x1p-25 * static_cast<double>(scales_.size()) * std::min(greatest_product, norm * chunk.greatest_norm);
  // Products of such norms may have overflowed.
  const bool is_usable = std::max(norm, chunk.greatest_norm) < 1e15;
  if (is_usable && error - 0.5 * nearest < query.log_sum + kLogFloatNegligible) return;
  if (!is_usable || error > kFloatTolerance) {
    // Were all rows this far away, their errors together would be within the tolerance.
    const double log_floor = std::max(query.log_sum, chunk.log_least_share - 0.5 * nearest - error);
    const double limit =
        is_usable ? 4 * error - 2 * (log_floor + std::log(kFloatTolerance / error)) : kInfinity;
    for (Index r = 0; r < count; ++r) {
      if (squared[r] > limit || r == own) continue;
      squared[r] = kernel.scaled_distance(query.row, &rows_(begin + r, 0), scales_.data(), length(scales_));
    }
    nearest = kernel.scale_and_least(squared, nullptr, padded);
  }
  if (nearest == kInfinity) return;
  const double sum = shape_.sum({squared, &shares_[begin], padded, 1, nearest}, true);
  query.log_sum = log_of_sum(query.log_sum, std::log(sum) - 0.5 * nearest);
}

}  // namespace patrec
