#include "neighbors/segment.hpp"

#include "runtime/constants.hpp"

namespace patrec {
namespace {

constexpr Index kLeafRows = 32;
/// A tree is cheap to build up to here. With more columns it must first prove itself on a sample.
constexpr Index kFewColumns = 16;
constexpr Index kSampleRows = 2048;
constexpr Index kTrialQueries = 24;
/// A scan takes the points in blocks of this many values, which stay in the second-level cache.
constexpr Index kScanValues = 1U << 16U;

/// The mean work of a search for some of the tree's own points, or at least `enough`.
double tree_steps(const MetricSpace& space, const KdTree& tree, Index k, double enough = kInfinity) {
  const kernels::TreeView view = tree.view();
  const Goal goal{Goal::Kind::nearest, std::min({k, view.size - 1, Index{256}}) + 1, nullptr, {}};
  Vector point(view.cols);
  Gatherer gatherer;
  Index steps = 0;
  for (Index trial = 0; trial < kTrialQueries && static_cast<double>(steps) < enough * kTrialQueries;
       ++trial) {
    tree.points().copy_row((2 * trial + 1) * view.size / (2 * kTrialQueries), point.data());
    gatherer.start(goal, space, nullptr, 0, point.data());
    kernels::neighbors().search_tree(view, space.norm(), gatherer);
    steps += gatherer.steps;
  }
  return static_cast<double>(steps) / kTrialQueries;
}

/// Whether a search of a tree on a sample reads less than this share of it.
bool tree_reads_under(double share, Index sample_rows, const MetricSpace& space, Index size,
                      RowSource points) {
  const auto sample = [&](Index begin, Index count, double* out) {
    for (Index r = 0; r < count; ++r) points((begin + r) * size / sample_rows, 1, out + r * space.cols());
  };
  const double too_many = share * static_cast<double>(sample_rows) / kernels::kTreePanel;
  return tree_steps(space, {{sample_rows, space.cols(), sample}, kLeafRows}, 1, too_many) < too_many;
}

/// A search that reads more than a quarter of a sample will not beat brute force on all the rows. A smaller
/// sample shows the hopeless cases sooner.
bool tree_has_a_chance(const MetricSpace& space, Index size, RowSource points) {
  if (space.cols() <= kFewColumns || size <= kSampleRows) return true;
  return tree_reads_under(0.9, kSampleRows / 8, space, size, points) &&
         tree_reads_under(0.25, kSampleRows, space, size, points);
}

// The two costs are rough processor cycles for one query. They count steps and never read a clock,
// so the choice is repeatable.

double tree_cost(const MetricSpace& space, const KdTree& tree, Index k) {
  if (tree.view().first_leaf == 1) return kInfinity;
  return tree_steps(space, tree, k) * static_cast<double>(4 * space.cols() + 12);
}

double brute_cost(const MetricSpace& space, Index size) {
  const double panels = static_cast<double>(size) / kernels::kTreePanel;
  const auto cols = static_cast<double>(space.cols());
  return ByteFilter::serves(space, size) ? panels * (0.3 * cols + 2) + 60 * (cols + 48)
                                         : panels * (2 * cols + 4) + 400;
}

}  // namespace

Segment::Segment(const MetricSpace& space, SearchAlgorithm algorithm, Index typical_k, Index first,
                 Index size, RowSource stored)
    : first_(first), size_(size) {
  require_indexable(first + size);
  const auto points = [&](Index begin, Index count, double* out) {
    stored(begin, count, out);
    space.complete(MetricSpace::Role::indexed, out, count);
  };
  const bool can_filter = ByteFilter::serves(space, size);
  const bool splits = !space.is_precomputed() && algorithm != SearchAlgorithm::brute &&
                      (algorithm == SearchAlgorithm::kd_tree || tree_has_a_chance(space, size, points));
  double cost = brute_cost(space, size);
  if (splits || !can_filter) {
    tree_.emplace(Panels<double>(size, space.cols(), points), splits ? kLeafRows : size, first);
    largest_ = tree_->reach(nullptr) / space.scale();
    const double by_tree = tree_cost(space, *tree_, typical_k);
    uses_tree_ = !space.is_precomputed() && (algorithm == SearchAlgorithm::kd_tree || by_tree < cost);
    cost = std::min(cost, by_tree);
  }
  query_cost_ = space.is_precomputed() ? 8.0 * static_cast<double>(size) : 4 * cost + 200;
  if (can_filter && !uses_tree_) tree_.reset();
  if (tree_ && !space.stores_rows()) return;
  if (tree_) {
    rows_.emplace(size, space.stored_cols(), space.cols(), stored);
  } else {
    filter_.emplace(space, size, stored, rows_);
  }
  largest_ = rows_->largest();
}

Segment::Segment(const MetricSpace& space, Index first, SparseRows stored)
    : first_(first), size_(stored.rows()) {
  require_indexable(first + size_);
  for (double& value : stored.values) {
    largest_ = std::max(largest_, std::abs(value));
    value *= space.scale();
  }
  query_cost_ = static_cast<double>(8 * size_ + 2 * space.cols() + length(stored.values));
  sparse_.emplace(std::move(stored), space.norm());
}

void Segment::read(const MetricSpace& space, Index row, double* out) const {
  if (rows_) return rows_->read(row - first_, 1, out);
  if (sparse_) {
    write_dense(sparse_->rows(), row - first_, out);
  } else {
    const std::vector<std::int32_t>& positions = positions_.get([&] {
      const std::int32_t* const rows = tree_->view().rows;
      std::vector<std::int32_t> inverse(size_);
      for (std::int32_t position = 0; position < size_; ++position)
        inverse[rows[position] - first_] = position;
      return inverse;
    });
    tree_->points().copy_row(positions[row - first_], out);
  }
  if (space.scale() == 1) return;
  for (double& value : Span<double>(out, space.cols())) value /= space.scale();
}

void Segment::append_to(const MetricSpace& space, Index row, SparseRows& out) const {
  const SparseRows& points = sparse_->rows();
  for (Index k = points.offsets[row - first_]; k < points.offsets[row - first_ + 1]; ++k) {
    out.indices.push_back(points.indices[k]);
    out.values.push_back(points.values[k] / space.scale());
  }
  out.offsets.push_back(length(out.values));
}

void Segment::search(const MetricSpace& space, Span<Gatherer> gatherers) const {
  if (filter_) {
    Measurer measurer(space, *rows_, first_);
    return filter_->search(measurer, gatherers);
  }
  const kernels::TreeView view = tree_->view();
  if (uses_tree_ || gatherers.size() == 1) {
    for (Gatherer& gatherer : gatherers) kernels::neighbors().search_tree(view, space.norm(), gatherer);
    return;
  }
  const Index block_rows = std::clamp<Index>(kScanValues / view.cols / kLeafRows, 1, 8) * kLeafRows;
  for (Index begin = 0; begin < size_; begin += block_rows) {
    const Index end = std::min(begin + block_rows, size_);
    for (Gatherer& gatherer : gatherers) kernels::neighbors().scan(view, space.norm(), begin, end, gatherer);
    check_interrupt();
  }
}

}  // namespace patrec
