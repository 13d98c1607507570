#include "model/column_law.hpp"

#include <algorithm>
#include <cmath>
#include <memory>

#include "patrec/density.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"
#include "runtime/variates.hpp"

namespace patrec {
namespace {

/// The continued fraction of the incomplete beta function, by Lentz's method.
double beta_fraction(double a, double b, double x) {
  constexpr int kMostTerms = 100'000;
  double fraction = 1;
  double upper = 1;
  double lower = 0;
  for (int term = 1; term < kMostTerms; ++term) {
    const double m = std::floor(term / 2.0);
    const double numerator = (term % 2 == 0 ? m * (b - m) : -(a + m) * (a + b + m)) * x;
    const double coefficient = numerator / ((a + term - 1) * (a + term));
    lower = 1 / (1 + coefficient * lower);
    upper = 1 + coefficient / upper;
    fraction *= upper * lower;
    if (term % 2 == 1 && !(std::abs(upper * lower - 1) > kEpsilon)) break;
  }
  return 1 / fraction;
}

/// The probability that Student's variable exceeds t >= 0.
double student_tail(double t, double freedom) {
  const double a = freedom / 2;
  const double ratio = t * t / freedom;
  const double near = 1 / (1 + ratio);
  const double far = 1 / (1 + 1 / ratio);
  const double front = std::exp(log_gamma_ratio(a, 0.5) - a * std::log1p(ratio)) * std::sqrt(far / kPi);
  return far > 1.5 / (a + 2.5) ? front * beta_fraction(a, 0.5, near) / freedom
                               : 0.5 - front * beta_fraction(0.5, a, far);
}

double log_odds(double probability) { return std::log(probability / (1 - probability)); }

std::shared_ptr<const ColumnLaw> law_of(const Density& density, const char* method) {
  require(density.n_features() == 1, method, " needs a density over one column, but this one has ",
          density.n_features(), "; take its marginal, or condition on the others");
  std::shared_ptr<const ColumnLaw> law = density.column_law();
  require(law != nullptr, "a ", density.kind(), " has no ", method);
  return law;
}

Vector each_value(const Vector& values, double cost, FunctionRef<double(double)> function) {
  Vector results(values.size());
  const auto block = static_cast<Index>(std::clamp(1e6 / cost, 1.0, 256.0));
  parallel_blocks(length(values), block, cost, [&](Index begin, Index count, int) {
    for (Index i = begin; i < begin + count; ++i) results[i] = function(values[i]);
  });
  return results;
}

}  // namespace

double normal_tail(double z) { return 0.5 * std::erfc(z * std::sqrt(0.5)); }

double ColumnLaw::cdf(double value) const {
  if (std::isnan(value)) return value;
  const Interval ends = support();
  if (value >= ends.high || value <= ends.low) return value >= ends.high ? 1 : 0;
  return std::clamp(mass_below(value), 0.0, 1.0);
}

double ColumnLaw::quantile(double probability) const {
  const Interval ends = support();
  if (probability == 0 || probability == 1 || ends.low == ends.high)
    return probability == 0 ? ends.low : ends.high;
  // In log odds the tails are nearly straight, which suits the secant.
  const auto excess = [&](double value) { return log_odds(cdf(value)) - log_odds(probability); };
  auto [low, high] = body();
  double step = std::max(high - low, kEpsilon * std::abs(high));
  double below = excess(low);
  double above = excess(high);
  while (step > 0 && (below > 0 || above < 0)) {
    if (below > 0) below = excess(low = std::max(low - step, ends.low));
    if (above < 0) above = excess(high = std::min(high + step, ends.high));
    step *= 2;
  }
  if (std::isinf(low) || std::isinf(high)) return std::isinf(low) ? low : high;
  // False position with the Illinois rule. Every fourth step halves the bracket, whatever the shape.
  int last_side = 0;
  for (int turn = 1;; ++turn) {
    double value = low + (high - low) * (below / (below - above));
    if (turn % 4 == 0 || !(low < value && value < high)) value = low / 2 + high / 2;
    if (!(low < value && value < high)) return high;
    const double own = excess(value);
    if (std::abs(own) < 1e-13) return value;
    const int side = own < 0 ? -1 : 1;
    (side < 0 ? low : high) = value;
    (side < 0 ? below : above) = own;
    if (side == last_side) (side < 0 ? above : below) /= 2;
    last_side = side;
  }
}

double BellMixture::mass_below(double value) const {
  double mass = 0;
  for (const Bell& bell : bells_) {
    const double z = bell.scale > 0 ? std::abs(value - bell.centre) / bell.scale : kInfinity;
    const double tail = std::isinf(bell.freedom) ? normal_tail(z) : student_tail(z, bell.freedom);
    mass += bell.weight * (value < bell.centre ? tail : 1 - tail);
  }
  return mass;
}

Interval BellMixture::support() const {
  const bool is_spread =
      std::any_of(bells_.begin(), bells_.end(), [](const Bell& bell) { return bell.scale > 0; });
  return is_spread ? Interval{} : body();
}

Interval BellMixture::body() const {
  Interval ends{kInfinity, -kInfinity};
  for (const Bell& bell : bells_) {
    ends.low = std::min(ends.low, bell.centre - 3 * bell.scale);
    ends.high = std::max(ends.high, bell.centre + 3 * bell.scale);
  }
  return ends;
}

std::shared_ptr<const ColumnLaw> Density::column_law() const {
  const std::optional<NormalLaw> normal = normal_law();
  if (!normal) return nullptr;
  return std::make_shared<BellMixture>(
      std::vector<Bell>{{1, normal->mean[0], std::sqrt(normal->covariance[0])}});
}

Vector Density::cdf(const Vector& values) const {
  require_fitted();
  const auto law = law_of(*this, "cdf");
  return each_value(values, law->cost(), [&](double value) { return law->cdf(value); });
}

Vector Density::quantile(const Vector& probabilities) const {
  require_fitted();
  const auto law = law_of(*this, "quantile");
  for (const double probability : probabilities) {
    if (!(probability >= 0 && probability <= 1)) fail("q must be from 0 to 1; got ", probability);
  }
  return each_value(probabilities, 20 * law->cost(), [&](double q) { return law->quantile(q); });
}

}  // namespace patrec
