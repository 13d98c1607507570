#pragma once

#include <algorithm>
#include <cmath>

#include "kernels/neighbors.hpp"
#include "model/sparse_rows.hpp"
#include "neighbors/column_map.hpp"

namespace patrec {

/// The log volume of the ball of radius 1 under the norm of order p.
double log_ball_volume(double p, Index dimensions);
/// Writes one sparse row as `rows.cols` values.
void write_dense(const SparseRows& rows, Index row, double* out);

/// The power of two that brings `size` just under 1, as far as doubles allow.
inline double unit_scale(double size) {
  return size > 0 ? std::ldexp(1.0, std::min(-std::ilogb(size) - 1, 1000)) : 1;
}

/// Turns any metric into a norm on points. Most rows are their own points; those of the angular metrics
/// and the haversine become unit vectors, and a `ColumnMap` whitens or scales others.
///
/// What an index stores of a row is its point before `scale()`. Angular metrics on float32 rows store the row
/// itself, which takes half the room.
class MetricSpace {
 public:
  enum class Role : std::uint8_t { indexed, query };

  MetricSpace(const SearchOptions& options, const DataView& training_rows);
  MetricSpace(const SearchOptions& options, Index n_features, const State& state);
  void write_to(State& state) const;

  Index n_features() const { return n_features_; }
  /// The columns of a point.
  Index cols() const {
    if (metric_ == Metric::haversine) return 3;
    return is_angular() ? n_features_ + kZeroRowAxes : n_features_;
  }
  kernels::Norm norm() const { return norm_; }
  /// Whether a point holds its keys to the training rows.
  bool is_precomputed() const { return metric_ == Metric::precomputed; }
  /// Whether a point is its row, apart from `scale()`.
  bool keeps_rows() const { return !map_ && !is_angular() && !is_boolean() && metric_ != Metric::haversine; }
  /// The log volume of the ball of radius 1, for a Minkowski metric with or without a map.
  double log_unit_volume() const;
  /// The distance that a step of 1 along a column covers.
  double column_scale(Index col) const { return map_ ? map_->column_scale(col) : 1; }

  bool stores_rows() const { return stores_rows_; }
  /// The columns that are stored. In memory that is handed about, rows still lie `cols()` apart.
  Index stored_cols() const { return stores_rows_ ? n_features_ : cols(); }
  /// Writes what is stored of some rows, row-major. Throws at NaN and infinity.
  void read(const DataView& rows, Role role, double* stored) const;
  SparseRows read_sparse(const DataView& rows, Role role) const;
  /// Turns that into points, in place.
  void complete(Role role, double* stored, Index count) const;
  /// Does both.
  void embed(const DataView& rows, Role role, double* points) const;
  /// Gives an indexed point the role of a query.
  void make_query(double* point) const {
    if (is_angular()) std::swap(point[n_features_], point[n_features_ + 1]);
  }
  /// Points are multiplied by this power of two, which is exact, where keys would leave the range of doubles.
  double scale() const { return scale_; }
  /// The scale for stored values whose largest has this size.
  double scale_for(double largest) const;
  void set_scale(double scale) { scale_ = scale; }
  /// Throws if the scale that the largest of some stored rows needs makes the keys between others underflow.
  void require_resolution(Index rows, Panels<double>::RowSource stored,
                          FunctionRef<Index(Index)> row_number) const;

  double distance(double key) const;
  /// No greater key has a distance of at most `radius`.
  double key_limit(double radius) const;

 private:
  /// A zero row has no direction. It gets an axis of its own, one for each role.
  static constexpr Index kZeroRowAxes = 2;

  MetricSpace(const SearchOptions& options, Index n_features);
  bool is_angular() const { return metric_ == Metric::cosine || metric_ == Metric::correlation; }
  bool is_boolean() const { return metric_ == Metric::jaccard || metric_ == Metric::dice; }
  /// Whether distances are ratios, which `scale()` does not change.
  bool is_relative() const { return metric_ == Metric::canberra || metric_ == Metric::bray_curtis; }
  Index zero_row_axis(Role role) const { return n_features_ + (role == Role::query ? 1 : 0); }
  void normalise(Index count, Role role, double* points) const;
  double whole_root(double key) const;

  Index n_features_;
  Metric metric_;
  kernels::Norm norm_;
  bool stores_rows_ = false;
  double scale_ = 1;
  std::optional<ColumnMap> map_;
};

}  // namespace patrec
