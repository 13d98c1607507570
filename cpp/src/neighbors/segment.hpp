#pragma once

#include "neighbors/filter/byte_filter.hpp"
#include "neighbors/kd_tree.hpp"
#include "neighbors/sparse_points.hpp"
#include "runtime/lazy.hpp"

namespace patrec {

/// Consecutive rows of an index, in the one arrangement that searches them best: a tree, panels for a plain
/// scan, rows behind a filter, or sparse rows. It never changes, and every call needs the space that it was
/// made in.
class Segment {
 public:
  /// Takes at least one stored row. `typical_k` guides the choice of algorithm.
  Segment(const MetricSpace& space, SearchAlgorithm algorithm, Index typical_k, Index first, Index size,
          RowSource stored);
  Segment(const MetricSpace& space, Index first, SparseRows stored);

  Index first() const { return first_; }
  Index size() const { return size_; }
  /// The greatest size of a stored value.
  double largest() const { return largest_; }
  /// Rough arithmetic operations.
  double query_cost() const { return query_cost_; }
  /// Null unless searches walk it.
  const KdTree* tree() const { return uses_tree_ ? &*tree_ : nullptr; }
  bool has_filter() const { return filter_.has_value(); }

  /// What is stored of a row, by its number in the index.
  void read(const MetricSpace& space, Index row, double* out) const;
  void append_to(const MetricSpace& space, Index row, SparseRows& out) const;

  /// Offers the rows to gatherers that were started on one goal.
  void search(const MetricSpace& space, Span<Gatherer> gatherers) const;
  /// The same for sparse rows. `scratch` holds `size()` values.
  void search_sparse(Gatherer& gatherer, double* scratch) const {
    sparse_->search(gatherer, first_, scratch);
  }

 private:
  Index first_;
  Index size_;
  double largest_ = 0;
  double query_cost_ = 0;
  bool uses_tree_ = false;
  std::optional<KdTree> tree_;
  Lazy<std::vector<std::int32_t>> positions_;  ///< of each row in the tree
  std::optional<StoredRows> rows_;             ///< for the filter, or where points cannot give them back
  std::optional<ByteFilter> filter_;
  std::optional<SparsePoints> sparse_;
};

}  // namespace patrec
