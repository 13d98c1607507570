#include "density/maxent/dual.hpp"

#include <cmath>
#include <numeric>

#include "runtime/constants.hpp"
#include "runtime/parallel.hpp"

namespace patrec::maxent {
namespace {

constexpr double kMatched = 1e-13;
/// Accepted once rounding keeps Newton's method from doing better.
constexpr double kMatchedEnough = 1e-7;
constexpr int kMostSteps = 1000;
constexpr int kMostIdleSteps = 3;
constexpr double kLongestStep = 64;
/// A feature that is this close to a combination of earlier ones takes no part in a step.
constexpr double kDependent = 1e-13;

double dot(const double* first, const double* second, Index size) {
  return std::inner_product(first, first + size, second, 0.0);
}

/// Many points lie so far out that they have no mass; exp is slow to say so.
double mass_at(double log_mass) { return log_mass < -700 ? 0.0 : std::exp(log_mass); }

}  // namespace

Dual::Dual(Matrix excess, Vector log_weights)
    : excess_(std::move(excess)),
      log_weights_(std::move(log_weights)),
      least_excess_(excess_.rows(), kInfinity) {
  for (Index k = 0; k < excess_.rows(); ++k) {
    for (Index i = 0; i < excess_.cols(); ++i) {
      double& value = excess_(k, i);
      if (!std::isfinite(value)) {
        value = 0;
        log_weights_[i] = -kInfinity;
      }
      if (value != 0) least_excess_[k] = std::min(least_excess_[k], std::abs(value));
    }
  }
  set_multipliers(Vector(excess_.rows()));
}

Vector Dual::project(const Vector& direction) const {
  Vector result(excess_.cols());
  for (Index k = 0; k < excess_.rows(); ++k) {
    for (Index i = 0; i < excess_.cols(); ++i) result[i] += direction[k] * excess_(k, i);
  }
  return result;
}

void Dual::set_multipliers(Vector multipliers) {
  const Index n = excess_.cols();
  multipliers_ = std::move(multipliers);
  log_masses_ = project(multipliers_);
  for (Index i = 0; i < n; ++i) log_masses_[i] += log_weights_[i];
  const double top = *std::max_element(log_masses_.begin(), log_masses_.end());
  masses_.resize(n);
  for (Index i = 0; i < n; ++i) masses_[i] = mass_at(log_masses_[i] - top);
  const double total = std::accumulate(masses_.begin(), masses_.end(), 0.0);
  value_ = top + std::log(total);
  for (Index i = 0; i < n; ++i) {
    masses_[i] /= total;
    log_masses_[i] -= value_;
  }
  gradient_.assign(excess_.rows(), 0.0);
  // With all the mass on one point of a finite set, the step to the next point is the scale.
  scales_ = least_excess_;
  for (Index k = 0; k < excess_.rows(); ++k) {
    gradient_[k] = dot(masses_.data(), excess_.row(k), n);
    for (Index i = 0; i < n; ++i) scales_[k] += masses_[i] * std::abs(excess_(k, i));
  }
}

double Dual::mismatch() const {
  if (!std::isfinite(value_)) return kInfinity;
  double worst = 0;
  for (Index k = 0; k < excess_.rows(); ++k) worst = std::max(worst, std::abs(gradient_[k]) / scales_[k]);
  return worst;
}

/// The Hessian is the features' covariance. It is factored as R'R by Gram-Schmidt on the features
/// themselves, since forming it would square a condition number that powers of x make large.
Vector Dual::newton_direction() const {
  const Index m = excess_.rows();
  const Index n = excess_.cols();
  Matrix basis(m, n);
  Matrix r(m, m);
  Vector direction(m);
  for (Index k = 0; k < m; ++k) {
    double* column = basis.row(k);
    for (Index i = 0; i < n; ++i) column[i] = std::sqrt(masses_[i]) * (excess_(k, i) - gradient_[k]);
    const double full_size = std::sqrt(dot(column, column, n));
    double remainder = -gradient_[k];
    for (Index j = 0; j < k; ++j) {
      if (r(j, j) == 0) continue;
      r(j, k) = dot(basis.row(j), column, n);
      for (Index i = 0; i < n; ++i) column[i] -= r(j, k) * basis(j, i);
      remainder -= r(j, k) * direction[j];
    }
    const double size = std::sqrt(dot(column, column, n));
    if (!(size > kDependent * full_size)) continue;
    r(k, k) = size;
    for (Index i = 0; i < n; ++i) column[i] /= size;
    direction[k] = remainder / size;
  }
  for (Index k = m - 1; k >= 0; --k) {
    if (r(k, k) == 0) continue;
    direction[k] = (direction[k] - dot(r.row(k) + k + 1, direction.data() + k + 1, m - k - 1)) / r(k, k);
  }
  return direction;
}

/// A search on the slope, not backtracking. A massless point far out acts as a wall that the Hessian
/// cannot see; a step that ends on the wall gives the point mass, and the next one slides along it.
double Dual::step_length(const Vector& direction, double longest) const {
  const Vector rates = project(direction);
  const auto slope = [&](double step) {
    double top = -kInfinity;
    for (Index i = 0; i < length(rates); ++i) top = std::max(top, log_masses_[i] + step * rates[i]);
    double total = 0;
    double moment = 0;
    for (Index i = 0; i < length(rates); ++i) {
      const double mass = mass_at(log_masses_[i] + step * rates[i] - top);
      total += mass;
      moment += mass * rates[i];
    }
    return moment / total;
  };
  const double flat = -0.2 * dot(gradient_.data(), direction.data(), length(direction));
  if (!(flat > 0)) return 0;
  double low = 0;
  double high = kInfinity;
  double step = 1;
  for (int trial = 0; trial < 200 && low < step && step < high; ++trial) {
    const double here = slope(step);
    if (std::abs(here) <= flat || (here < 0 && step >= longest)) return step;
    (here < 0 ? low : high) = step;
    step = high == kInfinity ? 2 * step : low == 0 ? high / 16 : 0.5 * (low + high);
  }
  return low;
}

bool Dual::move(const Vector& direction, double longest) {
  const double step = step_length(direction, longest);
  Vector moved = multipliers_;
  for (Index k = 0; k < length(moved); ++k) moved[k] += step * direction[k];
  if (step == 0 || moved == multipliers_) return false;
  set_multipliers(std::move(moved));
  return true;
}

void Dual::approach(const Vector& multipliers) {
  Vector direction = multipliers;
  for (Index k = 0; k < length(direction); ++k) direction[k] -= multipliers_[k];
  move(direction, 1);
}

bool Dual::solve() {
  // The entropy of any distribution on the points is at least the log of the least weight.
  double least_value = kInfinity;
  for (const double log_weight : log_weights_) {
    if (log_weight > -kInfinity) least_value = std::min(least_value, log_weight);
  }
  double best = mismatch();
  int idle_steps = 0;
  for (int step = 0; step < kMostSteps && best > kMatched && value_ > least_value - 1; ++step) {
    check_interrupt();
    if (!move(newton_direction(), kLongestStep)) break;
    const double now = mismatch();
    idle_steps = now < 0.9 * best ? 0 : idle_steps + 1;
    best = std::min(best, now);
    if (now <= kMatchedEnough && idle_steps >= kMostIdleSteps) break;
  }
  return mismatch() <= kMatchedEnough;
}

}  // namespace patrec::maxent
