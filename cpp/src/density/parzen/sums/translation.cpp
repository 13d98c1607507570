#include "density/parzen/sums/translation.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/linalg.hpp"
#include "runtime/constants.hpp"
#include "runtime/lazy.hpp"

namespace patrec {
namespace {

using kernels::kSeriesTerms;

constexpr Index kTaylorTerms = 36;

/// Row k is u^k less its Chebyshev terms of degree kSeriesTerms and more, which is nearly the best shorter
/// polynomial on [-1, 1].
Matrix economised_powers() {
  Matrix chebyshev(kTaylorTerms, kTaylorTerms);
  chebyshev(0, 0) = chebyshev(1, 1) = 1;
  for (Index k = 2; k < kTaylorTerms; ++k) {
    for (Index i = 0; i <= k; ++i)
      chebyshev(k, i) = (i > 0 ? 2 * chebyshev(k - 1, i - 1) : 0) - chebyshev(k - 2, i);
  }
  Matrix powers(kTaylorTerms, kSeriesTerms);
  for (Index k = 0; k < kSeriesTerms; ++k) powers(k, k) = 1;
  for (Index k = kSeriesTerms; k < kTaylorTerms; ++k) {
    for (Index lower = 0; lower < k; ++lower) {
      for (Index i = 0; i < kSeriesTerms; ++i)
        powers(k, i) -= chebyshev(k, lower) / chebyshev(k, k) * powers(lower, i);
    }
  }
  return powers;
}

/// The Taylor series of exp(-(distance + half (v - u))^2 / 2).
Matrix taylor_series(double distance, double half) {
  Vector derivatives(2 * kTaylorTerms);
  derivatives[0] = std::exp(-0.5 * distance * distance);
  for (Index m = 0; m + 1 < length(derivatives); ++m)
    derivatives[m + 1] =
        -distance * derivatives[m] - (m > 0 ? static_cast<double>(m) * derivatives[m - 1] : 0);
  Vector steps(kTaylorTerms, 1);
  for (Index k = 1; k < kTaylorTerms; ++k) steps[k] = steps[k - 1] * half / static_cast<double>(k);
  Matrix series(kTaylorTerms, kTaylorTerms);
  for (Index i = 0; i < kTaylorTerms; ++i) {
    for (Index j = 0; j < kTaylorTerms; ++j)
      series(i, j) = (i % 2 == 0 ? 1 : -1) * derivatives[i + j] * steps[i] * steps[j];
  }
  return series;
}

/// The error is nearly a multiple of the first Chebyshev polynomial that was dropped, so it peaks where that
/// does.
double greatest_miss(const Translation& translation, double distance, double half) {
  std::array<double, kSeriesTerms + 1> peaks{};
  for (Index i = 0; i < length(peaks); ++i) peaks[i] = std::cos(kPi * static_cast<double>(i) / kSeriesTerms);
  double miss = 0;
  for (const double u : peaks) {
    for (const double v : peaks) {
      const double value = kernels::series().evaluate(translation.coefficients.data(), kSeriesTerms,
                                                      {0, 0, 0, 0, 1, 0, 1}, u, v);
      const double gap = distance + half * (v - u);
      miss = std::max(miss, std::abs(value - std::exp(-0.5 * gap * gap)));
    }
  }
  return miss;
}

std::array<Translation, 2 * kBoxReach + 1> all_translations() {
  const Matrix powers = economised_powers();
  std::array<Translation, 2 * kBoxReach + 1> all{};
  for (Index steps = -kBoxReach; steps <= kBoxReach; ++steps) {
    Translation& own = all[steps + kBoxReach];
    const double distance = kBoxSide * static_cast<double>(steps);
    const Matrix series = linalg::multiply(
        powers, linalg::multiply(taylor_series(distance, kBoxSide / 2), powers), linalg::Transpose::first);
    std::copy(series.begin(), series.end(), own.coefficients.begin());
    const double gap = std::max(std::abs(distance) - kBoxSide, 0.0);
    own.peak = std::exp(-0.5 * gap * gap);
    own.error = 2 * greatest_miss(own, distance, kBoxSide / 2);
    for (const double coefficient : series) own.error += 8 * kEpsilon * std::abs(coefficient);
  }
  return all;
}

}  // namespace

const Translation& translation_by(Index steps) {
  static const Lazy<std::array<Translation, 2 * kBoxReach + 1>> table;
  return table.get(all_translations)[steps + kBoxReach];
}

}  // namespace patrec
