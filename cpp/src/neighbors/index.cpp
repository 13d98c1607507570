#include "neighbors/index.hpp"

#include "runtime/fail.hpp"

namespace patrec {

std::vector<Index> NeighborIndex::rows_left() const {
  std::vector<Index> rows;
  rows.reserve(size());
  for (Index row = 0, last = end(); row < last; ++row) {
    if (!removed_.contains(row)) rows.push_back(row);
  }
  return rows;
}

std::optional<Index> NeighborIndex::row_of(Index training_row) const {
  Index row = training_row;
  if (!training_rows_.empty()) {
    const Index* const numbers = training_rows_.begin();
    row = std::lower_bound(numbers, training_rows_.end(), training_row) - numbers;
    // They ascend, unless the fit was given a selection of weighted rows in another order.
    if (row == end() || numbers[row] != training_row)
      row = std::find(numbers, training_rows_.end(), training_row) - numbers;
  }
  if (row < 0 || row >= end() || removed_.contains(row)) return {};
  return row;
}

double NeighborIndex::query_cost() const {
  double cost = 1;
  for (const auto& segment : segments_) cost += segment->query_cost();
  return cost;
}

const Segment& NeighborIndex::segment_of(Index row) const {
  return **std::partition_point(segments_.begin(), segments_.end(), [&](const auto& segment) {
    return segment->first() + segment->size() <= row;
  });
}

void NeighborIndex::read(Span<const Index> rows, double* out) const {
  for (Index r = 0; r < rows.size(); ++r) segment_of(rows[r]).read(space_, rows[r], out + r * space_.cols());
}

void NeighborIndex::read_points(Span<const Index> rows, double* out) const {
  read(rows, out);
  space_.complete(MetricSpace::Role::indexed, out, rows.size());
}

SparseRows NeighborIndex::read_sparse(Span<const Index> rows) const {
  SparseRows stored{space_.cols(), {0}, {}, {}};
  for (const Index row : rows) segment_of(row).append_to(space_, row, stored);
  return stored;
}

Matrix NeighborIndex::points() const {
  const std::vector<Index> rows = rows_left();
  Matrix points(size(), space_.cols());
  read(rows, points.data());
  if (space_.stores_rows()) space_.complete(MetricSpace::Role::indexed, points.data(), size());
  return points;
}

void NeighborIndex::require_weight(Index k) const {
  if (completes(total_weight(), k)) return;
  if (weights_.are_ones()) {
    fail("n_neighbors = ", k, " is more than the training rows (n_samples = ", size(), "); lower it");
  }
  fail("n_neighbors = ", k, " counts weight, and under sample_weight the rows count as only ", total_weight(),
       "; lower it, or scale the weights up");
}

Goal NeighborIndex::weight_goal(Index k) const {
  require_weight(k);
  // Where no row weighs less than 1, the k nearest suffice, and they are quicker to collect.
  if (least_weight() >= 1) return {Goal::Kind::nearest, std::min(k, size()), &weights_, {}};
  return {Goal::Kind::nearest_weight, k, &weights_, {}};
}

Goal NeighborIndex::leave_out_goal(Index k) const { return {Goal::Kind::leave_out, k, &weights_, {}, true}; }

}  // namespace patrec
