#include "compose/mixture/clumping.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "model/pack.hpp"

namespace patrec::mixture {
namespace {

// Cuts fall between bins. Odd, so that no edge lies at the mean, where rounding would choose the bin.
constexpr Index kBins = 47;
constexpr double kBinsPerDeviation = 7.7;
constexpr Index kMostParts = 8;
// Fewer values clump by chance.
constexpr Index kLeastRowsPerPart = 20;
// The share of the variance that rounding leaves when each part holds one value.
constexpr double kNothingLeft = 1e-10;

struct Sums {
  double weight = 0;
  double first = 0;
  double second = 0;
};

using Histogram = std::array<Sums, kBins>;

// One-dimensional k-means, solved exactly by dynamic programming.
double clumping_of(const Histogram& bins, Index count) {
  // The scatter of the bins from a first to a last one, as one part.
  std::array<std::array<double, kBins>, kBins> scatter{};
  for (Index first = 0; first < kBins; ++first) {
    Sums part;
    for (Index last = first; last < kBins; ++last) {
      part = {part.weight + bins[last].weight, part.first + bins[last].first,
              part.second + bins[last].second};
      scatter[first][last] = part.weight > 0 ? part.second - part.first * (part.first / part.weight) : 0;
    }
  }
  const double whole = scatter[0].back();
  std::array<double, kBins> least = scatter[0];
  double clumping = 1;
  for (Index parts = 2; parts <= kMostParts; ++parts) {
    for (Index last = kBins - 1; last > 0; --last) {
      for (Index first = 1; first <= last; ++first) {
        least[last] = std::min(least[last], least[first - 1] + scatter[first][last]);
      }
    }
    if (!(least.back() > kNothingLeft * whole)) return 1;
    if (parts <= count)
      clumping = std::max(clumping, whole / least.back() / static_cast<double>(parts * parts));
  }
  return clumping;
}

}  // namespace

Vector clumping_of(const DataView& x, const GaussianParameters& standard, Index count) {
  const Index dims = x.cols();
  Vector scales = standard.variances(0);
  for (double& scale : scales) scale = scale > 0 ? kBinsPerDeviation / std::sqrt(scale) : 0;
  std::vector<Histogram> columns(dims);
  std::vector<Index> seen(dims);
  Matrix tile(kTileRows, dims);
  for (Index begin = 0; begin < x.rows(); begin += kTileRows) {
    const DataView rows = x.slice(begin, std::min(kTileRows, x.rows() - begin));
    pack_rows(rows, nullptr, tile.data(), dims, Missing::allow);
    for (Index r = 0; r < rows.rows(); ++r) {
      const double weight = rows.weight(r);
      for (Index j = 0; j < dims; ++j) {
        const double z = (tile(r, j) - standard.means[j]) * scales[j];
        if (std::isnan(z)) continue;
        ++seen[j];
        Sums& bin = columns[j][static_cast<Index>(std::clamp(z + 0.5 * kBins, 0.0, kBins - 1.0))];
        bin = {bin.weight + weight, bin.first + weight * z, bin.second + weight * z * z};
      }
    }
  }
  Vector clumping(dims);
  for (Index j = 0; j < dims; ++j) {
    clumping[j] = clumping_of(columns[j], std::min(count, seen[j] / kLeastRowsPerPart));
  }
  return clumping;
}

}  // namespace patrec::mixture
