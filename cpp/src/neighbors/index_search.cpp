#include <cstring>
#include <numeric>

#include "neighbors/index.hpp"
#include "runtime/random.hpp"

namespace patrec {
namespace {

/// Queries are embedded this many values at a time, which bounds a search's memory.
constexpr Index kBatchValues = 1U << 20U;
constexpr Index kMostBatchRows = 1U << 18U;
/// The widest single query that is embedded on the stack.
constexpr Index kStackColumns = 1024;
/// Brute force takes the points in blocks of this many values, which stay in the second-level cache.
constexpr Index kBlockValues = 1U << 16U;
constexpr Index kMostChunkQueries = 1024;
constexpr Index kFloatPanel = kernels::kPanelRows<float>;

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

std::uint64_t hash_of(Span<const double> point) {
  std::uint64_t hash = 0;
  for (Index j = 0; j < point.size(); ++j) {
    if (point[j] == 0) continue;
    std::uint64_t word = 0;
    std::memcpy(&word, &point[j], sizeof word);
    hash = mix_bits(mix_bits(hash + static_cast<std::uint64_t>(j) + 1) + word);
  }
  return hash;
}

/// Row numbers with identical rows side by side, and where each run of them starts.
struct IdenticalRows {
  std::vector<Index> rows;
  std::vector<Index> starts;
};

IdenticalRows group_identical_rows(Index rows, Index cols, Panels<double>::RowSource source) {
  std::vector<std::pair<std::uint64_t, Index>> hashed(rows);
  const Index block = std::clamp<Index>(kBlockValues / cols, 2, kTileRows);
  WorkerScratch<> scratch(block * cols);
  parallel_blocks(rows, block, 8.0 * static_cast<double>(cols), [&](Index begin, Index count, int worker) {
    source(begin, count, scratch[worker]);
    for (Index r = 0; r < count; ++r)
      hashed[begin + r] = {hash_of({scratch[worker] + r * cols, cols}), begin + r};
  });
  std::sort(hashed.begin(), hashed.end());
  double* pair = scratch[0];
  const auto repeats = [&](Index i) {
    if (i == 0 || hashed[i].first != hashed[i - 1].first) return false;
    source(hashed[i - 1].second, 1, pair);
    source(hashed[i].second, 1, pair + cols);
    return std::equal(pair, pair + cols, pair + cols);
  };
  IdenticalRows groups;
  for (Index i = 0; i < rows; ++i) {
    if (i % block == 0) check_interrupt();
    if (!repeats(i)) groups.starts.push_back(i);
    groups.rows.push_back(hashed[i].second);
  }
  groups.starts.push_back(rows);
  return groups;
}

/// Reads the indexed points by row number.
class PointsByRow {
 public:
  PointsByRow(const std::optional<KdTree>& tree, const std::optional<SparsePoints>& sparse)
      : dense_(tree ? &tree->points() : nullptr), sparse_(sparse ? &sparse->rows() : nullptr) {
    if (!tree) return;
    const std::int32_t* rows = tree->view().rows;
    positions_.resize(dense_->rows());
    for (std::int32_t position = 0; position < dense_->rows(); ++position)
      positions_[rows[position]] = position;
  }

  void operator()(Index begin, Index count, double* out) const {
    for (Index r = 0; r < count; ++r) {
      if (dense_ != nullptr) {
        dense_->copy_row(positions_[begin + r], out + r * dense_->cols());
      } else {
        write_dense(*sparse_, begin + r, out + r * sparse_->cols);
      }
    }
  }

