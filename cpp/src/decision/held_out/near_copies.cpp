#include "decision/held_out/near_copies.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "linalg/views.hpp"
#include "model/pack.hpp"
#include "model/sparse_rows.hpp"
#include "runtime/order.hpp"
#include "runtime/parallel.hpp"
#include "runtime/random.hpp"

namespace patrec::held_out {
namespace {

constexpr Index kDirections = 8;
constexpr Index kMostLoadings = 4093;
constexpr double kTolerance = 0.02;
// The search is quadratic, if with a small factor.
constexpr Index kMostRows = 70'000;
// If none of so many rows has a copy, the others are not searched.
constexpr Index kProbedRows = 4096;
constexpr double kGapStandsAt = 3.21;

/// A few random projections keep the distances well enough. Dense columns are standardised first; sparse ones
/// share a unit.
Matrix sketch_of(const DataView& x) {
  Matrix loadings(std::min(x.cols(), kMostLoadings), kDirections);
  Random random(0);
  for (double& loading : loadings) loading = random.normal();
  Matrix sketch(x.rows(), kDirections);
  const auto add = [&](Index row, Index loading, double value) {
    for (Index k = 0; k < kDirections; ++k) sketch(row, k) += value * loadings(loading, k);
  };
  if (x.is_sparse()) {
    const SparseRows rows = SparseRows::of(x, Missing::allow);
    for (Index row = 0; row < x.rows(); ++row) {
      for (Index at = rows.offsets[row]; at < rows.offsets[row + 1]; ++at)
        add(row, rows.indices[at] % kMostLoadings, rows.values[at]);
    }
    return sketch;
  }
  const FitContext context = FitContext::describe(x, Missing::allow);
  Vector scales;
  for (const double variance : context.variance) scales.push_back(variance > 0 ? 1 / std::sqrt(variance) : 0);
  WorkerScratch<> scratch(x.cols());
  parallel_for(x.rows(), 8.0 * static_cast<double>(x.rows() * x.cols()), [&](Index row, int worker) {
    double* cells = scratch[worker];
    pack_rows(x.slice(row, 1), nullptr, cells, x.cols(), Missing::allow);
    for (Index j = 0; j < x.cols(); ++j)
      add(row, j % kMostLoadings,
          std::isnan(cells[j]) ? kGapStandsAt : (cells[j] - context.mean[j]) * scales[j]);
  });
  return sketch;
}

}  // namespace

std::vector<std::vector<Index>> near_copies(const DataView& x, const std::vector<Index>& rows,
                                            double isolation) {
  const Index n = length(rows);
  if (n < 2 || n > kMostRows) return {};
  const Index most_copies = std::clamp<Index>(n / 20, 8, 64);
  const Matrix sketch = sketch_of(x.select_rows(rows));
  const auto points = linalg::as_array(sketch);
  const double tolerance =
      kTolerance * std::sqrt((points.rowwise() - points.colwise().mean()).square().mean());
  if (!std::isnormal(tolerance)) return {};
  const std::vector<Index> order =
      stable_order(n, [&](Index a, Index b) { return sketch(a, 0) < sketch(b, 0); });
  const auto distance = [&](Index a, Index b) {
    return (points.row(order[a]) - points.row(order[b])).abs().maxCoeff();
  };
  // By their places in that order, and no more than `most`.
  const auto within = [&](Index centre, double reach, Index most) {
    std::vector<Index> found{centre};
    for (const Index step : {1, -1}) {
      for (Index i = centre + step; i >= 0 && i < n && length(found) < most; i += step) {
        if (std::abs(sketch(order[i], 0) - sketch(order[centre], 0)) > reach) break;
        if (distance(centre, i) <= reach) found.push_back(i);
      }
    }
    return found;
  };
  std::vector<std::vector<Index>> sets;
  std::vector<bool> is_taken(n);
  std::vector<Index> centres(n);
  std::iota(centres.begin(), centres.end(), 0);
  if (n > kProbedRows) Random(0).shuffle(centres);
  for (Index i = 0; i < n && (i < kProbedRows || !sets.empty()); ++i) {
    if (i % kTileRows == 0) check_interrupt();
    const Index centre = centres[i];
    if (is_taken[centre]) continue;
    std::vector<Index> set = within(centre, tolerance, most_copies + 1);
    if (length(set) > most_copies) continue;
    // In a dense table strangers come within the tolerance too, so the set ends at the last wide gap.
    std::sort(set.begin(), set.end(),
              [&](Index a, Index b) { return distance(centre, a) < distance(centre, b); });
    const auto reach = [&] { return isolation * distance(centre, set.back()); };
    bool is_apart = length(set) == 1 || within(centre, reach(), length(set) + 1).size() == set.size();
    while (!is_apart && length(set) > 1) {
      const double next = distance(centre, set.back());
      set.pop_back();
      is_apart = next > reach();
    }
    if (length(set) < 2 || std::any_of(set.begin(), set.end(), [&](Index one) { return is_taken[one]; }))
      continue;
    for (Index& member : set) {
      is_taken[member] = true;
      member = rows[order[member]];
    }
    std::sort(set.begin(), set.end());
    sets.push_back(std::move(set));
  }
  return sets;
}

}  // namespace patrec::held_out
