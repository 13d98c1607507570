#include "em/table.hpp"

#include <numeric>

#include "runtime/parallel.hpp"

namespace patrec::em {

Vector Table::totals() const {
  Vector sums(members());
  for (Index begin = 0; begin < rows_; begin += kTileRows) {
    for (Index k = 0; k < members(); ++k) {
      const double* own = from(begin) + k * kTileRows;
      sums[k] += std::reduce(own, own + std::min(kTileRows, rows_ - begin));
    }
  }
  return sums;
}

void Table::for_each_tile(FunctionRef<void(Index, Index)> body) const {
  parallel_blocks(rows_, kTileRows, 30 * static_cast<double>(members()),
                  [&](Index begin, Index count, int) { body(begin, count); });
}

void Table::copy_to_rows(double* out) const {
  for_each_tile([&, width = members()](Index begin, Index count) {
    const double* tile = from(begin);
    for (Index r = 0; r < count; ++r) {
      for (Index k = 0; k < width; ++k) out[(begin + r) * width + k] = tile[k * kTileRows + r];
    }
  });
}

void score_under(const Densities& densities, const DataView& x, Table& scores) {
  ScoringPlan plan{kTileRows, 0, 0};
  for (Index k = 0; k < length(densities); ++k) {
    const ScoringPlan own = densities[k]->scoring_plan();
    if (own.block_rows <= kTileRows) {
      plan = {kTileRows, std::max(plan.scratch_size, own.scratch_size), plan.row_cost + own.row_cost};
      continue;
    }
    const Vector values = densities[k]->score_samples(x);
    for (Index row = 0; row < x.rows(); ++row) scores(k, row) = values[row];
  }
  std::vector<Index> tiled;
  for (Index k = 0; k < length(densities); ++k) {
    if (densities[k]->scoring_plan().block_rows <= kTileRows) tiled.push_back(k);
  }
  WorkerScratch<> scratch(plan.scratch_size);
  parallel_blocks(x.rows(), kTileRows, plan.row_cost, [&](Index begin, Index count, int worker) {
    for (const Index k : tiled) {
      double* out = &scores(k, begin);
      densities[k]->score_block(x.slice(begin, count), out, scratch[worker]);
      std::fill(out + count, out + kTileRows, 0.0);
    }
  });
}

}  // namespace patrec::em
