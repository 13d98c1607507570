#include "neighbors/kd_tree.hpp"

#include <limits>
#include <numeric>

#include "runtime/fail.hpp"

namespace patrec {
namespace {

using kernels::kBoxStride;
using kernels::kBoxUpper;
using kernels::kTreePanel;

/// A subtree of this many values is one task, and stays in the second-level cache.
constexpr Index kSubtreeValues = 1U << 16U;

}  // namespace

void require_indexable(Index rows) {
  constexpr Index kMostRows = std::numeric_limits<std::int32_t>::max() - kTreePanel;
  require(rows <= kMostRows, "at most ", kMostRows, " rows can be indexed; got ", rows);
}

KdTree::KdTree(Panels<double> points, Index leaf_rows, Index first_row) : points_(std::move(points)) {
  const Index size = points_.rows();
  const Index cols = points_.cols();
  require_indexable(first_row + size);
  const Index leaf_panels = std::max<Index>(2, ceil_div(leaf_rows, kTreePanel));
  while (first_leaf_ * leaf_panels < points_.n_panels()) first_leaf_ *= 2;
  lay_out_nodes(first_row);

  WorkerScratch<std::uint64_t> marks(size / 64 + 2);
  const double level_cost = 8.0 * static_cast<double>(size * cols);
  Index level = 1;
  for (; level < first_leaf_ && size * cols / level > kSubtreeValues; level *= 2) {
    parallel_for(level, level_cost, [&](Index i, int worker) { split(level + i, marks[worker]); });
  }
  parallel_for(level, 8 * level_cost, [&](Index i, int worker) { build_subtree(level + i, marks[worker]); });
  for (Index node = level - 1; node >= 1; --node) enclose_children(node);
}

kernels::TreeView KdTree::view() const {
  return {points_.rows(), points_.cols(), first_leaf_,        points_.data(), rows_.data(),
          begin_.data(),  end_.data(),    lowest_row_.data(), boxes_.data()};
}

void KdTree::lay_out_nodes(Index first_row) {
  const Index nodes = round_up(2 * first_leaf_, kernels::kBoxUpper);  // boxes lie in fours
  begin_.resize(nodes);
  end_.resize(nodes);
  lowest_row_.resize(nodes);
  const auto leaf_start = [&](Index leaf) {
    const Index panel = points_.n_panels() * leaf / first_leaf_;
    return static_cast<std::int32_t>(std::min(panel * kTreePanel, points_.rows()));
  };
  for (Index node = 2 * first_leaf_ - 1; node >= 1; --node) {
    const bool is_leaf = node >= first_leaf_;
    begin_[node] = is_leaf ? leaf_start(node - first_leaf_) : begin_[2 * node];
    end_[node] = is_leaf ? leaf_start(node - first_leaf_ + 1) : end_[2 * node + 1];
  }
  boxes_ = Buffer<double>(2 * nodes * points_.cols());
  // The first group of boxes is read whole, though there is no node 0.
  std::fill_n(boxes_.data(), kBoxStride * points_.cols(), 0.0);
  const Index padded = points_.n_panels() * kTreePanel;
  rows_ = Buffer<std::int32_t>(padded);
  prefer_huge_pages(rows_.data(), padded * Index{sizeof(std::int32_t)});
  std::iota(rows_.data(), rows_.data() + padded, static_cast<std::int32_t>(first_row));
}

void KdTree::build_subtree(Index node, std::uint64_t* marks) {
  if (node >= first_leaf_) {
    enclose_leaf(node);
    return;
  }
  split(node, marks);
  build_subtree(2 * node, marks);
  build_subtree(2 * node + 1, marks);
  enclose_children(node);
}

void KdTree::split(Index node, std::uint64_t* marks) {
  kernels::tree().split(points_.data(), rows_.data(), points_.cols(), begin_[node], end_[2 * node],
                        end_[node], marks);
}

void KdTree::enclose_leaf(Index node) {
  if (end_[node] == points_.rows()) points_.fill_last_panel();
  kernels::tree().enclose(points_.data() + begin_[node] * points_.cols(),
                          ceil_div(end_[node] - begin_[node], kTreePanel), points_.cols(), box(node));
  lowest_row_[node] = *std::min_element(rows_.data() + begin_[node], rows_.data() + end_[node]);
}

void KdTree::enclose_children(Index node) {
  const double* left = box(2 * node);
  const double* right = box(2 * node + 1);
  double* whole = box(node);
  for (Index at = 0; at < points_.cols() * kBoxStride; at += kBoxStride) {
    whole[at] = std::min(left[at], right[at]);
    whole[at + kBoxUpper] = std::max(left[at + kBoxUpper], right[at + kBoxUpper]);
  }
  lowest_row_[node] = std::min(lowest_row_[2 * node], lowest_row_[2 * node + 1]);
}

double KdTree::reach(const double* centre) const {
  const double* root = boxes_.data() + kernels::box_offset(1, points_.cols());
  double greatest = 0;
  for (Index j = 0; j < points_.cols(); ++j, root += kernels::kBoxStride) {
    const double origin = centre ? centre[j] : 0;
    greatest = std::max({greatest, origin - root[0], root[kernels::kBoxUpper] - origin});
  }
  return greatest;
}

}  // namespace patrec
