#include "compose/mixture/kmeans.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/pack.hpp"
#include "runtime/constants.hpp"
#include "runtime/parallel.hpp"

namespace patrec::mixture {
namespace {

constexpr double kHardSpread = 1e-20;
// EM moves the centres on, so k-means need not be run to its end.
constexpr int kLloydSteps = 30;
constexpr double kLloydTolerance = 1e-3;
constexpr Index kRowsPerRandomMean = 8;

Vector row_weights(const DataView& x) {
  Vector weights(x.rows());
  for (Index row = 0; row < x.rows(); ++row) weights[row] = x.weight(row);
  return weights;
}

std::vector<Index> draw_rows(Vector chances, Index count, Random& random) {
  std::partial_sum(chances.begin(), chances.end(), chances.begin());
  std::vector<Index> rows(count);
  for (Index& row : rows) row = chances.back() > 0 ? random.pick(chances) : random.below(length(chances));
  return rows;
}

Matrix rows_at(const DataView& x, const std::vector<Index>& rows, const GaussianParameters& metric) {
  Matrix centres = copy_rows(x.select_rows(rows), Missing::allow);
  for (Index i = 0; i < centres.size(); ++i) {
    if (std::isnan(centres[i])) centres[i] = metric.means[i % x.cols()];
  }
  return centres;
}

// For each trial centre, what each row would cost if it were added: the lesser of its present cost
// and its weight times half its squared distance.
void try_centres(const DataView& x, const Components& trials, const Vector& weights, const Vector& present,
                 Matrix& costs) {
  const Vector no_offsets(trials.count());
  WorkerScratch<> memory(TileScratch::size(trials));
  parallel_blocks(x.rows(), kTileRows, row_cost(trials), [&](Index begin, Index count, int worker) {
    const TileScratch tile(trials, memory[worker]);
    score_distances(trials.bank, no_offsets.data(), x.slice(begin, count), tile.tile, tile.scores, tile.bank);
    for (Index k = 0; k < trials.count(); ++k) {
      const double* scores = tile.scores + k * kTileRows;
      double* out = &costs(k, begin);
      for (Index r = 0; r < count; ++r)
        out[r] = std::min(present[begin + r], -scores[r] * weights[begin + r]);
    }
  });
}

}  // namespace

Components around(Matrix centres, const GaussianParameters& metric, double spread) {
  const Index count = centres.rows();
  const Index copies = metric.type == CovarianceType::tied ? 1 : count;
  Vector covariances = repeated_rows(metric.covariances, copies).values();
  for (double& value : covariances) value *= spread;
  const Shape shape = covariance_shape(metric.type, count, metric.dims());
  return {Vector(count, 1 / static_cast<double>(count)),
          {metric.type, std::move(centres), Array<double>::from_values(shape, std::move(covariances)),
           metric.ignored}};
}

Components partition(Matrix centres, const GaussianParameters& metric) {
  return around(std::move(centres), metric, kHardSpread);
}

Matrix random_rows(const DataView& x, const GaussianParameters& metric, Index count, Random& random) {
  // The least of exponential waiting times are a weighted sample without replacement.
  std::vector<std::pair<double, Index>> arrivals(x.rows());
  for (Index row = 0; row < x.rows(); ++row) {
    arrivals[row] = {-std::log1p(-random.uniform()) / x.weight(row), row};
  }
  std::sort(arrivals.begin(), arrivals.end());
  std::vector<Index> rows(count);
  for (Index k = 0; k < count; ++k) rows[k] = arrivals[k % x.rows()].second;
  return rows_at(x, rows, metric);
}

Matrix means_of_random_rows(const DataView& x, const GaussianParameters& metric, Index count,
                            Random& random) {
  const Matrix rows = random_rows(x, metric, count * kRowsPerRandomMean, random);
  Matrix means(count, x.cols());
  for (Index row = 0; row < rows.rows(); ++row) {
    for (Index j = 0; j < x.cols(); ++j)
      means(row / kRowsPerRandomMean, j) += rows(row, j) / kRowsPerRandomMean;
  }
  return means;
}

Matrix spread_out_rows(const DataView& x, const GaussianParameters& metric, Index count, Random& random) {
  const Index n_trials = 2 + static_cast<Index>(std::log(static_cast<double>(count)));
  const Vector weights = row_weights(x);
  Vector present(x.rows(), kInfinity);
  Matrix costs(n_trials, x.rows());
  std::vector<Index> chosen;
  while (length(chosen) < count) {
    check_interrupt();
    const std::vector<Index> trials =
        chosen.empty() ? draw_rows(weights, 1, random) : draw_rows(present, n_trials, random);
    try_centres(x, around(rows_at(x, trials, metric), metric, 1), weights, present, costs);
    Vector totals(trials.size());
    for (Index k = 0; k < length(trials); ++k) totals[k] = std::reduce(costs.row(k), costs.row(k + 1));
    const Index best = std::min_element(totals.begin(), totals.end()) - totals.begin();
    present.assign(costs.row(best), costs.row(best + 1));
    chosen.push_back(trials[best]);
  }
  return rows_at(x, chosen, metric);
}

Matrix kmeans(const DataView& x, const GaussianParameters& metric, Matrix centres) {
  double earlier_cost = kInfinity;
  for (int step = 0; step < kLloydSteps; ++step) {
    check_interrupt();
    Components cells = partition(centres, metric);
    std::fill(cells.offsets.begin(), cells.offsets.end(), 0.0);
    const Expectation pass = expect(cells, Scatter::diagonal, x);
    for (Index k = 0; k < centres.rows(); ++k) {
      if (pass.moments.weights[k] > 0) std::copy_n(pass.moments.means.row(k), centres.cols(), centres.row(k));
    }
    const double cost = -pass.log_likelihood;
    if (earlier_cost - cost <= kLloydTolerance * std::abs(cost)) break;
    earlier_cost = cost;
  }
  return centres;
}

}  // namespace patrec::mixture
