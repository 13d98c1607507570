#pragma once

#include <array>
#include <optional>

#include "density/parzen/window.hpp"
#include "kernels/series.hpp"
#include "runtime/lazy.hpp"

namespace patrec {

/// Sums over the sorted rows of one column, taken outwards from a point. Under a Gaussian window of fixed
/// width, a segment of rows that is narrow for its distance is summed from its moments. That error is a share
/// of the segment's own part, so it holds however far out the point lies.
class SortedLine {
 public:
  /// `local_factors` may be empty. The arguments outlive this.
  SortedLine(const Window& window, const DistinctRows& data, double total_weight,
             const Vector& local_factors);

  /// For a Gaussian window of fixed width: the log of the weighted mean of the kernels, in which the row
  /// `left_out`, unless it is -1, counts as 0.
  double log_sum(double point, Index left_out) const;
  /// The share of the windows that lies below a point.
  double mass_below(double point) const;
  /// How far from its row a window is more than rounding.
  double reach() const { return shape_.reach() * widest_ / scale_; }

 private:
  using Moments = std::array<double, kernels::kMostPowers>;
  /// The rows from `begin` to `end`, all above the point or all below it.
  struct Side {
    double point;
    Index begin;
    Index end;
    bool is_above;
    /// Kernels are summed over their value at this distance. Without one, tails are summed.
    std::optional<double> unit_distance = {};
    double farthest = 0;
  };

  Index rows_up_to(double point) const;
  double distance(double point, Index row) const { return std::abs(values_[row] - point) * scale_; }
  double factor(Index row) const { return local_factors_.empty() ? 1.0 : local_factors_[row]; }
  double add_side(Side side) const;
  double add_segment(const Side& side, Index node, Index begin, Index end) const;
  std::optional<double> add_by_series(const Side& side, Index node, Index begin, Index end) const;

  WindowShape shape_;
  double scale_;
  const Vector& values_;
  const Vector& weights_;
  double total_weight_;
  const Vector& local_factors_;
  double widest_;
  /// By node of the tree that halves the rows; empty if the window has no series.
  std::vector<Lazy<Moments>> moments_;
  Lazy<Vector> shares_before_;
};

}  // namespace patrec
