#include "compose/latent/search.hpp"

#include <cmath>
#include <set>

#include "compose/mixture/kmeans.hpp"
#include "kernels/mixture.hpp"
#include "model/pack.hpp"
#include "model/sparse_rows.hpp"
#include "runtime/fail.hpp"
#include "runtime/order.hpp"
#include "runtime/parallel.hpp"

namespace patrec::latent {
namespace {

constexpr em::Stopping kTrialRun{50, std::nullopt, -kInfinity, 3e-3};

// Each column as the ranks of its values, in which no row is wild and no column has a unit.
Matrix ranks_of(const DataView& x) {
  Matrix cells = copy_rows(x, Missing::allow);
  for (Index j = 0; j < x.cols(); ++j) {
    check_interrupt();
    Vector sorted;
    for (Index r = 0; r < x.rows(); ++r) {
      if (!std::isnan(cells(r, j))) sorted.push_back(cells(r, j));
    }
    std::sort(sorted.begin(), sorted.end());
    for (Index r = 0; r < x.rows(); ++r) {
      if (std::isnan(cells(r, j))) continue;
      const auto [low, high] = std::equal_range(sorted.begin(), sorted.end(), cells(r, j));
      cells(r, j) = static_cast<double>((low - sorted.begin()) + (high - sorted.begin()) - length(sorted)) /
                    static_cast<double>(length(sorted));
    }
  }
  return cells;
}

// A step counts as spread, or any flag would look like two perfect clusters.
GaussianParameters standard_units(const FitContext& context) {
  const Index dims = length(context.mean);
  GaussianParameters units{CovarianceType::diag, Matrix(1, dims), Matrix::filled({1, dims}, 1), {}};
  for (Index j = 0; j < dims; ++j) {
    const double variance = context.variance[j] + std::pow(context.step(j), 2);
    units.means[j] = std::isnan(context.mean[j]) ? 0 : context.mean[j];
    if (std::isnormal(variance * 1e-30)) units.covariances[j] = variance;
  }
  for (const Index j : constant_columns(context)) units.ignored.push_back(j);
  return units;
}

std::vector<Index> kmeans_owners(const DataView& x, const GaussianParameters& units, Index count,
                                 Random& random) {
  using namespace mixture;
  const Components cells = around(kmeans(x, units, spread_out_rows(x, units, count, random)), units, 1);
  std::vector<Index> owners(x.rows());
  for_each_scored_tile(cells, x, [&](Index begin, Index rows, const TileScratch& tile) {
    kernels::mixture().best_component(tile.scores, count, rows, tile.weights);
    for (Index r = 0; r < rows; ++r) owners[begin + r] = static_cast<Index>(tile.weights[r]);
  });
  return owners;
}

// Needs no distances, so it suits categories and sparse rows: half of each member's weight is on a few random
// rows, and half on them all.
em::Table leaning_on_random_rows(const DataView& x, Index count, Random& random) {
  constexpr Index kSeeds = 4;
  const double half = 0.5 / static_cast<double>(count);
  const double seed_weight = half * x.total_weight() / kSeeds;
  em::Table weights(x.rows(), count);
  for (Index k = 0; k < count; ++k) {
    for (Index row = 0; row < x.rows(); ++row) weights(k, row) = half * x.weight(row);
    for (Index seed = 0; seed < kSeeds; ++seed) weights(k, random.below(x.rows())) += seed_weight;
  }
  return weights;
}

}  // namespace

Index distinct_rows(const DataView& x, Index most) {
  std::set<std::pair<std::vector<Index>, Vector>> seen;
  for (Index begin = 0; begin < x.rows() && length(seen) < most; begin += kTileRows) {
    check_interrupt();
    SparseRows rows = SparseRows::of(x.slice(begin, std::min(kTileRows, x.rows() - begin)), Missing::allow);
    for (double& value : rows.values) value = std::isnan(value) ? kInfinity : value;
    for (Index r = 0; r < rows.rows() && length(seen) < most; ++r) {
      const Index first = rows.offsets[r];
      const Index last = rows.offsets[r + 1];
      seen.insert({{rows.indices.begin() + first, rows.indices.begin() + last},
                   {rows.values.begin() + first, rows.values.begin() + last}});
    }
  }
  return length(seen);
}

void require_distinct_rows(const DataView& x, Index count, const char* option) {
  const Index distinct = distinct_rows(x, count);
  require(distinct == count, option, " = ", count, " needs at least as many distinct rows; X has ", distinct,
          " among n_samples = ", x.rows(), ". Lower ", option);
}

std::shared_ptr<const em::Family> from_partition(const LatentOptions& options, const DataView& x,
                                                 const FitContext& context, Index count,
                                                 const std::vector<Index>& owners) {
  // What a member ruled out at the start it could never take up, so each gets a little of every row.
  const double stray = options.density->traits().is_normal ? 0 : 0.01;
  em::Table weights(x.rows(), count);
  for (Index row = 0; row < x.rows(); ++row) {
    for (Index k = 0; k < count; ++k)
      weights(k, row) =
          x.weight(row) * (stray / static_cast<double>(count) + (k == owners[row] ? 1 - stray : 0));
  }
  return em::family_of(options.density, x, context, count)->refitted(weights);
}

em::Ascent search(const LatentOptions& options, const em::Assignment& all, const em::Assignment& sample,
                  const FitContext& context, const std::vector<Matrix>& first_chances) {
  const Index count = first_chances[0].cols();
  const em::Stopping stopping{options.max_iter, options.tol};
  if (count == 1) {
    const std::vector<Index> owners(all.rows().rows());
    return em::ascend(all, {from_partition(options, all.rows(), context, 1, owners), first_chances[0]},
                      stopping);
  }
  const DataView& x = sample.rows();
  const Matrix ranks = x.is_sparse() || options.n_init == 1 ? Matrix() : ranks_of(x);
  const auto first_family = [&](Index run, Random& random) {
    if (x.is_sparse() || run % 3 == 2)
      return em::family_of(options.density, x, context, count)
          ->refitted(leaning_on_random_rows(x, count, random));
    const GaussianParameters rank_units{
        CovarianceType::diag, Matrix(1, x.cols()), Matrix::filled({1, x.cols()}, 1), {}};
    return from_partition(options, x, context, count,
                          run % 3 == 0 ? kmeans_owners(x, standard_units(context), count, random)
                                       : kmeans_owners(ranks, rank_units, count, random));
  };
  std::vector<std::pair<em::Merit, em::Ascent>> runs(options.n_init);
  const double cost = options.density->traits().fits_on_any_thread
                          ? 1e3 * static_cast<double>(x.rows() * count * options.n_init)
                          : 0;
  parallel_for(options.n_init, cost, [&](Index run, int) {
    report_progress("starts", run, options.n_init);
    const QuietProgress quiet;
    Random random(options.random_state, run + 1);
    em::Ascent tried = em::ascend(
        sample, {first_family(run, random), first_chances[run % length(first_chances)]}, kTrialRun);
    runs[run] = {tried.merit(), std::move(tried)};
  });
  Index best = 0;
  for (Index run = 1; run < length(runs); ++run)
    best = runs[run].first.exceeds(runs[best].first) ? run : best;
  em::Ascent start = std::move(runs[best].second);
  runs.clear();
  if (x.rows() < all.rows().rows()) {
    start.family = em::family_of(options.density, all.rows(), context, count, start.family->members());
    // What the sample never showed must stay within reach.
    for (Index i = 0; i < start.chances.size(); ++i)
      start.chances[i] += (first_chances[0][i] - start.chances[i]) / 100;
  }
  return em::ascend(all, std::move(start), stopping);
}

}  // namespace patrec::latent
