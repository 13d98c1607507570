#include <algorithm>
#include <atomic>
#include <cmath>

#include "density/gaussian/moments.hpp"
#include "kernels/moments.hpp"
#include "kernels/outer_products.hpp"
#include "linalg/large.hpp"
#include "model/pack.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

// Beyond this size, threads share one set of sums and take a group each, rather than a copy each.
constexpr Index kLargeSumsBytes = Index{4} * 1024 * 1024;
// Rows are sorted into groups a window at a time, so that a group's tiles are mostly full while
// the columns of a data frame are still in cache when the next group comes to them.
constexpr Index kWindowTilesPerGroup = 8;
// Wider tiles would push each other out of the cache.
constexpr Index kWidestFetchedRow = 1024;

// From here on, products are quicker from rows than from a tile.
constexpr Index kLeastColumnsByRow = 64;

using RowLists = std::vector<std::vector<Index>>;

// The pass for complete rows gives up at the first gap, if gaps are allowed.
struct GapWatch {
  Missing missing;
  std::atomic<bool> has_met{false};

  bool meets(bool has_gaps) {
    if (has_gaps) has_met = true;
    return has_gaps;
  }
};

// The heaviest row of each group. About it a column that is constant in the group sums to exactly
// zero, and even an outlier costs no more digits than the count of rows has.
Matrix choose_centres(const DataView& x, Span<const std::int32_t> groups, Index n_groups, Missing missing) {
  std::vector<Index> chosen(n_groups, -1);
  Index unseen = n_groups;
  for (Index row = 0; row < x.rows() && (unseen > 0 || x.is_weighted()); ++row) {
    Index& best = chosen[groups.empty() ? 0 : groups[row]];
    if (best < 0) --unseen;
    if (best < 0 || x.weight(row) > x.weight(best)) best = row;
  }
  Matrix centres(n_groups, x.cols());
  for (Index k = 0; k < n_groups; ++k) {
    if (chosen[k] >= 0) pack_rows(x.slice(chosen[k], 1), nullptr, centres.row(k), x.cols(), missing);
  }
  return centres;
}

RowLists rows_by_group(Span<const std::int32_t> groups, Index n_groups, Index begin, Index count) {
  RowLists rows(n_groups);
  for (auto& list : rows) list.reserve(count / n_groups + count / n_groups / 4);
  for (Index row = begin; row < begin + count; ++row) rows[groups[row]].push_back(row);
  return rows;
}

Index tile_scratch_size(Index dims) { return (dims + 1) * kTileRows + MomentSums::scratch_size(dims); }

// The rows of one group lie apart, where the hardware does not look ahead. `starts` has room for a tile.
kernels::UpcomingRows locate_tile(const DataView& rows, Index begin, const char** starts) {
  const Column first = rows.column(0);
  const Index bytes = rows.cols() * size_of(first.dtype);
  if (!rows.is_strided() || rows.col_stride() != size_of(first.dtype) || bytes > kWidestFetchedRow) return {};
  const Index count = std::clamp<Index>(rows.rows() - begin, 0, kTileRows);
  for (Index r = 0; r < count; ++r) {
    starts[r] = static_cast<const char*>(first.data) + rows.source_row(begin + r) * first.stride;
  }
  return {starts, count, bytes};
}

void add_tiles(MomentSums& sums, Index group, const DataView& rows, GapWatch& watch, double* scratch) {
  double* weights = scratch;
  double* tile = weights + kTileRows;
  for (Index begin = 0; begin < rows.rows(); begin += kTileRows) {
    if (rows.cols() > kTileRows || begin % (64 * kTileRows) == 0) check_interrupt();
    const DataView block = rows.slice(begin, std::min(kTileRows, rows.rows() - begin));
    if (watch.has_met || watch.meets(pack_tile(block, nullptr, tile, watch.missing))) return;
    pack_weights(block, weights);
    const char* starts[kTileRows];
    sums.add_tile(group, tile, weights, block.rows(), tile + rows.cols() * kTileRows,
                  locate_tile(rows, begin + kTileRows, starts));
  }
}

