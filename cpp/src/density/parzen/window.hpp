#pragma once

#include "density/parzen/distinct_rows.hpp"
#include "density/parzen/sphere.hpp"
#include "density/parzen/window_shape.hpp"

namespace patrec {

/// A shape with a bandwidth: the coordinates in which the window is round, and its radius there.
class Window {
 public:
  /// The bandwidth is not a rule; a width of 0 makes its column ignored. Throws if it does not
  /// suit the columns of `data`.
  Window(const KernelDensityOptions& options, const Bandwidth& bandwidth, const DistinctRows& data);

  const WindowShape& shape() const { return shape_; }
  double radius() const { return radius_; }
  /// The log of the kernel's integral, in the units of the data.
  double log_volume() const { return log_volume_; }
  bool is_on_sphere() const { return shape_.metric() == WindowMetric::haversine; }
  /// How many coordinates the window has; no fewer than the data has columns.
  Index cols() const { return is_on_sphere() ? sphere::kVectorCols : length(scales_); }
  bool ignores(Index col) const { return scales_[col] == 0; }

  /// Rewrites a row in the window's `cols()` coordinates.
  void transform(double* row) const;
  /// The same for one column, unless the bandwidth is a matrix.
  double transform(Index col, double value) const {
    return ignores(col) ? 0.0 : (value - centre_[col]) * scales_[col];
  }
  /// Moves a row by a draw from the window, stretched by `factor`. `scratch` holds a row.
  void displace(double* row, double factor, Random& random, double* scratch) const;

 private:
  void use_angle(double angle);
  double use_width(double width);
  double use_widths(const Vector& widths);
  double use_covariance(const Matrix& covariance);

  WindowShape shape_;
  double radius_;
  double log_volume_ = 0;
  Vector centre_;
  Vector scales_;
  /// The Cholesky factor of a matrix bandwidth, and its inverse.
  Matrix factor_;
  Matrix inverse_factor_;
};

/// How many of the widths are positive.
Index count_positive(const Vector& widths);

}  // namespace patrec
