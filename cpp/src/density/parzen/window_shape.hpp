#pragma once

#include <algorithm>
#include <cmath>

#include "kernels/parzen.hpp"
#include "patrec/parzen.hpp"
#include "runtime/random.hpp"

namespace patrec {

/// A kernel of a distance. Its value at the centre is 1, and unless a radius is given that is 1 too.
/// `dimensions` counts the columns that are not ignored. `log_integral`, `deviation` and `draw` are for
/// flat space; sphere.hpp serves the haversine metric.
class WindowShape {
 public:
  WindowShape(WindowKernel kernel, WindowMetric metric, Index dimensions);

  WindowMetric metric() const { return metric_; }
  Index dimensions() const { return dimensions_; }
  bool has_edge() const { return kernel_ != WindowKernel::gaussian && kernel_ != WindowKernel::exponential; }
  /// Whether it is a normal density. In one column, flat metrics are all the same.
  bool is_normal() const {
    return kernel_ == WindowKernel::gaussian && metric_ != WindowMetric::haversine &&
           (metric_ == WindowMetric::euclidean || dimensions_ == 1);
  }
  /// The radius of a window of bandwidth 1.
  double unit_radius() const { return kernel_ == WindowKernel::hypercube ? 0.5 : 1.0; }
  /// The kernel at a distance within its `reach()`.
  double height(double distance) const;
  /// How far along one column the kernel is more than rounding.
  double reach() const;
  double log_integral() const;
  /// The standard deviation of one coordinate under the normalised kernel.
  double deviation() const;
  /// The same for a window of bandwidth 1.
  double spread() const { return deviation() * unit_radius(); }
  /// In one dimension, the share of the window beyond a distance on one side.
  double tail(double distance) const;
  /// Writes `dimensions()` coordinates drawn from the normalised kernel.
  void draw(Random& random, double* out) const;

  /// The squared length in the metric of a vector with these entries. On the sphere it is that of a chord.
  template <class Entry>
  double squared_length(Index cols, const Entry& entry) const {
    double total = 0;
    if (metric_ == WindowMetric::euclidean || metric_ == WindowMetric::haversine) {
      for (Index j = 0; j < cols; ++j) total += entry(j) * entry(j);
      return total;
    }
    for (Index j = 0; j < cols; ++j) {
      const double size = std::abs(entry(j));
      total = metric_ == WindowMetric::manhattan ? total + size : std::max(total, size);
    }
    return total * total;
  }
  void squared_distances(const kernels::DistanceBlock& block) const {
    kernels::parzen().squared_distances[static_cast<int>(metric_)](block);
  }
  /// The weighted sum of the kernel, over exp(log_scale(terms.nearest, terms.radius)).
  double sum(const kernels::WindowTerms& terms, bool may_be_rough) const {
    const kernels::ParzenKernels& table = kernels::parzen();
    const int kernel = static_cast<int>(kernel_);
    return may_be_rough && !has_edge() ? table.rough_sum[kernel](terms) : table.sum[kernel](terms);
  }
  /// The log of a kernel without an edge, and 0 for the others, whose sums cannot underflow.
  double log_scale(double squared_distance, double radius) const {
    if (kernel_ == WindowKernel::gaussian) return -0.5 * squared_distance / (radius * radius);
    return has_edge() ? 0.0 : -std::sqrt(squared_distance) / radius;
  }
  /// The squared distance at which a kernel without an edge falls to exp(log_value).
  double squared_distance_at(double log_value, double radius) const {
    if (log_value >= 0) return 0;
    return (kernel_ == WindowKernel::gaussian ? -2 * log_value : log_value * log_value) * radius * radius;
  }

 private:
  double log_radial_moment(double order) const;
  double draw_radius(Random& random) const;

  WindowKernel kernel_;
  WindowMetric metric_;
  Index dimensions_;
};

}  // namespace patrec
