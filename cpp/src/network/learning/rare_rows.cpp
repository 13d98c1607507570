#include "network/learning/rare_rows.hpp"

#include <algorithm>

#include "model/pack.hpp"
#include "runtime/order.hpp"
#include "runtime/parallel.hpp"

namespace patrec::network {
namespace {

constexpr Index kCountedRows = 2048;
constexpr double kShareOfRank[] = {0.006, 0.0006};
// Beyond so many, nearly every row would hold some rare state.
constexpr Index kMostVariables = 8;

}  // namespace

std::vector<std::int32_t> RareRows::rank(const BayesianNetwork& network, const DataView& x) {
  counts_.resize(x.cols());
  // The stride is odd, so that it meets both of two alternating kinds of row.
  const Index stride = x.rows() / kCountedRows | 1;
  rows_ += static_cast<double>(ceil_div(x.rows(), stride) * stride);
  Vector least(x.cols(), rows_);
  for (Index v = 0; v < x.cols(); ++v) {
    counts_[v].resize(network.states(v).size());
    if (counts_[v].empty()) continue;
    for (Index r = 0; r < x.rows(); r += stride) {
      if (const double state = x.at(r, v); state >= 0) counts_[v][static_cast<Index>(state)] += stride;
    }
    least[v] = *std::min_element(counts_[v].begin(), counts_[v].end());
  }
  std::vector<Index> rare = ascending_order(least);
  rare.resize(std::min(length(rare), kMostVariables));
  while (!rare.empty() && least[rare.back()] >= kShareOfRank[0] * rows_) rare.pop_back();
  std::vector<std::int32_t> ranks(x.rows());
  if (rare.empty()) return ranks;
  const DataView columns = x.select_columns(rare);
  WorkerScratch<> tiles(columns.cols() * kTileRows);
  parallel_blocks(x.rows(), kTileRows, 8.0 * columns.cols(), [&](Index begin, Index count, int worker) {
    pack_tile(columns.slice(begin, count), nullptr, tiles[worker], Missing::allow);
    for (Index j = 0; j < columns.cols(); ++j) {
      const double* states = tiles[worker] + j * kTileRows;
      for (Index r = 0; r < count; ++r) {
        const double seen = states[r] >= 0 ? counts_[rare[j]][static_cast<Index>(states[r])] : rows_;
        if (seen >= kShareOfRank[0] * rows_) continue;
        ranks[begin + r] = std::max(ranks[begin + r], seen < kShareOfRank[1] * rows_ ? 2 : 1);
      }
    }
  });
  return ranks;
}

}  // namespace patrec::network
