#include "density/gaussian/gapped_tile.hpp"

#include <algorithm>
#include <cmath>
#include <new>

#include "density/gaussian/scoring_tile.hpp"
#include "kernels/gaussian.hpp"
#include "kernels/mixture.hpp"
#include "model/pack.hpp"
#include "runtime/constants.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

using kernels::GapQuad;

constexpr Index kQuadRows = 4;
constexpr Index kQuadDoubles = round_up(kTileRows / kQuadRows * Index{sizeof(GapQuad)} / 8, 8);
// So many Gaussians with one covariance share each factorisation.
constexpr Index kTiedBatch = 12;
// Completed tiles are worth keeping while they stay in cache.
constexpr Index kMostKeptDoubles = 65536;
constexpr double kSignatureRange = 256;
// From this many columns on, the systems of one tile take long enough to be worth interrupting.
constexpr Index kSlowDims = 128;

Index batch_size(const GaussianBank& bank) {
  return bank.type() == CovarianceType::tied ? std::min(bank.count(), kTiedBatch) : 1;
}

Index completed_size(const GaussianBank& bank) { return (bank.dims() + 1) * kTileRows; }

bool can_keep_tiles(const GaussianBank& bank) {
  return bank.has_matrices() && bank.count() * completed_size(bank) <= kMostKeptDoubles;
}

Index inverting_size(const GaussianBank& bank) {
  return bank.has_matrices() ? kernels::gap_inverting_scratch(bank.dims()) : 0;
}

Index solving_size(const GaussianBank& bank) {
  return round_up(bank.has_matrices() ? kernels::gap_solving_scratch(bank.dims()) : bank.dims(), 8);
}

// Lists the gaps of a quad's rows. `columns` has room for one gap more than any of them has.
void list_columns(const GapQuad& quad, const double* by_row, Index dims, std::int32_t* columns) {
  for (Index lane = 0; lane < kQuadRows; ++lane) {
    const double* row = by_row + quad.rows[lane] * round_up(dims, kernels::kPadding);
    Index found = 0;
    for (Index j = 0; j < dims; ++j) {
      columns[found * kQuadRows + lane] = static_cast<std::int32_t>(j);
      found += std::isnan(row[j]) ? 1 : 0;
    }
    for (; found < quad.counts[kQuadRows - 1]; ++found) {
      columns[found * kQuadRows + lane] = static_cast<std::int32_t>(dims);
    }
  }
}

}  // namespace

Index GappedTile::scratch_size(const GaussianBank& bank) {
  const Index lists =
      kQuadDoubles + (round_up(bank.dims(), kernels::kPadding) + bank.dims() / 2 + 1) * kTileRows;
  return kTileRows + batch_size(bank) * completed_size(bank) + solving_size(bank) +
         (bank.has_matrices() ? lists : 0);
}

Index GappedTile::pass_scratch_size(const GaussianBank& bank) {
  return inverting_size(bank) + (can_keep_tiles(bank) ? bank.count() * completed_size(bank) : 0);
}

GappedTile::GappedTile(const GaussianBank& bank, const double* tile, Index rows, double* scratch,
                       double* pass_scratch)
    : bank_(&bank),
      tables_(&bank.gap_tables()),
      tile_(tile),
      rows_(rows),
      bank_scratch_(scratch),
      counts_(scratch + bank.whitening_scratch_size()),
      completed_(counts_ + kTileRows),
      solving_(completed_ + batch_size(bank) * completed_size(bank)),
      inverting_(pass_scratch),
      keeps_tiles_(pass_scratch != nullptr && can_keep_tiles(bank)) {
  double signatures[kTileRows];
  kernels::gaps().count(tile, rows, bank.dims(), counts_, signatures);
  if (!bank.has_matrices()) return;
  by_row_ = solving_ + solving_size(bank);
  kernels::mixture().tile_to_rows(tile, bank.dims(), rows, by_row_);
  list_gaps(signatures, by_row_ + round_up(bank.dims(), kernels::kPadding) * kTileRows);
  if (keeps_tiles_) completed_ = pass_scratch + inverting_size(bank);
  kernels::gaps().fill(tile, kTileRows, bank.dims(), bank.means_.data(), completed_, nullptr, nullptr);
  for (Index i = 1; i < (keeps_tiles_ ? bank.count() : batch_size(bank)); ++i) {
    std::copy_n(completed_, bank.dims() * kTileRows, completed_ + i * completed_size(bank));
  }
}