double row_cost(Scatter form, Index dims) {
  return static_cast<double>(dims * (form == Scatter::diagonal ? 6 : dims + 6));
}

template <class Add>
MomentSums reduce_sums(const DataView& x, Scatter form, const Matrix& centres, Index block, const Add& add) {
  return parallel_reduce(
      x.rows(), block, row_cost(form, x.cols()), MomentSums::bytes(form, centres.rows(), x.cols()),
      [&] { return MomentSums(form, centres); }, add,
      [](MomentSums& into, const MomentSums& from) { into.merge(from); });
}

// Adds rows to the sums. In `add_tile` they may be of many groups, unless each has a matrix of its own.
class RowAdder {
 public:
  RowAdder(const Matrix& centres, Scatter form, GapWatch& watch)
      : padded_centres_(centres.rows(), round_up(centres.cols(), kernels::kPadding)),
        step_(form == Scatter::diagonal ? padded_centres_.cols()
                                        : kernels::spread_stride<double>(centres.cols())),
        scratch_((step_ + 1) * kTileRows),
        watch_(watch) {
    for (Index k = 0; k < centres.rows(); ++k)
      std::copy_n(centres.row(k), centres.cols(), padded_centres_.row(k));
  }

  void add_tile(MomentSums& sums, const DataView& rows, const std::int32_t* groups, int worker) {
    const Index stride = sums.stride();
    double* weights = scratch_[worker];
    double* block = weights + kTileRows;
    for (Index r = 0; r < rows.rows(); ++r)
      std::fill_n(block + r * step_ + stride - kernels::kPadding, kernels::kPadding, 0.0);
    if (watch_.has_met || watch_.meets(pack_rows(rows, nullptr, block, step_, watch_.missing))) return;
    pack_weights(rows, weights);
    const auto& kernel = kernels::moments();
    if (sums.form() == Scatter::diagonal) {
      return kernel.add_squares_by_group(block, weights, groups, rows.rows(), stride, padded_centres_.data(),
                                         &sums.weight(0), sums.first(0), sums.second(0));
    }
    kernel.centre_by_group(block, step_, weights, groups, rows.rows(), stride, padded_centres_.data(),
                           &sums.weight(0), sums.first(0));
    kernels::outer_products().add(block, rows.rows(), rows.cols(), sums.second(groups[0]));
  }

  void add_group(MomentSums& sums, Index group, const DataView& rows, int worker) {
    std::int32_t groups[kTileRows];
    std::fill_n(groups, kTileRows, static_cast<std::int32_t>(group));
    if (rows.cols() < kLeastColumnsByRow || sums.form() == Scatter::diagonal)
      return add_tiles(sums, group, rows, watch_, tiles_[worker]);
    for (Index begin = 0; begin < rows.rows(); begin += kTileRows) {
      if (rows.cols() > kTileRows || begin % (64 * kTileRows) == 0) check_interrupt();
      add_tile(sums, rows.slice(begin, std::min(kTileRows, rows.rows() - begin)), groups, worker);
    }
  }

 private:
  Matrix padded_centres_;
  Index step_;
  WorkerScratch<> scratch_;
  WorkerScratch<> tiles_{tile_scratch_size(padded_centres_.cols())};
  GapWatch& watch_;
};

MomentSums sum_windows(const DataView& x, Span<const std::int32_t> groups, Scatter form,
                       const Matrix& centres, RowAdder& adder) {
  const Index n_groups = centres.rows();
  // A window is also a unit of parallel work, so there are several even with many groups.
  const Index window =
      std::min(kWindowTilesPerGroup * kTileRows * n_groups, round_up(ceil_div(x.rows(), 8), kTileRows));
  return reduce_sums(x, form, centres, window, [&](MomentSums& sums, Index begin, Index count, int worker) {
    if (groups.empty()) return adder.add_group(sums, 0, x.slice(begin, count), worker);
    RowLists rows = rows_by_group(groups, n_groups, begin, count);
    for (Index k = 0; k < n_groups; ++k) {
      if (!rows[k].empty()) adder.add_group(sums, k, x.select_rows(std::move(rows[k])), worker);
    }
  });
}

