#pragma once

#include "density/parzen/window.hpp"
#include "neighbors/kd_tree.hpp"
#include "runtime/constants.hpp"

namespace patrec {

/// The sum of the windows at one point, as far as it has been added up.
struct WindowSum {
  double* row = nullptr;
  double* point = nullptr;  ///< room for the row in the window's coordinates
  Index left_out = -1;      ///< a row of the data that does not count

  /// The sum is `total` times the shape's scale at the squared distance `nearest`.
  double total = 0;
  double nearest = kInfinity;
  /// Rows at a greater squared distance may be dropped.
  double cutoff = 0;
  /// The cutoff is worth tightening once the total passes this.
  double next_tightening = 0;
  /// A leaf that is already in the sum, or 0.
  Index home = 0;
  /// Whether the point lies so far from the centre that its coordinates have lost digits.
  bool is_remote = false;
};

/// Weighted windows in a KD-tree. A row is dropped from a sum only if all rows together, were they
/// as far away, would stay within the tolerance of the part already added. Nothing is ever
/// subtracted, so the bound holds however far out in the tails the point lies.
class WindowTree {
 public:
  static constexpr Index kLeafRows = 256;
  /// Points whose distances to a leaf are taken together.
  static constexpr Index kGroup = 8;
  static Index scratch_size(Index cols) { return kGroup * kLeafRows + cols; }

  /// A sum that is extended by up to `n_images` further points stays within `atol + rtol * density` in all.
  struct Tolerance {
    double rtol;
    double atol;
    double n_images;
  };

  /// `local_factors` may be empty, and `leaf_rows` is at most kLeafRows. The window and the data outlive the
  /// tree.
  WindowTree(const Window& window, const DistinctRows& data, double total_weight, const Vector& local_factors,
             Tolerance tolerance, Index leaf_rows);

  /// Makes at most kTileRows sums. They share a walk, but none depends on the others.
  void add_up(Span<WindowSum> sums, double* scratch) const;
  /// Adds the windows at the sum's row, which has been moved, to the sum.
  void extend(WindowSum& sum, double* scratch) const;
  /// Whether no row can matter to the sum from this squared distance on.
  bool is_beyond(const WindowSum& sum, double squared_distance) const {
    return is_beyond(sum, squared_distance, 1);
  }
  /// The log of the weighted mean of the kernels.
  double log_sum(const WindowSum& sum) const;

 private:
  bool is_beyond(const WindowSum& sum, double squared_distance, Index node) const {
    return (least_shrink_.empty() ? squared_distance : squared_distance * least_shrink_[node]) > sum.cutoff;
  }
  void place(WindowSum& sum) const;
  void remeasure(const WindowSum& sum, double* squared_distances, Index begin, Index end,
                 double* scratch) const;
  void adapt(const Vector& local_factors);
  // In a Euclidean plane the walk takes longer than the sums, unless it is compiled for that.
  template <bool kIsPlane>
  double squared_gap(const double* point, Index node) const;
  template <bool kIsPlane>
  void find_homes(Span<WindowSum> sums) const;
  template <bool kIsPlane>
  Index select_near(Index node, Span<WindowSum* const> sums, WindowSum** near) const;
  void walk(Index node, Span<WindowSum* const> sums, double* scratch) const;
  void add_leaf(Index leaf, Span<WindowSum* const> sums, double* scratch) const;
  void add_terms(WindowSum& sum, double* squared_distances, Index begin, Index end) const;
  void tighten(WindowSum& sum) const;

  const Window& window_;
  const Matrix& rows_;
  WindowShape shape_;
  double radius_;
  KdTree tree_;
  kernels::TreeView nodes_;
  Buffer<std::int32_t> positions_;
  /// By position: the row's share of the weight, over the relative volume of its window.
  Vector heights_;
  /// For adaptive windows: what squared distances are multiplied by at each position, and the least
  /// of that in each node.
  Vector shrink_;
  Vector least_shrink_;
  /// What may be dropped, over the total height: as a share of the sum, and absolutely.
  double log_relative_slack_;
  double log_absolute_slack_;
  bool is_plane_;
  bool may_be_rough_;
  bool has_remote_rows_;
};

}  // namespace patrec