// Rows are sorted so that the lanes of a quad have about as many gaps, and equal patterns meet.
void GappedTile::list_gaps(const double* signatures, double* memory) {
  struct Keyed {
    double key;
    std::int32_t row;
  };
  Keyed sorted[kTileRows];
  Index count = 0;
  for (std::int32_t r = 0; r < rows_; ++r) {
    sorted[count] = {counts_[r] * kSignatureRange + signatures[r], r};
    count += counts_[r] > 0 ? 1 : 0;
  }
  std::sort(sorted, sorted + count, [](const Keyed& a, const Keyed& b) { return a.key < b.key; });
  n_quads_ = ceil_div(count, kQuadRows);
  auto* quads = new (memory) GapQuad[n_quads_];
  auto* columns = new (memory + kQuadDoubles) std::int32_t[(bank_->dims() + 1) * kTileRows];
  for (Index q = 0; q < n_quads_; ++q) {
    GapQuad& quad = quads[q];
    quad.lanes = static_cast<std::int32_t>(std::min(kQuadRows, count - q * kQuadRows));
    for (Index lane = 0; lane < kQuadRows; ++lane) {
      quad.rows[lane] = sorted[std::min(q * kQuadRows + lane, count - 1)].row;
      quad.counts[lane] = static_cast<std::int32_t>(counts_[quad.rows[lane]]);
    }
    list_columns(quad, by_row_, bank_->dims(), columns);
    quad.columns = columns;
    columns += quad.counts[kQuadRows - 1] * kQuadRows;
    quad.repeats = q > 0 && std::equal(quads[q - 1].columns, quad.columns, quad.columns,
                                       static_cast<const std::int32_t*>(columns));
  }
  quads_ = quads;
}

kernels::GapSystems GappedTile::systems(Index k) const {
  if (bank_->dims() >= kSlowDims) check_interrupt();
  return {quads_, n_quads_, bank_->dims(), by_row_, tables_->precisions.row(bank_->covariance_of(k))};
}

// Calls `use(k, scores, volumes)`, with the scores of the completed rows. Null offsets are zero.
template <class Use>
void GappedTile::for_each_gaussian(const double* offsets, const Use& use) const {
  const GaussianBank& bank = *bank_;
  const Index batch = batch_size(bank);
  double scores[kTileRows];
  double volumes[kTileRows] = {};
  for (Index k = 0; k < bank.count(); ++k) {
    const double offset = offsets != nullptr ? offsets[k] : 0;
    const double* mean = bank.means_.row(k);
    const double* factor = bank.factors_.row(bank.covariance_of(k));
    if (bank.has_matrices()) {
      double* completed = completed_ + (keeps_tiles_ ? k : k % batch) * completed_size(bank);
      if (k % batch == 0) {
        kernels::gaps().complete(systems(k), tables_->padded_means.row(k), std::min(batch, bank.count() - k),
                                 completed, volumes, solving_);
      }
      kernels::gaussian().full_log_density(completed, rows_, bank.dims(), mean, factor, offset, scores,
                                           bank_scratch_);
    } else {
      kernels::gaps().diagonal(tile_, rows_, bank.dims(), mean, factor, tables_->column_volumes.row(k),
                               offset, scores, volumes);
    }
    use(k, scores, volumes);
  }
}

void GappedTile::log_densities(const double* offsets, double* out, Index stride) const {
  const bool has_blank_row = std::count(counts_, counts_ + rows_, static_cast<double>(bank_->dims())) > 0;
  if (bank_->type() == CovarianceType::tied || has_blank_row) {
    bank_->log_densities(tile_, rows_, offsets, out, stride, bank_scratch_);
    return replace_log_densities(offsets, out, stride);
  }
  for_each_gaussian(offsets, [&](Index k, const double* scores, const double* volumes) {
    // Fours, which compilers turn into vectors.
    double* own = out + k * stride;
    for (Index r = 0, rows = rows_; r < rows; r += 4) {
      const double sums[] = {scores[r] + volumes[r], scores[r + 1] + volumes[r + 1],
                             scores[r + 2] + volumes[r + 2], scores[r + 3] + volumes[r + 3]};
      std::copy_n(sums, 4, own + r);
    }
  });
}

void GappedTile::replace_log_densities(const double* offsets, double* out, Index stride) const {
  std::int32_t gapped[kTileRows];
  Index count = 0;
  for (std::int32_t r = 0; r < rows_; ++r) {
    gapped[count] = r;
    count += counts_[r] > 0 ? 1 : 0;
  }
  for_each_gaussian(offsets, [&](Index k, const double* scores, const double* volumes) {
    for (Index i = 0; i < count; ++i) {
      const Index r = gapped[i];
      // A row with nothing observed has a density of exactly 1.
      out[k * stride + r] =
          gaps(r) == bank_->dims() ? offsets[k] - bank_->log_normaliser(k) : scores[r] + volumes[r];
    }
  });
}

