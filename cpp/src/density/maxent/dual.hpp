#pragma once

#include "patrec/array.hpp"

namespace patrec::maxent {

/// Maximum entropy over weighted points. The multipliers m minimise the convex dual
/// log sum_i w_i exp(m . g_i), where g_i is the features at point i less their target means.
class Dual {
 public:
  /// `excess` holds g, a row for each feature. Points with an infinite feature get no mass.
  Dual(Matrix excess, Vector log_weights);

  /// Moves from the present multipliers towards these for as long as the dual falls.
  void approach(const Vector& multipliers);
  /// Newton's method from the present multipliers. False if the means cannot be matched.
  bool solve();
  void set_multipliers(Vector multipliers);

  const Vector& multipliers() const { return multipliers_; }
  /// The dual's value, which at the solution is the entropy.
  double value() const { return value_; }
  const Matrix& excess() const { return excess_; }
  const Vector& masses() const { return masses_; }
  /// For each feature, the size of a typical excess.
  const Vector& scales() const { return scales_; }
  /// The largest error of a mean, relative to its scale.
  double mismatch() const;

 private:
  Vector project(const Vector& direction) const;
  Vector newton_direction() const;
  double step_length(const Vector& direction, double longest) const;
  bool move(const Vector& direction, double longest);

  Matrix excess_;
  Vector log_weights_;
  Vector least_excess_;
  Vector multipliers_;
  Vector log_masses_;
  Vector masses_;
  Vector gradient_;
  Vector scales_;
  double value_ = 0;
};

}  // namespace patrec::maxent
