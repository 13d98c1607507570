#pragma once

#include "kernels/tree.hpp"
#include "neighbors/panels.hpp"

namespace patrec {

/// Searches number rows in 32 bits.
void require_indexable(Index rows);

/// A balanced KD-tree that owns its points. It is the same on any number of threads.
class KdTree {
 public:
  /// Takes at least one finite point. Leaves hold from about half of `leaf_rows` to `leaf_rows`
  /// points, which counts as at least two panels. A tree of one leaf keeps the points in order.
  /// Rows are numbered from `first_row`.
  KdTree(Panels<double> points, Index leaf_rows, Index first_row = 0);

  /// The arrays, for traversal. Valid while the tree lives.
  kernels::TreeView view() const;
  /// In leaf order.
  const Panels<double>& points() const { return points_; }
  /// The greatest distance, along one column, from `centre` (or from 0, if it is null) to a point.
  double reach(const double* centre) const;

 private:
  void lay_out_nodes(Index first_row);
  void build_subtree(Index node, std::uint64_t* marks);
  void split(Index node, std::uint64_t* marks);
  void enclose_leaf(Index node);
  void enclose_children(Index node);
  double* box(Index node) { return boxes_.data() + kernels::box_offset(node, points_.cols()); }

  Panels<double> points_;
  Index first_leaf_ = 1;
  Buffer<std::int32_t> rows_;
  std::vector<std::int32_t> begin_;
  std::vector<std::int32_t> end_;
  std::vector<std::int32_t> lowest_row_;
  Buffer<double> boxes_;
};

}  // namespace patrec
