#include <numeric>

#include "neighbors/identical_rows.hpp"
#include "neighbors/index.hpp"

namespace patrec {
namespace {

/// Queries are embedded this many values at a time, which bounds a search's memory.
constexpr Index kBatchValues = 1U << 20U;
constexpr Index kMostBatchRows = 1U << 18U;
/// The widest single query that is embedded on the stack.
constexpr Index kStackColumns = 1024;
/// This many values stay in the second-level cache.
constexpr Index kBlockValues = 1U << 16U;
constexpr Index kMostChunkQueries = 1024;
/// The filter's tiles of vectors divide this many queries.
constexpr Index kChunkStep = 12;

/// The queries in the order of the tree's nodes, so that successive ones meet the same points in the cache.
std::vector<std::int32_t> order_by_node(const kernels::TreeView& tree, const double* points, Index count) {
  std::vector<std::int32_t> order(count);
  Index level = 1;
  while (level < std::min(tree.first_leaf, count / 2)) level *= 2;
  if (level < 16 || tree.size * tree.cols < kBlockValues) {
    std::iota(order.begin(), order.end(), 0);
    return order;
  }
  level = std::min<Index>(level, 4096);
  std::vector<std::int32_t> nodes(count);
  parallel_blocks(count, 1024, 100.0 * static_cast<double>(tree.cols), [&](Index begin, Index rows, int) {
    for (Index q = begin; q < begin + rows; ++q) {
      nodes[q] = static_cast<std::int32_t>(kernels::neighbors().locate(tree, points + q * tree.cols, level));
    }
  });
  std::vector<std::int32_t> next(4 * level + 1);
  for (const std::int32_t node : nodes) ++next[node + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  for (Index q = 0; q < count; ++q) order[next[nodes[q]]++] = static_cast<std::int32_t>(q);
  return order;
}

}  // namespace

/// Queries `first` to `first + count - 1`, embedded.
struct NeighborIndex::Batch {
  const double* points;
  Index first;
  Index count;
  const Goal& goal;
  Visitor visit;
};

void NeighborIndex::search_segments(Span<Gatherer> gatherers) const {
  for (const auto& segment : segments_) segment->search(space_, gatherers);
  for (Gatherer& gatherer : gatherers) gatherer.finish();
}

void NeighborIndex::search(const DataView& x, const Goal& goal, Visitor visit) const {
  if (x.rows() == 1 && space_.cols() <= kStackColumns && !is_sparse_ && !space_.is_precomputed()) {
    double point[kStackColumns];
    space_.embed(x, MetricSpace::Role::query, point);
    Gatherer gatherer;
    start(gatherer, goal, 0, point);
    search_segments({&gatherer, 1});
    visit(0, gatherer, 0);
    return;
  }
  const auto embed = [&](Index begin, Index count, double* out) {
    space_.embed(x.slice(begin, count), MetricSpace::Role::query, out);
  };
  search_points(x.rows(), embed, goal, visit);
}

void NeighborIndex::search_with_ties(const DataView& x, Index k, Visitor visit) const {
  Goal quick = weight_goal(k);
  const Goal thorough{Goal::Kind::nearest_weight, k, quick.weights, {}, true};
  if (quick.kind != Goal::Kind::nearest || x.rows() == 1) return search(x, thorough, visit);
  // One more neighbour shows whether there is a tie, which is rare.
  quick.k = std::min(k + 1, size());
  std::vector<std::uint8_t> is_tied(x.rows());
  search(x, quick, [&](Index query, const Gatherer& answer, int worker) {
    const Span<const Neighbor> found = answer.neighbors();
    is_tied[query] = found.size() > k && found[k].key == found[k - 1].key ? 1 : 0;
    if (is_tied[query] == 0) visit(query, answer, worker);
  });
  std::vector<Index> tied;
  for (Index query = 0; query < x.rows(); ++query) {
    if (is_tied[query] != 0) tied.push_back(query);
  }
  search(x.select_rows(tied), thorough,
         [&](Index i, const Gatherer& answer, int worker) { visit(tied[i], answer, worker); });
}

void NeighborIndex::search_own_rows(const Goal& goal, Visitor visit) const {
  const std::vector<Index> rows = rows_left();
  const auto as_queries = [&](Index begin, Index count, double* out) {
    read_points({&rows[begin], count}, out);
    for (Index r = 0; r < count; ++r) space_.make_query(out + r * space_.cols());
  };
  search_points(size(), as_queries, goal, visit);
}

void NeighborIndex::search_distinct(const Goal& goal, GroupVisitor visit) const {
  const std::vector<Index> rows = rows_left();
  const auto points = [&](Index begin, Index count, double* out) { read_points({&rows[begin], count}, out); };
  search_distinct_points(size(), points, goal, visit);
}

void NeighborIndex::search_distinct(const DataView& x, const Goal& goal, GroupVisitor visit) const {
  // As indexed rows, so that each meets itself at distance 0 under every metric.
  const auto embed = [&](Index begin, Index count, double* out) {
    space_.embed(x.slice(begin, count), MetricSpace::Role::indexed, out);
  };
  search_distinct_points(x.rows(), embed, goal, visit);
}

void NeighborIndex::search_distinct_points(Index count, RowSource source, const Goal& goal,
                                           GroupVisitor visit) const {
  const IdenticalRows groups = group_identical_rows(count, space_.cols(), source);
  const auto first_of_each = [&](Index begin, Index n_groups, double* out) {
    for (Index g = 0; g < n_groups; ++g)
      source(groups.rows[groups.starts[begin + g]], 1, out + g * space_.cols());
  };
  search_points(length(groups.starts) - 1, first_of_each, goal,
                [&](Index g, const Gatherer& answer, int worker) {
                  visit({groups.rows.data() + groups.starts[g], groups.starts[g + 1] - groups.starts[g]},
                        answer, worker);
                });
}

void NeighborIndex::search_points(Index count, RowSource source, const Goal& goal, Visitor visit) const {
  if (count == 0) return;
  if (is_sparse_ || space_.is_precomputed()) return search_singly(count, source, goal, visit);
  const Index cols = space_.cols();
  // Brute force reads all the points once for each worker's share of a batch, so its batches are larger.
  const Index most = std::clamp((uses_tree() ? 1 : 2) * kBatchValues / cols, kTileRows, kMostBatchRows);
  const Index batch_rows = ceil_div(count, ceil_div(count, most));
  const Buffer<> points(batch_rows * cols);
  prefer_huge_pages(points.data(), batch_rows * cols * Index{sizeof(double)});
  for (Index first = 0; first < count; first += batch_rows) {
    const Batch batch{points.data(), first, std::min(batch_rows, count - first), goal, visit};
    parallel_blocks(
        batch.count, kTileRows, 4.0 * static_cast<double>(cols),
        [&](Index begin, Index rows, int) { source(first + begin, rows, &points[begin * cols]); });
    if (uses_tree()) {
      search_tree(batch);
    } else {
      search_brute(batch);
    }
    report_progress("neighbours", first + batch.count, count);
  }
}

void NeighborIndex::search_singly(Index count, RowSource source, const Goal& goal, Visitor visit) const {
  WorkerScratch<> scratch(space_.cols() + end());
  parallel_for(count, query_cost() * static_cast<double>(count), [&](Index query, int worker) {
    double* point = scratch[worker];
    source(query, 1, point);
    Gatherer gatherer;
    start(gatherer, goal, query, point);
    if (is_sparse_) {
      for (const auto& segment : segments_) segment->search_sparse(gatherer, point + space_.cols());
    } else {
      for (std::int32_t row = 0, last = static_cast<std::int32_t>(end()); row < last; ++row)
        gatherer.offer({point[training_row(row)], row});
    }
    gatherer.finish();
    visit(query, gatherer, worker);
  });
}

void NeighborIndex::search_tree(const Batch& batch) const {
  const kernels::TreeView view = segments_[0]->tree()->view();
  const std::vector<std::int32_t> order = order_by_node(view, batch.points, batch.count);
  const double cost = query_cost() + 100.0 * static_cast<double>(batch.goal.k);
  const auto block = static_cast<Index>(std::clamp(2e6 / cost, 1.0, 256.0));
  parallel_blocks(batch.count, block, cost, [&](Index begin, Index count, int worker) {
    Gatherer gatherer;
    for (Index i = begin; i < begin + count; ++i) {
      const Index q = order[i];
      start(gatherer, batch.goal, batch.first + q, batch.points + q * view.cols);
      search_segments({&gatherer, 1});
      batch.visit(batch.first + q, gatherer, worker);
      if (gatherer.steps * view.cols > kBlockValues) check_interrupt();
    }
  });
}

void NeighborIndex::search_brute(const Batch& batch) const {
  const Index cols = space_.cols();
  // Equal chunks for the workers: large enough to pay for reading the rows from memory, if the neighbours
  // that they hold allow.
  const Index wanted = std::clamp<Index>(end() * cols / 16384, kTileRows, kMostChunkQueries);
  const Index most = std::clamp<Index>(kBlockValues / std::max<Index>(batch.goal.k, 1), 1, wanted);
  const Index chunks = round_up(ceil_div(batch.count, most), loop_threads());
  const Index chunk = round_up(ceil_div(batch.count, chunks), kChunkStep);
  std::vector<std::vector<Gatherer>> gatherers_of(max_workers());

  parallel_blocks(batch.count, chunk, query_cost(), [&](Index first, Index count, int worker) {
    std::vector<Gatherer>& gatherers = gatherers_of[worker];
    if (gatherers.empty()) gatherers = std::vector<Gatherer>(chunk);
    for (Index q = 0; q < count; ++q) {
      start(gatherers[q], batch.goal, batch.first + first + q, batch.points + (first + q) * cols);
    }
    search_segments({gatherers.data(), count});
    for (Index q = 0; q < count; ++q) batch.visit(batch.first + first + q, gatherers[q], worker);
  });
}

}  // namespace patrec
