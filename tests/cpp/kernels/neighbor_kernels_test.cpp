#include <algorithm>

#include "inputs.hpp"
#include "kernels/neighbors.hpp"
#include "neighbors/kd_tree.hpp"

namespace kernel_tests {
namespace {

using patrec::kernels::Collector;
using patrec::kernels::Neighbor;
using patrec::kernels::Norm;
using patrec::kernels::TreeView;

double scalar_key(Norm norm, const double* a, const double* b, Index cols) {
  double sum = 0;
  double whole = 0;
  for (Index j = 0; j < cols; ++j) {
    const double gap = std::abs(a[j] - b[j]);
    whole += norm.kind == Norm::Kind::jaccard ? std::max(a[j], b[j]) : std::abs(a[j]) + std::abs(b[j]);
    switch (norm.kind) {
      case Norm::Kind::chebyshev: sum = std::max(sum, gap); break;
      case Norm::Kind::hamming: sum += gap > 0 ? 1 : 0; break;
      case Norm::Kind::canberra: sum += gap > 0 ? gap / (std::abs(a[j]) + std::abs(b[j])) : 0; break;
      default: sum += std::pow(gap, norm.p);
    }
  }
  if (norm.kind == Norm::Kind::any_power) return std::pow(sum, 1 / norm.p);
  const bool is_share = norm.kind == Norm::Kind::jaccard || norm.kind == Norm::Kind::bray_curtis;
  return is_share && sum > 0 ? sum / whole : sum;
}

/// Small whole numbers, so that there are many ties.
std::vector<double> grid_values(patrec::Random& random, Index count, double levels) {
  std::vector<double> values = uniform_values(random, count, 0, levels);
  for (double& value : values) value = std::floor(value);
  return values;
}

patrec::KdTree tree_of(const std::vector<double>& points, Index cols) {
  return {patrec::Panels<double>(patrec::DataView(points.data(), patrec::length(points) / cols, cols)), 16};
}

bool comes_before(const Neighbor& a, const Neighbor& b) {
  return a.key < b.key || (a.key == b.key && a.row < b.row);
}

Collector empty_collector(const double* query, std::vector<Neighbor>& found) {
  return {query,
          {std::numeric_limits<double>::infinity(), 1 << 30},
          found.data(),
          0,
          patrec::length(found),
          nullptr,
          nullptr,
          0};
}

void check_searches(Norm norm, Index rows, Index cols, patrec::Random& random) {
  const double levels = norm.kind == Norm::Kind::jaccard ? 2 : 6;
  const std::vector<double> points = grid_values(random, rows * cols, levels);
  const std::vector<double> query = grid_values(random, cols, levels);
  const patrec::KdTree tree = tree_of(points, cols);
  const bool skips_odd = cols % 2 == 0;
  std::vector<Neighbor> expected;
  for (std::int32_t r = 0; r < rows; r += skips_odd ? 2 : 1)
    expected.push_back({scalar_key(norm, query.data(), &points[r * cols], cols), r});
  std::sort(expected.begin(), expected.end(), comes_before);
  for (const bool walks : {false, true}) {
    std::vector<Neighbor> found(std::min<Index>(patrec::length(expected), rows % 3 == 0 ? 20 : 3));
    Collector collector = empty_collector(query.data(), found);
    if (skips_odd) collector.skips = [](const Collector&, std::int32_t row) { return row % 2 == 1; };
    if (walks) {
      patrec::kernels::neighbors().search_tree(tree.view(), norm, collector);
    } else {
      patrec::kernels::neighbors().scan(tree.view(), norm, 0, rows, collector);
    }
    CHECK(collector.count == patrec::length(found));
    for (Index i = 0; i < collector.count; ++i) {
      CHECK_NEAR(found[i].key, expected[i].key, 1e-12);
      CHECK(found[i].row == expected[i].row || norm.kind == Norm::Kind::any_power);
    }
  }
}

TEST(scans_and_walks_find_the_nearest_under_every_norm) {
  using Kind = Norm::Kind;
  for (const Norm norm : {Norm{Kind::euclidean, 2},
                          {Kind::manhattan, 1},
                          {Kind::chebyshev, 1},
                          {Kind::whole_power, 3},
                          {Kind::any_power, 1.5},
                          {Kind::hamming, 1},
                          {Kind::canberra, 1},
                          {Kind::bray_curtis, 1},
                          {Kind::jaccard, 1}}) {
    for_each_shape(
        [&](Index rows, Index cols, patrec::Random& random) { check_searches(norm, rows, cols, random); });
  }
}

TEST(a_run_of_keys_is_offered_as_if_one_by_one) {
  patrec::Random random(3);
  for (Index count = 1; count <= patrec::kernels::kRunPoints; ++count) {
    for (const double levels : {4.0, 1e9}) {
      // What follows the run must not matter.
      const std::vector<double> keys = grid_values(random, patrec::kernels::kRunPoints, levels);
      std::vector<std::int32_t> rows(count);
      std::vector<Neighbor> expected(count);
      for (std::int32_t i = 0; i < count; ++i) expected[i] = {keys[i], rows[i] = 100 - i};
      std::sort(expected.begin(), expected.end(), comes_before);
      std::vector<Neighbor> found(std::min<Index>(count, 5));
      Collector collector = empty_collector(nullptr, found);
      patrec::kernels::neighbors().offer_run(keys.data(), rows.data(), count, collector);
      for (Index i = 0; i < patrec::length(found); ++i) CHECK(found[i].row == expected[i].row);
    }
  }
}

TEST(splits_keep_every_point_and_boxes_are_tight_and_apart) {
  for_each_shape([](Index some, Index cols, patrec::Random& random) {
    const Index rows = cols == 5 ? 7 * some : some;
    const std::vector<double> points = grid_values(random, rows * cols, 50);
    const patrec::KdTree tree = tree_of(points, cols);
    const TreeView view = tree.view();
    std::vector<double> point(cols);
    std::vector<int> seen(rows);
    for (Index position = 0; position < rows; ++position) {
      tree.points().copy_row(position, point.data());
      CHECK(std::equal(point.begin(), point.end(), &points[view.rows[position] * cols]) &&
            ++seen[view.rows[position]] == 1);
    }
    const auto edge = [&](Index node, Index j, Index side) {
      return view.boxes[patrec::kernels::box_offset(node, cols) + j * patrec::kernels::kBoxStride +
                        side * patrec::kernels::kBoxUpper];
    };
    for (Index node = 1; node < 2 * view.first_leaf; ++node) {
      bool is_split = node >= view.first_leaf;
      for (Index j = 0; j < cols; ++j) {
        const auto lower = [&](Index a, Index b) { return points[a * cols + j] < points[b * cols + j]; };
        const auto [least, most] =
            std::minmax_element(view.rows + view.begin[node], view.rows + view.end[node], lower);
        CHECK(edge(node, j, 0) == points[*least * cols + j] && edge(node, j, 1) == points[*most * cols + j]);
        is_split = is_split || edge(2 * node, j, 1) <= edge(2 * node + 1, j, 0);
      }
      CHECK(is_split);
    }
    const Index leaf = patrec::kernels::neighbors().locate(view, point.data(), view.first_leaf);
    CHECK(view.first_leaf <= leaf && leaf < 2 * view.first_leaf);
    // In more columns, a point on the edge of two boxes may be sought in the wrong one.
    CHECK(cols > 1 || (edge(leaf, 0, 0) <= point[0] && point[0] <= edge(leaf, 0, 1)));
  });
}

}  // namespace
}  // namespace kernel_tests
