#include <iterator>
#include <numeric>

#include "neighbors/index.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

using Queries = NeighborSearch::Queries;

Index count_of(const NeighborIndex& index, const Queries& x) { return x ? x->rows() : index.size(); }

void run(const NeighborIndex& index, const Queries& x, const Goal& goal, NeighborIndex::Visitor visit) {
  if (!x) {
    index.search_own_rows(goal, visit);
    return;
  }
  require(x->cols() == index.space().n_features(), "X has ", x->cols(),
          " features, but the indexed rows have ", index.space().n_features());
  index.search(x->with_compressed_rows(), goal, visit);
}

Goal radius_goal(Goal::Kind kind, const Vector& radii, Index queries) {
  require(length(radii) == 1 || length(radii) == queries, "give one radius, or one for each of the ", queries,
          " queries; got ", length(radii));
  for (const double radius : radii) {
    if (!(radius >= 0)) fail("radius must be at least 0; got ", radius);
  }
  return {kind, 0, nullptr, radii};
}

/// A radix sort, since comparisons of row numbers are mispredicted half the time.
void sort_by_row(Span<Neighbor> neighbors, Index rows, std::vector<Neighbor>& spare) {
  const auto lower_row = [](const Neighbor& a, const Neighbor& b) { return a.row < b.row; };
  if (std::is_sorted(neighbors.begin(), neighbors.end(), lower_row)) return;
  if (neighbors.size() < 48) {
    std::sort(neighbors.begin(), neighbors.end(), lower_row);
    return;
  }
  for (unsigned shift = 0; static_cast<std::uint64_t>(rows - 1) >> shift != 0; shift += 8) {
    const auto digit = [=](const Neighbor& neighbor) {
      return (static_cast<unsigned>(neighbor.row) >> shift) % 256;
    };
    spare.assign(neighbors.begin(), neighbors.end());
    std::array<std::int32_t, 257> next{};
    for (const Neighbor& neighbor : spare) ++next[digit(neighbor) + 1];
    std::partial_sum(next.begin(), next.end(), next.begin());
    for (const Neighbor& neighbor : spare) neighbors[next[digit(neighbor)]++] = neighbor;
  }
}

/// Keeps one worker's answers until their total size is known.
class AnswerStore {
 public:
  Span<Neighbor> keep(Span<const Neighbor> answer, Index row_left_out) {
    if (pages_.empty() || pages_.back().capacity() < pages_.back().size() + answer.size()) {
      const Index doubled = pages_.empty() ? 256 : 2 * length(pages_.back());
      pages_.emplace_back().reserve(std::max(answer.size(), std::min(doubled, kPageNeighbors)));
    }
    std::vector<Neighbor>& page = pages_.back();
    const Index start = length(page);
    std::copy_if(answer.begin(), answer.end(), std::back_inserter(page),
                 [&](const Neighbor& neighbor) { return neighbor.row != row_left_out; });
    return {page.data() + start, length(page) - start};
  }

  std::vector<Neighbor> spare;

 private:
  static constexpr Index kPageNeighbors = 1U << 18U;

  std::vector<std::vector<Neighbor>> pages_;
};

}  // namespace

Index NeighborSearch::size() const { return index_->size(); }
Index NeighborSearch::n_training_rows() const { return index_->n_training_rows(); }
bool NeighborSearch::keeps_rows() const { return index_->space().keeps_rows(); }
Matrix NeighborSearch::points() const { return index_->points(); }

std::vector<Index> NeighborSearch::rows() const { return index_->training_rows(index_->rows_left()); }

SearchAlgorithm NeighborSearch::algorithm() const {
  return index_->uses_tree() ? SearchAlgorithm::kd_tree : SearchAlgorithm::brute;
}

void NeighborSearch::check_count(const Queries& x, Index k) const {
  require(k >= 1, "n_neighbors must be at least 1; got ", k);
  require(k <= (x ? size() : size() - 1), "n_neighbors = ", k, " is more than the ", x ? "" : "other ",
          "indexed rows (n_samples = ", size(), "); lower it");
}

Neighbors NeighborSearch::nearest(const Queries& x, Index k) const {
  check_count(x, k);
  const Index queries = count_of(*index_, x);
  Neighbors result{Matrix(queries, k), Array<Index>(queries, k)};
  nearest(x, k, result.distances, result.rows);
  return result;
}

void NeighborSearch::nearest(const Queries& x, Index k, Span<double> distances, Span<Index> rows) const {
  check_count(x, k);
  const Index entries = count_of(*index_, x) * k;
  require(rows.size() == entries && (distances.empty() || distances.size() == entries),
          "the outputs must have room for exactly ", entries, " neighbours");
  const Goal goal{Goal::Kind::nearest, x ? k : k + 1, nullptr, {}};
  const std::vector<Index> own_rows = x ? std::vector<Index>() : index_->rows_left();
  run(*index_, x, goal, [&](Index query, const Gatherer& answer, int) {
    const Neighbor* neighbor = answer.found;
    for (Index at = query * k; at < (query + 1) * k; ++at, ++neighbor) {
      if (!x && neighbor->row == own_rows[query]) ++neighbor;
      rows[at] = index_->training_row(neighbor->row);
      if (!distances.empty()) distances[at] = index_->space().distance(neighbor->key);
    }
  });
}

RadiusNeighbors NeighborSearch::within(const Queries& x, const Vector& radii, NeighborOrder order) const {
  const Index queries = count_of(*index_, x);
  const std::vector<Index> own_rows = x ? std::vector<Index>() : index_->rows_left();
  std::vector<AnswerStore> stores(max_workers());
  std::vector<Span<Neighbor>> answers(queries);
  run(*index_, x, radius_goal(Goal::Kind::within, radii, queries),
      [&](Index query, const Gatherer& answer, int worker) {
        answers[query] = stores[worker].keep(answer.neighbors(), x ? -1 : own_rows[query]);
        if (order == NeighborOrder::by_row) {
          sort_by_row(answers[query], index_->end(), stores[worker].spare);
        } else {
          sort_by_distance(answers[query]);
        }
      });

  RadiusNeighbors result;
  result.offsets.resize(queries + 1);
  for (Index q = 0; q < queries; ++q) result.offsets[q + 1] = result.offsets[q] + answers[q].size();
  const Index entries = result.offsets.back();
  result.rows.resize(entries);
  result.distances.resize(entries);
  const double cost = 20.0 * static_cast<double>(entries) / static_cast<double>(queries + 1);
  parallel_blocks(queries, 256, cost, [&](Index begin, Index count, int) {
    Index at = result.offsets[begin];
    for (Index q = begin; q < begin + count; ++q) {
      for (const Neighbor& neighbor : answers[q]) {
        result.rows[at] = index_->training_row(neighbor.row);
        result.distances[at++] = index_->space().distance(neighbor.key);
      }
    }
  });
  return result;
}

std::vector<Index> NeighborSearch::count_within(const DataView& x, const Vector& radii) const {
  std::vector<Index> counts(x.rows());
  const Goal goal = radius_goal(Goal::Kind::count_within, radii, length(counts));
  run(*index_, x, goal, [&](Index query, const Gatherer& answer, int) { counts[query] = answer.tally(); });
  return counts;
}

}  // namespace patrec
