#include "density/parzen/sums/window_tree.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "runtime/fail.hpp"

namespace patrec {
namespace {

using kernels::kTreePanel;
using SumList = std::array<WindowSum*, kTileRows>;

/// Without a tolerance, what is dropped is less than the sum's last bit.
constexpr double kRounding = 0x1p-54;
/// Values under a node whose walk takes long enough to check for an interrupt.
constexpr Index kInterruptValues = 65536;
/// Beyond this, the rounding of coordinates could move a kernel by one part in 1e10.
constexpr double kRemote = 4096;

Panels<double> transformed_rows(const Window& window, const Matrix& rows) {
  const Index cols = window.cols();
  const auto transform = [&](Index begin, Index count, double* out) {
    if (cols == rows.cols()) {
      std::copy_n(rows.row(begin), count * cols, out);
    } else {
      pack_rows(DataView(rows).slice(begin, count), nullptr, out, cols, Missing::reject);
    }
    for (Index r = 0; r < count; ++r) window.transform(out + r * cols);
    if (!std::all_of(out, out + count * cols, [](double value) { return std::isfinite(value); })) {
      fail("X divided by the bandwidth overflows; use a larger bandwidth");
    }
  };
  return {rows.rows(), cols, transform};
}

}  // namespace

WindowTree::WindowTree(const Window& window, const DistinctRows& data, double total_weight,
                       const Vector& local_factors, Tolerance tolerance, Index leaf_rows)
    : window_(window),
      rows_(data.rows),
      shape_(window.shape()),
      radius_(window.radius()),
      tree_(transformed_rows(window, data.rows), leaf_rows),
      nodes_(tree_.view()),
      positions_(data.size()),
      heights_(round_up(data.size(), kTreePanel)),
      is_plane_(nodes_.cols == 2 && shape_.metric() == WindowMetric::euclidean),
      may_be_rough_(tolerance.rtol >= 2 * kernels::kRoughSumError),
      has_remote_rows_(window.transform_rounds() && tree_.reach(nullptr) > kRemote / 2) {
  parallel_blocks(data.size(), 4096, 20, [&](Index begin, Index count, int) {
    for (Index position = begin; position < begin + count; ++position) {
      positions_[nodes_.rows[position]] = static_cast<std::int32_t>(position);
      heights_[position] = data.weights[nodes_.rows[position]] / total_weight;
    }
  });
  if (!local_factors.empty()) adapt(local_factors);

  const auto [rtol, atol, n_images] = tolerance;
  const double droppable = std::min(rtol, 0.5) - (may_be_rough_ ? kernels::kRoughSumError : 0.0);
  const double log_height = std::log(std::reduce(heights_.begin(), heights_.end(), 0.0) * n_images);
  log_relative_slack_ = std::log(std::max(droppable, kRounding)) - log_height;
  log_absolute_slack_ = std::log(atol) + window.log_volume() - log_height;
}

void WindowTree::adapt(const Vector& local_factors) {
  shrink_.assign(heights_.size(), 1.0);
  for (Index position = 0; position < nodes_.size; ++position) {
    const double factor = local_factors[nodes_.rows[position]];
    heights_[position] *= std::pow(factor, -static_cast<double>(shape_.dimensions()));
    shrink_[position] = 1 / (factor * factor);
  }
  least_shrink_.resize(2 * nodes_.first_leaf);
  for (Index node = 2 * nodes_.first_leaf - 1; node >= 1; --node) {
    least_shrink_[node] =
        node < nodes_.first_leaf
            ? std::min(least_shrink_[2 * node], least_shrink_[2 * node + 1])
            : *std::min_element(shrink_.begin() + nodes_.begin[node], shrink_.begin() + nodes_.end[node]);
  }
}

/// The squared distance from a point to a node's box. On the sphere it is a chord, and so no longer than the
/// arc.
template <bool kIsPlane>
double WindowTree::squared_gap(const double* point, Index node) const {
  const double* box = nodes_.boxes + kernels::box_offset(node, kIsPlane ? 2 : nodes_.cols);
  const auto gap = [&](Index j) {
    const double* side = box + j * kernels::kBoxStride;
    return point[j] - std::min(std::max(point[j], side[0]), side[kernels::kBoxUpper]);
  };
  if constexpr (kIsPlane) return gap(0) * gap(0) + gap(1) * gap(1);
  return shape_.squared_length(nodes_.cols, gap);
}

void WindowTree::place(WindowSum& sum) const {
  std::copy_n(sum.row, rows_.cols(), sum.point);
  window_.transform(sum.point);
  sum.is_remote = has_remote_rows_ && std::any_of(sum.point, sum.point + nodes_.cols,
                                                  [](double value) { return std::abs(value) > kRemote; });
}

/// Takes the distances that can matter from the rows as they were given.
void WindowTree::remeasure(const WindowSum& sum, double* squared_distances, Index begin, Index end,
                           double* scratch) const {
  for (Index position = begin; position < end; ++position) {
    double& squared = squared_distances[position - begin];
    if (squared * (shrink_.empty() ? 1.0 : shrink_[position]) <= sum.cutoff)
      squared = window_.squared_distance(sum.row, &rows_(nodes_.rows[position], 0), scratch);
  }
}

/// Level by level, so that the descents overlap.
template <bool kIsPlane>
void WindowTree::find_homes(Span<WindowSum> sums) const {
  for (WindowSum& sum : sums) sum.home = 1;
  for (Index level = 1; level < nodes_.first_leaf; level *= 2) {
    for (WindowSum& sum : sums) {
      const Index left = 2 * sum.home;
      sum.home =
          left +
          (squared_gap<kIsPlane>(sum.point, left + 1) < squared_gap<kIsPlane>(sum.point, left) ? 1 : 0);
    }
  }
}

template <bool kIsPlane>
Index WindowTree::select_near(Index node, Span<WindowSum* const> sums, WindowSum** near) const {
  Index count = 0;
  for (WindowSum* sum : sums) {
    near[count] = sum;
    const bool is_near = !is_beyond(*sum, squared_gap<kIsPlane>(sum->point, node), node);
    count += static_cast<Index>(is_near) * static_cast<Index>(sum->home != node);
  }
  return count;
}

void WindowTree::add_up(Span<WindowSum> sums, double* scratch) const {
  const double edge = radius_ * radius_ * (1 + 2 * kernels::kEdgeTolerance);
  SumList list;
  for (Index i = 0; i < sums.size(); ++i) {
    place(sums[i]);
    sums[i].cutoff = shape_.has_edge() ? edge : std::numeric_limits<double>::max();
    list[i] = &sums[i];
  }
  // The nearest leaf comes first, since the cutoff follows from what has been added.
  if (!shape_.has_edge()) is_plane_ ? find_homes<true>(sums) : find_homes<false>(sums);
  WindowSum** const end = list.data() + sums.size();
  std::sort(list.data(), end, [](const WindowSum* a, const WindowSum* b) { return a->home < b->home; });
  for (WindowSum** first = list.data(); first != end;) {
    const Index home = (*first)->home;
    WindowSum** const last =
        std::find_if(first, end, [&](const WindowSum* sum) { return sum->home != home; });
    if (home != 0) add_leaf(home, {first, last - first}, scratch);
    first = last;
  }
  walk(1, {list.data(), sums.size()}, scratch);
}

void WindowTree::extend(WindowSum& sum, double* scratch) const {
  place(sum);
  sum.home = 0;
  WindowSum* const only = &sum;
  walk(1, {&only, 1}, scratch);
}

void WindowTree::walk(Index node, Span<WindowSum* const> sums, double* scratch) const {
  SumList near;
  const Index count =
      is_plane_ ? select_near<true>(node, sums, near.data()) : select_near<false>(node, sums, near.data());
  if (count == 0) return;
  if ((nodes_.end[node] - nodes_.begin[node]) * nodes_.cols >= kInterruptValues) check_interrupt();
  if (node >= nodes_.first_leaf) {
    add_leaf(node, {near.data(), count}, scratch);
    return;
  }
  walk(2 * node, {near.data(), count}, scratch);
  walk(2 * node + 1, {near.data(), count}, scratch);
}

void WindowTree::add_leaf(Index leaf, Span<WindowSum* const> sums, double* scratch) const {
  const Index begin = nodes_.begin[leaf];
  const Index end = nodes_.end[leaf];
  for (Index first = 0; first < sums.size(); first += kGroup) {
    const Index count = std::min(kGroup, sums.size() - first);
    std::array<const double*, kGroup> points{};
    for (Index i = 0; i < count; ++i) points[i] = sums[first + i]->point;
    shape_.squared_distances({points.data(), count, nodes_.points + begin * nodes_.cols,
                              ceil_div(end - begin, kTreePanel), nodes_.cols, scratch, kLeafRows});
    for (Index i = 0; i < count; ++i) {
      WindowSum& sum = *sums[first + i];
      if (sum.is_remote) remeasure(sum, scratch + i * kLeafRows, begin, end, scratch + kGroup * kLeafRows);
      add_terms(sum, scratch + i * kLeafRows, begin, end);
    }
  }
}

void WindowTree::add_terms(WindowSum& sum, double* squared_distances, Index begin, Index end) const {
  const Index padded = round_up(end - begin, kTreePanel);
  std::fill(squared_distances + (end - begin), squared_distances + padded, kInfinity);
  const Index own = sum.left_out < 0 ? -1 : positions_[sum.left_out];
  if (begin <= own && own < end) squared_distances[own - begin] = kInfinity;
  const double* shrink = shrink_.empty() ? nullptr : shrink_.data() + begin;
  const double nearest = kernels::parzen().scale_and_least(squared_distances, shrink, padded);
  if (nearest > sum.cutoff) return;
  if (nearest < sum.nearest && !shape_.has_edge()) {
    const double rescale =
        std::exp(shape_.log_scale(sum.nearest, radius_) - shape_.log_scale(nearest, radius_));
    sum.total *= rescale;
    sum.next_tightening *= rescale;
    sum.nearest = nearest;
  }
  sum.total +=
      shape_.sum({squared_distances, heights_.data() + begin, padded, radius_, sum.nearest}, may_be_rough_);
  if (sum.total > sum.next_tightening && !shape_.has_edge()) tighten(sum);
}

void WindowTree::tighten(WindowSum& sum) const {
  const double log_negligible = std::max(log_sum(sum) + log_relative_slack_, log_absolute_slack_);
  sum.cutoff = std::min(sum.cutoff, shape_.squared_distance_at(log_negligible, radius_));
  sum.next_tightening = 2 * sum.total;
}

double WindowTree::log_sum(const WindowSum& sum) const {
  return std::log(sum.total) + shape_.log_scale(sum.nearest, radius_);
}

}  // namespace patrec
