#pragma once

#include "neighbors/gatherer.hpp"
#include "neighbors/stored_rows.hpp"

namespace patrec {

/// Measures stored rows exactly, by laying their points out as a tree's are.
class Measurer {
 public:
  static constexpr Index kMostRows = 2 * kernels::kTreePanel;

  /// The rows are numbered from `first_row` in answers, and from 0 here.
  Measurer(const MetricSpace& space, const StoredRows& rows, Index first_row);

  Index first_row() const { return first_row_; }
  /// Offers at most kMostRows rows.
  void measure(Span<const std::int32_t> rows, Gatherer& gatherer);
  /// Offers the rows from `begin` to `end` to each of the gatherers.
  void measure_all(Index begin, Index end, Span<Gatherer* const> gatherers);

 private:
  void write_panels(Span<const std::int32_t> rows, double* panels);
  kernels::TreeView view_of(const double* panels, const std::int32_t* numbers, Index size) const;

  const MetricSpace& space_;
  const StoredRows& rows_;
  Index first_row_;
  Index cols_;
  Index block_rows_;
  Buffer<> points_;  ///< one panel's rows, and then the panels of kMostRows
  Buffer<> block_;
};

}  // namespace patrec
