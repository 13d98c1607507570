#include "density/parzen/sums/line.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "model/column_law.hpp"
#include "runtime/constants.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

using kernels::kMostPowers;

constexpr Index kSegmentRows = 32;
/// What is dropped from one side is less than e to this power, as a share of its nearest row's part.
constexpr double kLogDropped = -30;
/// A segment of radius r at the distance t is narrow if r sqrt(t^2 + kMostPowers) is at most this. Its series
/// is then right to 1e-11.
constexpr double kNarrow = 2.75;

constexpr std::array<double, kMostPowers + 1> kReciprocals = [] {
  std::array<double, kMostPowers + 1> values{};
  for (Index k = 1; k <= kMostPowers; ++k) values[k] = 1 / static_cast<double>(k);
  return values;
}();

Index segment_nodes(Index rows) {
  Index nodes = 1;
  while (ceil_div(rows, nodes) > kSegmentRows) nodes *= 2;
  return nodes;
}

/// The share of the weight before each row and after the last, by compensated sums.
Vector running_shares(const Vector& weights) {
  Vector shares(weights.size() + 1);
  double lost = 0;
  for (Index i = 0; i < length(weights); ++i) {
    const double added = weights[i] + lost;
    shares[i + 1] = shares[i] + added;
    lost = added - (shares[i + 1] - shares[i]);
  }
  const double total = shares.back();
  for (double& share : shares) share /= total;
  return shares;
}

}  // namespace

SortedLine::SortedLine(const Window& window, const DistinctRows& data, double total_weight,
                       const Vector& local_factors)
    : shape_(window.shape()),
      scale_(window.slope(0, 0)),
      values_(data.rows.values()),
      weights_(data.weights),
      total_weight_(total_weight),
      local_factors_(local_factors),
      widest_(widest_factor(local_factors)),
      moments_(shape_.is_normal() && local_factors.empty() ? segment_nodes(data.size()) : 0) {}

Index SortedLine::rows_up_to(double point) const {
  return std::upper_bound(values_.begin(), values_.end(), point) - values_.begin();
}

double SortedLine::log_sum(double point, Index left_out) const {
  const Index n = length(values_);
  const Index split = rows_up_to(point);
  // The row that is left out cuts its side in two.
  const Index cut = left_out < 0 ? n : left_out;
  const Side sides[] = {{point, 0, std::min(split, cut), false},
                        {point, cut + 1, split, false},
                        {point, split, cut, true},
                        {point, std::max(split, cut + 1), n, true}};
  double nearest = kInfinity;
  for (const Side& side : sides) {
    if (side.begin < side.end)
      nearest = std::min(nearest, distance(point, side.is_above ? side.begin : side.end - 1));
  }
  if (std::isinf(nearest * nearest)) return -kInfinity;
  double total = 0;
  for (Side side : sides) {
    side.unit_distance = nearest;
    total += add_side(side);
  }
  return std::log(total) - 0.5 * nearest * nearest;
}

double SortedLine::mass_below(double point) const {
  const Index split = rows_up_to(point);
  const double tails = add_side({point, split, length(values_), true}) - add_side({point, 0, split, false});
  return shares_before_.get([&] { return running_shares(weights_); })[split] + tails;
}

double SortedLine::add_side(Side side) const {
  if (side.begin >= side.end) return 0;
  const Index first = side.is_above ? side.begin : side.end - 1;
  const double gap = distance(side.point, first) / factor(first);
  const double log_first = std::log(weights_[first] / total_weight_) + shape_.log_scale(gap * gap, 1);
  side.farthest =
      widest_ * (shape_.has_edge() ? 1 : std::sqrt(shape_.squared_distance_at(log_first + kLogDropped, 1)));
  // Far out, the margin may be lost to rounding.
  side.farthest *= 1 + 8 * kEpsilon;
  return add_segment(side, 1, 0, length(values_)) / total_weight_;
}

double SortedLine::add_segment(const Side& side, Index node, Index begin, Index end) const {
  const Index low = std::max(begin, side.begin);
  const Index high = std::min(end, side.end);
  if (low >= high || distance(side.point, side.is_above ? low : high - 1) > side.farthest) return 0;
  if (end - begin > kSegmentRows) {
    if (low == begin && high == end && !moments_.empty()) {
      if (const auto sum = add_by_series(side, node, begin, end)) return *sum;
    }
    if (moments_.empty() && end - begin > 65536) check_interrupt();
    const Index middle = begin + (end - begin) / 2;
    return add_segment(side, 2 * node, begin, middle) + add_segment(side, 2 * node + 1, middle, end);
  }
  double sum = 0;
  for (Index row = low; row < high; ++row) {
    const double gap = distance(side.point, row);
    if (gap > side.farthest) continue;
    const std::optional<double>& unit = side.unit_distance;
    sum += weights_[row] *
           (unit ? std::exp(0.5 * (*unit - gap) * (*unit + gap)) : shape_.tail(gap / factor(row)));
  }
  return sum;
}

std::optional<double> SortedLine::add_by_series(const Side& side, Index node, Index begin, Index end) const {
  const double centre = values_[begin] / 2 + values_[end - 1] / 2;
  const double half = std::max(centre - values_[begin], values_[end - 1] - centre);
  const double gap = std::abs(centre - side.point) * scale_;
  const double radius = half * scale_;
  if (!(radius * radius * (gap * gap + kMostPowers) <= kNarrow * kNarrow) || !std::isnormal(half)) return {};
  const Moments& moments = moments_[node].get([&] {
    Moments sums{};
    kernels::series().line_moments({nullptr, &values_[begin], &weights_[begin], end - begin},
                                   {0, centre, 0, 0, 0, 0, 1 / half}, kMostPowers, sums.data());
    return sums;
  });
  // The kernel's Taylor series, by Hermite's recurrence, and its integral.
  const double outwards = side.is_above ? radius : -radius;
  double term = 1;
  double earlier = 0;
  double sum = 0;
  for (Index k = 0; k + 1 < kMostPowers; ++k) {
    const double reciprocal = kReciprocals[k + 1];
    sum += term * (side.unit_distance ? moments[k] : moments[k + 1] * reciprocal);
    earlier =
        std::exchange(term, -gap * outwards * reciprocal * term - radius * radius * reciprocal * earlier);
  }
  if (const auto& unit = side.unit_distance) return sum * std::exp(0.5 * (*unit - gap) * (*unit + gap));
  return moments[0] * normal_tail(gap) - outwards * sum * std::exp(-0.5 * (gap * gap + kLogTwoPi));
}

}  // namespace patrec
