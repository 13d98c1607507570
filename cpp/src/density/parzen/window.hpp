#pragma once

#include "density/parzen/distinct_rows.hpp"
#include "density/parzen/sphere.hpp"
#include "density/parzen/window_shape.hpp"

namespace patrec {

/// A shape with a bandwidth: the coordinates in which the window is round, and its radius there.
class Window {
 public:
  /// The bandwidth is not a rule; a width of 0 makes its column ignored. Throws if it does not
  /// suit the columns of `centre`, a point among the rows.
  Window(const KernelDensityOptions& options, const Bandwidth& bandwidth, Vector centre);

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
  /// Whether that rounds, by an amount that grows with the distance from the centre.
  bool transform_rounds() const { return transform_rounds_; }
  /// In flat space, how many radii a coordinate moves with a column. It is 0 for a later column.
  double slope(Index coordinate, Index col) const {
    const double entry =
        inverse_factor_.empty() ? (coordinate == col ? 1 : 0) : inverse_factor_(coordinate, col);
    return entry * scales_[col] / radius_;
  }
  /// In flat space and the window's coordinates, from the difference of two rows. `scratch` holds a row.
  double squared_distance(const double* first, const double* second, double* scratch) const;
  /// Moves a row by a draw from the window, stretched by `factor`. `scratch` holds a row.
  void displace(double* row, double factor, Random& random, double* scratch) const;

 private:
  /// The linear part of `transform`.
  void scale(double* difference) const;
  void use_angle(double angle);
  double use_width(double width);
  double use_widths(const Vector& widths);
  double use_covariance(const Matrix& covariance);

  WindowShape shape_;
  double radius_;
  double log_volume_ = 0;
  bool transform_rounds_;
  Vector centre_;
  Vector scales_;
  /// The Cholesky factor of a matrix bandwidth, and its inverse.
  Matrix factor_;
  Matrix inverse_factor_;
};

/// How many of the widths are positive.
Index count_positive(const Vector& widths);
/// The widths of a Vector, or the roots of a Matrix's diagonal.
Vector column_widths(const Bandwidth& bandwidth);
/// The largest of the local factors, or 1 if there are none.
double widest_factor(const Vector& local_factors);
/// log(exp(a) + exp(b))
double log_of_sum(double a, double b);

}  // namespace patrec