MomentSums sum_each_group(const DataView& x, Span<const std::int32_t> groups, const Matrix& centres,
                          RowAdder& adder) {
  MomentSums sums(Scatter::full, centres);
  RowLists rows = rows_by_group(groups, centres.rows(), 0, x.rows());
  const double cost = row_cost(Scatter::full, x.cols()) * static_cast<double>(x.rows());
  parallel_for(centres.rows(), cost, [&](Index k, int worker) {
    if (!rows[k].empty()) adder.add_group(sums, k, x.select_rows(std::move(rows[k])), worker);
  });
  return sums;
}

MomentSums sum_complete_rows(const DataView& x, Span<const std::int32_t> groups, Scatter form,
                             const Matrix& centres, GapWatch& watch) {
  RowAdder adder(centres, form, watch);
  // Squares and pooled products need no sorting: rows are taken in the order of the table.
  if (!groups.empty() &&
      (form == Scatter::diagonal || (form == Scatter::pooled && x.cols() >= kLeastColumnsByRow))) {
    return reduce_sums(x, form, centres, kTileRows,
                       [&](MomentSums& sums, Index begin, Index count, int worker) {
                         adder.add_tile(sums, x.slice(begin, count), &groups[begin], worker);
                       });
  }
  const bool is_large = MomentSums::bytes(form, centres.rows(), x.cols()) > kLargeSumsBytes;
  if (centres.rows() > 1 && form == Scatter::full && is_large)
    return sum_each_group(x, groups, centres, adder);
  return sum_windows(x, groups, form, centres, adder);
}

Moments observed_moments(const DataView& x, Span<const std::int32_t> groups, Index n_groups) {
  const Matrix zeros(n_groups, x.cols());
  Moments moments{Scatter::diagonal, Vector(n_groups), zeros, zeros, zeros};
  RowLists rows = rows_by_group(groups, n_groups, 0, groups.size());
  for (Index k = 0; k < n_groups; ++k) {
    DataView group = x;
    if (!groups.empty()) group = x.select_rows(std::move(rows[k]));
    if (group.rows() == 0) continue;
    const FitContext own = FitContext::describe(group, Missing::allow);
    moments.weights[k] = own.total_weight;
    for (Index j = 0; j < x.cols(); ++j) {
      if (own.observed_weight[j] == 0) continue;
      moments.observed(k, j) = own.observed_weight[j];
      moments.means(k, j) = own.is_constant(j) ? own.minimum[j] : own.mean[j];
      moments.scatter(k, j) = own.is_constant(j) ? 0 : own.variance[j] * own.observed_weight[j];
    }
  }
  return moments;
}

}  // namespace

void require_room_for_covariances(Index count, Index dims) {
  require(count <= kMostMatrixEntries / std::max<Index>(dims, 1) / std::max<Index>(dims, 1),
          "full covariances of ", dims,
          " columns would have more than 2^30 entries; reduce the columns, or use a diagonal covariance");
}

Moments group_moments(const DataView& x, Span<const std::int32_t> groups, Index n_groups, Scatter form,
                      Missing missing) {
  if (form != Scatter::diagonal) require_room_for_covariances(form == Scatter::full ? n_groups : 1, x.cols());
  const Matrix centres = choose_centres(x, groups, n_groups, missing);
  if (x.rows() == 0) return MomentSums(form, centres).moments();
  GapWatch watch{missing};
  const MomentSums sums = sum_complete_rows(x, groups, form, centres, watch);
  return watch.has_met ? observed_moments(x, groups, n_groups) : sums.moments();
}

}  // namespace patrec
