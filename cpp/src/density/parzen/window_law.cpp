#include <algorithm>
#include <cmath>

#include "density/parzen/sums/window_sums.hpp"
#include "model/column_law.hpp"

namespace patrec {
namespace {

/// The law of windows over one column, folded at the bounds.
class WindowLaw final : public ColumnLaw {
 public:
  WindowLaw(const WindowSums& sums, Interval bounds)
      : line_(sums.line()), bounds_(bounds), rows_(sums.data().size()) {
    body_ = {std::max(sums.data().rows[0] - line_.reach(), bounds.low),
             std::min(sums.data().rows[rows_ - 1] + line_.reach(), bounds.high)};
    support_ = sums.window.shape().has_edge() ? body_ : bounds;
  }

  /// The unbounded law's mass on all the mirror images of the interval from the lower bound to the value.
  double mass_below(double value) const override {
    const double low = bounds_.low;
    const double high = bounds_.high;
    if (std::isinf(low))
      return line_.mass_below(value) + (std::isinf(high) ? 0 : 1 - line_.mass_below(high + (high - value)));
    const auto image = [&](double shift) {
      return line_.mass_below(value + shift) - line_.mass_below(low - (value - low) + shift);
    };
    const double period = 2 * (high - low);
    const auto turns = static_cast<Index>(std::isinf(period) ? 0 : std::ceil(line_.reach() / period) + 1);
    double mass = image(0);
    for (Index turn = 1; turn <= turns; ++turn) {
      if (turn % 64 == 0) check_interrupt();
      mass += image(period * static_cast<double>(turn)) + image(-period * static_cast<double>(turn));
    }
    return mass;
  }
  Interval support() const override { return support_; }
  Interval body() const override { return body_; }
  double cost() const override { return 1000 + static_cast<double>(rows_); }

 private:
  const SortedLine& line_;
  Interval bounds_;
  Index rows_;
  Interval body_;
  Interval support_;
};

}  // namespace

std::shared_ptr<const ColumnLaw> KernelDensity::column_law() const {
  if (sums().window.ignores(0)) return std::make_shared<BellMixture>(std::vector<Bell>{{1, rows()[0], 0}});
  return std::make_shared<WindowLaw>(sums(), column_intervals(options_.bounds, 1)[0]);
}

}  // namespace patrec
