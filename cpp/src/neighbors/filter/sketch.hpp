#pragma once

#include <optional>

#include "neighbors/stored_rows.hpp"

namespace patrec {

/// Short stand-ins for wide points: the coordinates along a few principal axes, and then the length of
/// what those leave. Two sketches are no farther apart than their points.
///
/// The axes, at most 128, are orthonormal to 2^-40. That and rounding move the last coordinate by under
/// 2^-16 times the point's length, which `kernels::kPointError` covers.
class Sketch {
 public:
  /// Empty unless there are many rows and columns, and a trial shows that sketches rule most rows out.
  /// Sketches are of the points less `centre`, times `scale`.
  static std::optional<Sketch> of(Index rows, RowSource points, const Vector& centre, double scale);

  Index cols() const { return axes_.rows() + 1; }
  /// The sketches of some row-major points, which are overwritten.
  Matrix sketches_of(double* points, Index count) const;

 private:
  Sketch(Vector centre, double scale) : centre_(std::move(centre)), scale_(scale) {}

  void centre_rows(double* points, Index count) const;
  Matrix project(const double* centred, Index count) const;
  bool rules_most_out(const Matrix& sample, const Matrix& trials) const;

  Vector centre_;
  double scale_;
  Panels<double> axes_;
};

}  // namespace patrec
