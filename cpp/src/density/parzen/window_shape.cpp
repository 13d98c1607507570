#include "density/parzen/window_shape.hpp"

#include <algorithm>

#include "model/column_law.hpp"
#include "neighbors/metric_space.hpp"
#include "runtime/constants.hpp"
#include "runtime/variates.hpp"

namespace patrec {
namespace {

/// The integral of cos(pi r / 2) r^(order - 1) over [0, 1], as a series about r = 1, where nothing
/// cancels however high the order.
double cosine_moment(double order) {
  double term = 0.5 * kPi / (order * (order + 1));
  double total = 0;
  for (int k = 1; k <= 12; ++k) {
    total += term;
    term *= -0.25 * kPi * kPi / ((order + 2 * k) * (order + 2 * k + 1));
  }
  return total;
}

double order_of(WindowMetric metric) {
  if (metric == WindowMetric::chebyshev) return kInfinity;
  return metric == WindowMetric::euclidean ? 2 : 1;
}

/// The mean square of one coordinate of a direction, which has length 1 in the metric.
double direction_variance(WindowMetric metric, double d) {
  switch (metric) {
    case WindowMetric::euclidean: return 1 / d;
    case WindowMetric::manhattan: return 2 / (d * (d + 1));
    default: return (d + 2) / (3 * d);
  }
}

/// Draws from a density that depends on the metric's length alone, and returns that length.
double draw_direction(WindowMetric metric, Random& random, Span<double> out) {
  double total = 0;
  for (double& value : out) {
    if (metric == WindowMetric::euclidean) {
      value = random.normal();
      total += value * value;
    } else if (metric == WindowMetric::manhattan) {
      const double size = -std::log1p(-random.uniform());
      value = random.below(2) == 0 ? size : -size;
      total += size;
    } else {
      value = 2 * random.uniform() - 1;
      total = std::max(total, std::abs(value));
    }
  }
  return metric == WindowMetric::euclidean ? std::sqrt(total) : total;
}

double draw_beta(Random& random, double first_shape, double second_shape) {
  const double first = random.gamma(first_shape);
  return first / (first + random.gamma(second_shape));
}

}  // namespace

WindowShape::WindowShape(WindowKernel kernel, WindowMetric metric, Index dimensions)
    : kernel_(kernel),
      metric_(kernel == WindowKernel::hypercube ? WindowMetric::chebyshev : metric),
      dimensions_(dimensions) {}

double WindowShape::height(double distance) const {
  switch (kernel_) {
    case WindowKernel::epanechnikov: return 1 - distance * distance;
    case WindowKernel::linear: return 1 - distance;
    case WindowKernel::cosine: return std::cos(0.5 * kPi * distance);
    default: return std::exp(log_scale(distance * distance, 1));
  }
}

double WindowShape::tail(double distance) const {
  const double rest = std::max(1 - distance, 0.0);
  switch (kernel_) {
    case WindowKernel::gaussian: return normal_tail(distance);
    case WindowKernel::exponential: return 0.5 * std::exp(-distance);
    case WindowKernel::epanechnikov: return 0.25 * rest * rest * (3 - rest);
    case WindowKernel::linear: return 0.5 * rest * rest;
    case WindowKernel::cosine: return std::pow(std::sin(0.25 * kPi * rest), 2);
    default: return 0.5 * rest;
  }
}

double WindowShape::reach() const {
  const auto d = static_cast<double>(dimensions_);
  if (has_edge()) return 1;
  return kernel_ == WindowKernel::gaussian ? 8 + std::sqrt(d) : 38 + 2 * d;
}

/// The log of the integral of kernel(r) r^(order - 1) over r >= 0.
double WindowShape::log_radial_moment(double order) const {
  switch (kernel_) {
    case WindowKernel::gaussian: return (0.5 * order - 1) * std::log(2.0) + log_gamma(0.5 * order);
    case WindowKernel::exponential: return log_gamma(order);
    case WindowKernel::epanechnikov: return std::log(2 / (order * (order + 2)));
    case WindowKernel::linear: return -std::log(order * (order + 1));
    case WindowKernel::cosine: return std::log(cosine_moment(order));
    default: return -std::log(order);
  }
}

double WindowShape::log_integral() const {
  if (dimensions_ == 0) return 0;
  const auto d = static_cast<double>(dimensions_);
  return log_ball_volume(order_of(metric_), dimensions_) + std::log(d) + log_radial_moment(d);
}

double WindowShape::deviation() const {
  const auto d = static_cast<double>(std::max<Index>(dimensions_, 1));
  return std::sqrt(std::exp(log_radial_moment(d + 2) - log_radial_moment(d)) *
                   direction_variance(metric_, d));
}

double WindowShape::draw_radius(Random& random) const {
  const auto d = static_cast<double>(dimensions_);
  switch (kernel_) {
    case WindowKernel::gaussian: return std::sqrt(2 * random.gamma(0.5 * d));
    case WindowKernel::exponential: return random.gamma(d);
    case WindowKernel::epanechnikov: return std::sqrt(draw_beta(random, 0.5 * d, 2));
    case WindowKernel::linear: return draw_beta(random, d, 2);
    case WindowKernel::cosine:
      // Rejection under the cosine's tangent at the edge accepts at least 2 / pi of the draws.
      while (true) {
        const double radius = draw_beta(random, d, 2);
        const double angle = 0.5 * kPi * (1 - radius);
        if (random.uniform() * angle <= std::sin(angle)) return radius;
      }
    default: return std::pow(random.uniform(), 1 / d);
  }
}

void WindowShape::draw(Random& random, double* out) const {
  if (dimensions_ == 0) return;
  const Span<double> point(out, dimensions_);
  const double size = draw_direction(metric_, random, point);
  const bool is_drawn = kernel_ == WindowKernel::gaussian && metric_ == WindowMetric::euclidean;
  if (is_drawn || size == 0) return;
  const double stretch = draw_radius(random) / size;
  for (double& value : point) value *= stretch;
}

}  // namespace patrec
