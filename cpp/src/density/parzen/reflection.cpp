#include "density/parzen/reflection.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

constexpr Index kMostImages = 100000;

}  // namespace

Reflection::Reflection(const Matrix& bounds, Index cols, const Window& window, double widest_factor)
    : gaps_add_up_(window.shape().metric() != WindowMetric::chebyshev) {
  if (bounds.empty()) return;
  intervals_ = column_intervals(bounds, cols);
  const double reach = window.shape().reach() * widest_factor;
  double within_reach = 1;
  for (Index j = 0; j < cols; ++j) {
    const Interval sides = intervals_[j];
    const int n_sides = (std::isfinite(sides.low) ? 1 : 0) + (std::isfinite(sides.high) ? 1 : 0);
    if (window.ignores(j) || n_sides == 0) continue;
    const double spans =
        n_sides == 1 ? 1.0 : std::ceil(reach / ((sides.high - sides.low) * window.slope(j, j)));
    within_reach *= 1 + n_sides * spans;
    require(within_reach <= kMostImages, "with these bounds a point has more than ", kMostImages,
            " mirror images within reach of a window; bound fewer columns or use a smaller bandwidth");
    // Far from all rows, even the second image can be as near to one as the point itself.
    const Index depth = static_cast<Index>(spans) + n_sides - 1;
    mirrors_.push_back({j, window.slope(j, j), depth});
    n_images_ *= static_cast<double>(1 + n_sides * depth);
  }
}

/// Visits the images that mirror the row along at least one of the axes from `axis` on.
void Reflection::visit_images(Index axis, double squared_gap, double* row,
                              FunctionRef<bool(double)> is_beyond, FunctionRef<void()> visit) const {
  if (axis == length(mirrors_)) return;
  if (length(mirrors_) - axis > 3) check_interrupt();
  visit_images(axis + 1, squared_gap, row, is_beyond, visit);
  const auto& [col, slope, depth] = mirrors_[axis];
  const Interval sides = intervals_[col];
  const double original = row[col];
  const double span = sides.high - sides.low;
  for (const auto& [side, outwards] : {std::pair{sides.low, -1.0}, std::pair{sides.high, 1.0}}) {
    const double inside = std::abs(side - original);
    for (Index k = 1; k <= depth && std::isfinite(side); ++k) {
      const double gap = k == 1       ? inside
                         : k % 2 == 0 ? static_cast<double>(k) * span - inside
                                      : static_cast<double>(k - 1) * span + inside;
      const double own_gap = (gap * slope) * (gap * slope);
      const double whole_gap = gaps_add_up_ ? squared_gap + own_gap : std::max(squared_gap, own_gap);
      if (is_beyond(whole_gap)) break;
      if (k % 16 == 0) check_interrupt();
      row[col] = side + outwards * gap;
      visit();
      visit_images(axis + 1, whole_gap, row, is_beyond, visit);
    }
  }
  row[col] = original;
}

void Reflection::fold(double* row) const {
  for (Index j = 0; j < length(intervals_); ++j) {
    const auto [low, high] = intervals_[j];
    if (intervals_[j].contains(row[j])) continue;
    const double period = 2 * (high - low);
    const bool is_below = row[j] < low;
    const double beyond = std::fmod(is_below ? low - row[j] : row[j] - high, period);
    const double inside = std::min(beyond, period - beyond);
    row[j] = std::clamp(is_below ? low + inside : high - inside, low, high);
  }
}

}  // namespace patrec
