#include "decision/calibration/doubt.hpp"

#include <algorithm>
#include <cmath>
#include "runtime/order.hpp"

namespace patrec::calibration {

double least_doubt_of(const Vector& doubts, const std::vector<bool>& are_wrong, const Truths& truths) {
  const std::vector<Index> order = ascending_order(doubts);
  double least =
      1 - std::exp(*std::max_element(truths.log_frequencies.begin(), truths.log_frequencies.end()));
  double cases = 0;
  double errors = 0;
  for (Index i = 0; i < length(order); ++i) {
    cases += truths.weights[order[i]];
    errors += are_wrong[order[i]] ? truths.weights[order[i]] : 0;
    if (i + 1 < length(order) && doubts[order[i + 1]] <= doubts[order[i]] * (1 + 1e-9)) continue;
    // Jeffreys's rule, and half a standard error, since the least of many rates is too low.
    least = std::min(least, (errors + 0.5 + std::sqrt(errors) / 2) / (cases + 1));
  }
  return order.empty() ? 0 : std::max(least, 0.0);
}

void keep_doubt(const ClassTile& posteriors, const Vector& frequencies, const double* least_doubts) {
  constexpr double kShareOfRise = 0.95;
  const auto [values, stride, classes, rows] = posteriors;
  double top[kTileRows];
  double base[kTileRows];
  std::fill_n(top, rows, 0.0);
  std::fill_n(base, rows, 0.0);
  for (Index c = 0; c < classes; ++c) {
    for (Index r = 0; r < rows; ++r) {
      const double value = values[c * stride + r];
      const double frequency = frequencies[c];
      base[r] = value > top[r] ? frequency : base[r];
      top[r] = value > top[r] ? value : top[r];
    }
  }
  double shares[kTileRows];
  for (Index r = 0; r < rows; ++r) {
    const double rise = least_doubts[r] - (1 - top[r]);
    shares[r] = rise > 0 && top[r] > base[r] ? kShareOfRise * std::min(rise / (top[r] - base[r]), 1.0) : 0;
  }
  for (Index c = 0; c < classes; ++c) {
    const double frequency = frequencies[c];
    for (Index r = 0; r < rows; ++r)
      values[c * stride + r] += shares[r] * (frequency - values[c * stride + r]);
  }
}

}  // namespace patrec::calibration
