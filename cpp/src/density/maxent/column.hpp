#pragma once

#include "model/bounds.hpp"
#include "patrec/max_entropy.hpp"
#include "runtime/random.hpp"

namespace patrec::maxent {

/// What is asked of one column's density.
struct Constraints {
  const FeatureFunctions* features = nullptr;  ///< null for powers
  Index count = 0;
  Interval domain;
  Span<const double> support;  ///< ascending; unless it is empty, it replaces the domain

  bool contains(double value) const;
};

/// The fitted density of one column. Powers are taken of t = (x - origin) / scale, which keeps them
/// precise at any offset. The user's features see x itself: the origin is 0 and the scale 1.
struct ColumnDensity {
  double origin = 0;
  /// 0 for a column that is ignored; it then has the value `origin`.
  double scale = 1;
  /// The means of the features of t, and the terms of the log density of x, from the constant up.
  Vector means;
  Vector coefficients;
  /// In t: panels that hold all the mass, and on each of which the density is smooth.
  Vector edges;

  /// `what` names the column in errors.
  static ColumnDensity from_data(const Constraints& constraints, const DataView& column,
                                 const std::string& what);
  static ColumnDensity from_moments(const Constraints& constraints, const Vector& moments);
  static ColumnDensity ignored(const Constraints& constraints, double value);

  bool is_ignored() const { return scale == 0; }
  double entropy() const;
  /// Adds the log density of each value to `out`.
  void add_log_densities(const Constraints& constraints, Span<const double> values, double* out) const;
  Vector draw(const Constraints& constraints, Index n_samples, Random& random) const;

  State state() const;
  static ColumnDensity from_state(const Constraints& constraints, const State& state);
};

}  // namespace patrec::maxent