void GappedTile::for_each_exponent(FunctionRef<void(Index, const double*, const double*)> use) const {
  for_each_gaussian(nullptr, use);
}

const double* GappedTile::completed(Index k, const double* weights) const {
  return expect(k, weights, kernels::SpreadSums{nullptr, 0, nullptr});
}

const double* GappedTile::expect(Index k, const double* weights, MomentSums& sums,
                                 double* gap_weights) const {
  const Index stride = sums.form() == Scatter::diagonal ? 0 : sums.stride();
  return expect(k, weights, kernels::SpreadSums{sums.second(k), stride, gap_weights});
}

const double* GappedTile::expect(Index k, const double* weights, const kernels::SpreadSums& spread) const {
  const auto& kernel = kernels::gaps();
  if (bank_->has_matrices()) {
    const double* mean = keeps_tiles_ ? nullptr : tables_->padded_means.row(k);
    kernel.expect(systems(k), mean, weights, completed_, spread, solving_, inverting_);
    return completed_ + (keeps_tiles_ ? k * completed_size(*bank_) : 0);
  }
  double* gap_weights = solving_;
  kernel.fill(tile_, rows_, bank_->dims(), bank_->means_.row(k), completed_, weights, gap_weights);
  for (Index j = 0; spread.values != nullptr && j < bank_->dims(); ++j) {
    const double scale = bank_->factors_(k, j);
    if (scale > 0) spread.values[j * (spread.stride + 1)] += gap_weights[j] / scale / scale;
    spread.gap_weights[j] += gap_weights[j];
  }
  return completed_;
}

std::optional<GappedTile> score_rows(const GaussianBank& bank, const double* offsets, const DataView& rows,
                                     double* tile, double* out, Index stride, double* scratch) {
  if (!pack_tile_to_score(rows, nullptr, tile, Missing::allow)) {
    bank.log_densities(tile, rows.rows(), offsets, out, stride, scratch);
    return std::nullopt;
  }
  const GappedTile gaps(bank, tile, rows.rows(), scratch);
  gaps.log_densities(offsets, out, stride);
  return gaps;
}

void score_distances(const GaussianBank& bank, const double* no_offsets, const DataView& rows, double* tile,
                     double* out, double* scratch) {
  if (pack_tile(rows, nullptr, tile, Missing::allow)) {
    GappedTile(bank, tile, rows.rows(), scratch)
        .for_each_exponent([&](Index k, const double* exponents, const double* /*volumes*/) {
          std::copy_n(exponents, round_up(rows.rows(), kernels::kPadding), out + k * kTileRows);
        });
  } else {
    bank.log_densities(tile, rows.rows(), no_offsets, out, kTileRows, scratch);
  }
}

Matrix impute_rows(const GaussianBank& bank, const Vector& offsets, const DataView& x) {
  const Index dims = bank.dims();
  Matrix result(x.rows(), dims);
  WorkerScratch<> scratch((2 * dims + bank.count()) * kTileRows + bank.scratch_size());
  const Vector ones(kTileRows, 1.0);
  parallel_blocks(x.rows(), kTileRows, 4 * bank.row_cost(), [&](Index begin, Index count, int worker) {
    const DataView rows = x.slice(begin, count);
    if (!pack_rows(rows, nullptr, result.row(begin), dims, Missing::allow)) return;
    double* tile = scratch[worker];
    double* blend = tile + dims * kTileRows;
    double* shares = blend + dims * kTileRows;
    const std::optional<GappedTile> gaps =
        score_rows(bank, offsets.data(), rows, tile, shares, kTileRows, shares + bank.count() * kTileRows);
    if (!gaps) return;
    kernels::mixture().softmax(shares, bank.count(), count, ones.data(), kInfinity);
    std::fill_n(blend, dims * kTileRows, 0.0);
    for (Index k = 0; k < bank.count(); ++k, shares += kTileRows) {
      const double* completed = gaps->completed(k, shares);
      for (Index at = 0; at < dims * kTileRows; at += kTileRows) {
        for (Index r = 0; r < count; ++r) blend[at + r] += shares[r] * completed[at + r];
      }
    }
    for (Index r = 0; r < count; ++r) {
      double* row = result.row(begin + r);
      for (Index j = 0; j < dims; ++j) row[j] = std::isnan(row[j]) ? blend[j * kTileRows + r] : row[j];
    }
  });
  return result;
}

}  // namespace patrec