 private:
  const Panels<double>* dense_;
  const SparseRows* sparse_;
  std::vector<std::int32_t> positions_;
};

void scan_blocks(const kernels::TreeView& view, kernels::Norm norm, Span<Gatherer> gatherers,
                 Index block_rows) {
  for (Index begin = 0; begin < view.size; begin += block_rows) {
    const Index end = std::min(begin + block_rows, view.size);
    for (Gatherer& gatherer : gatherers) kernels::neighbors().scan(view, norm, begin, end, gatherer);
    check_interrupt();
  }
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

void NeighborIndex::search(const DataView& x, const Goal& goal, Visitor visit) const {
  const bool is_single =
      x.rows() == 1 && space_.cols() <= kStackColumns && !(filter_ && filter_->pays_for(1));
  if (is_single && tree_ && !space_.is_precomputed()) {
    double point[kStackColumns];
    space_.embed(x, MetricSpace::Role::query, point);
    Gatherer gatherer;
    gatherer.start(goal, space_, 0, point);
    kernels::neighbors().search_tree(tree_->view(), space_.norm(), gatherer);
    gatherer.finish();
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
  const PointsByRow points(tree_, sparse_);
  const auto as_queries = [&](Index begin, Index count, double* out) {
    points(begin, count, out);
    for (Index r = 0; r < count; ++r) space_.make_query(out + r * space_.cols());
  };
  search_points(size(), as_queries, goal, visit);
}

void NeighborIndex::search_distinct(const Goal& goal, GroupVisitor visit) const {
  search_distinct_points(size(), PointsByRow(tree_, sparse_), goal, visit);
}

void NeighborIndex::search_distinct(const DataView& x, const Goal& goal, GroupVisitor visit) const {
  // As indexed rows, so that each meets itself at distance 0 under every metric.
  const auto embed = [&](Index begin, Index count, double* out) {
    space_.embed(x.slice(begin, count), MetricSpace::Role::indexed, out);
  };
  search_distinct_points(x.rows(), embed, goal, visit);
}

void NeighborIndex::search_distinct_points(Index count, PointSource source, const Goal& goal,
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

void NeighborIndex::search_points(Index count, PointSource source, const Goal& goal, Visitor visit) const {
  if (count == 0) return;
  if (sparse_ || space_.is_precomputed()) return search_singly(count, source, goal, visit);
  const Index cols = space_.cols();
  // The filter reads all the points once for each worker's share of a batch, so its batches are larger.
  const Index most = std::clamp((filter_ ? 2 : 1) * kBatchValues / cols, kTileRows, kMostBatchRows);
  const Index batch_rows = ceil_div(count, ceil_div(count, most));
  const Buffer<> points(batch_rows * cols);
  prefer_huge_pages(points.data(), batch_rows * cols * Index{sizeof(double)});
  for (Index first = 0; first < count; first += batch_rows) {
    const Batch batch{points.data(), first, std::min(batch_rows, count - first), goal, visit};
    parallel_blocks(
        batch.count, kTileRows, 4.0 * static_cast<double>(cols),
        [&](Index begin, Index rows, int) { source(first + begin, rows, &points[begin * cols]); });
    if (uses_tree_) {
      search_tree(batch);
    } else {
      search_brute(batch);
    }
    report_progress("neighbours", first + batch.count, count);
  }
}

void NeighborIndex::read_precomputed(Gatherer& gatherer) const {
  for (std::int32_t row = 0; row < size(); ++row) gatherer.offer({gatherer.query[training_row(row)], row});
}

void NeighborIndex::search_singly(Index count, PointSource source, const Goal& goal, Visitor visit) const {
  WorkerScratch<> scratch(space_.cols() + size());
  parallel_for(count, query_cost_ * static_cast<double>(count), [&](Index query, int worker) {
    double* point = scratch[worker];
    source(query, 1, point);
    Gatherer gatherer;
    gatherer.start(goal, space_, query, point);
    if (sparse_) {
      sparse_->search(gatherer, point + space_.cols());
    } else {
      read_precomputed(gatherer);
    }
    gatherer.finish();
    visit(query, gatherer, worker);
  });
}

void NeighborIndex::search_tree(const Batch& batch) const {
  const kernels::TreeView view = tree_->view();
  const std::vector<std::int32_t> order = order_by_node(view, batch.points, batch.count);
  const double cost = query_cost_ + 100.0 * static_cast<double>(batch.goal.k);
  const auto block = static_cast<Index>(std::clamp(2e6 / cost, 1.0, 256.0));
  parallel_blocks(batch.count, block, cost, [&](Index begin, Index count, int worker) {
    Gatherer gatherer;
    for (Index i = begin; i < begin + count; ++i) {
      const Index q = order[i];
      gatherer.start(batch.goal, space_, batch.first + q, batch.points + q * view.cols);
      kernels::neighbors().search_tree(view, space_.norm(), gatherer);
      gatherer.finish();
      batch.visit(batch.first + q, gatherer, worker);
      if (gatherer.steps * view.cols > kBlockValues) check_interrupt();
    }
  });
}

void NeighborIndex::search_brute(const Batch& batch) const {
  const kernels::TreeView view = tree_->view();
  const Index cols = view.cols;
  const Index block_rows = std::clamp<Index>(kBlockValues / cols / kFloatPanel, 1, 16) * kFloatPanel;
  // Equal chunks for the workers, as large as the neighbours that they hold allow.
  const Index most = std::clamp<Index>(kBlockValues / std::max<Index>(batch.goal.k, 1), 1, kMostChunkQueries);
  const Index chunks = round_up(ceil_div(batch.count, most), loop_threads());
  const Index chunk = round_up(ceil_div(batch.count, chunks), kernels::kFilterQueries);
  std::vector<std::vector<Gatherer>> gatherers_of(max_workers());

  parallel_blocks(batch.count, chunk, query_cost_, [&](Index first, Index count, int worker) {
    std::vector<Gatherer>& gatherers = gatherers_of[worker];
    if (gatherers.empty()) gatherers = std::vector<Gatherer>(chunk);
    for (Index q = 0; q < count; ++q) {
      gatherers[q].start(batch.goal, space_, batch.first + first + q, batch.points + (first + q) * cols);
    }
    if (filter_ && filter_->pays_for(count)) {
      filter_->search(*tree_, {gatherers.data(), count}, block_rows);
    } else {
      scan_blocks(view, space_.norm(), {gatherers.data(), count}, block_rows);
    }
    for (Index q = 0; q < count; ++q) {
      gatherers[q].finish();
      batch.visit(batch.first + first + q, gatherers[q], worker);
    }
  });
}

}  // namespace patrec
