#include "svm/kernel_matrix.hpp"

#include "kernels/svm.hpp"
#include "svm/float_products.hpp"

namespace patrec::svm {
namespace {

constexpr Index kValuesSize = KernelMatrix::kMostRows * kTileRows;

Vector negated(Vector values) {
  for (double& value : values) value = -value;
  return values;
}

}  // namespace

KernelMatrix::Memory::Memory(const KernelSpace& space, Index cache_capacity)
    : cache(cache_capacity),
      scratch(kValuesSize + space.tile_size() + std::max(space.scratch_size(), with_floats(space).scratch_size())),
      block(kMostRows * kMostRows) {}

KernelMatrix::KernelMatrix(const KernelSpace& space, Memory& memory)
    : space_(space), cache_(memory.cache), scratch_(memory.scratch) {}

/// A cheap kernel is recomputed as quickly as a large matrix is fetched from main memory.
bool KernelMatrix::is_worth_caching() const {
  constexpr double kCheapKernel = 80;
  constexpr Index kSmallMatrix = 1024;
  return space_.value_cost >= kCheapKernel || rows_.rows() <= kSmallMatrix;
}

void KernelMatrix::start(const DataView& rows) {
  rows_ = rows;
  const Index count = ceil_div(rows.rows(), kTileRows);
  const Index wanted = space_.has_panels() ? count * space_.tile_size() : 0;
  double* const memory = cache_.reset(rows.rows(), is_worth_caching(), wanted);
  tiles_.assign(memory == nullptr ? 0 : count, {});
  if (memory == nullptr) return;
  parallel_blocks(rows.rows(), kTileRows, 4 * space_.value_cost, [&](Index begin, Index width, int worker) {
    const Index tile = begin / kTileRows;
    tiles_[tile] =
        load_tile(space_, rows.slice(begin, width), memory + tile * space_.tile_size(), scratch_[worker]);
  });
}

void KernelMatrix::fill_block(const std::vector<Index>& members, double* block, Index stride) {
  cache_.start_round();
  std::vector<Index> fresh_places;
  std::vector<Index> fresh_rows;
  std::vector<std::pair<Index, const double*>> cached;
  for (Index k = 0; k < length(members); ++k) {
    if (const double* const row = cache_.find(members[k])) {
      cached.emplace_back(k, row);
    } else {
      fresh_places.push_back(k);
      fresh_rows.push_back(members[k]);
    }
  }
  parallel_blocks(length(cached), 16, kFetchCost * static_cast<double>(stride),
                  [&](Index begin, Index count, int) {
                    for (Index c = begin; c < begin + count; ++c) {
                      const auto [k, row] = cached[c];
                      for (Index l = 0; l < length(members); ++l) block[k * stride + l] = row[members[l]];
                    }
                  });
  for (const Index k : fresh_places) {
    for (const auto& [l, row] : cached) block[k * stride + l] = block[l * stride + k];
  }
  const DataView fresh = rows_.select_rows(std::move(fresh_rows));
  for_each_tile(fresh, fresh, {}, 0, [&](Index begin, Index width, const double* values) {
    for (const Index k : fresh_places) {
      for (Index r = 0; r < width; ++r) block[k * stride + fresh_places[begin + r]] = values[r];
      values += kTileRows;
    }
  });
}

void KernelMatrix::subtract(const Changes& changes, double* residuals) {
  const Index count = length(changes.rows);
  std::vector<const double*> cached(count);
  std::vector<Index> fresh_rows;
  std::vector<double*> homes;
  for (Index k = 0; k < count; ++k) {
    cached[k] = cache_.find(changes.rows[k]);
    if (cached[k] != nullptr) continue;
    fresh_rows.push_back(changes.rows[k]);
    homes.push_back(cache_.admit(changes.rows[k]));
  }
  const Vector weights = negated(changes.amounts);
  const auto add_tile = [&](Index begin, Index width, const double* values) {
    const double* sources[kMostRows];
    for (Index k = 0, fresh = 0; k < count; ++k) {
      if (cached[k] != nullptr) {
        sources[k] = cached[k] + begin;
        continue;
      }
      sources[k] = values + fresh * kTileRows;
      if (homes[fresh] != nullptr) std::copy_n(sources[k], round_up(width, 4), homes[fresh] + begin);
      ++fresh;
    }
    kernels::svm().add_rows(sources, weights.data(), count, width, residuals + begin);
  };
  for_each_tile(rows_.select_rows(std::move(fresh_rows)), rows_, tiles_, count, add_tile);
}

void KernelMatrix::subtract_between(const DataView& rows, const Changes& changes, const DataView& others,
                                    double* residuals) {
  const DataView changed = rows.select_rows(changes.rows);
  const Vector weights = negated(changes.amounts);
  for (Index first = 0; first < changed.rows(); first += kMostRows) {
    const Index count = std::min(kMostRows, changed.rows() - first);
    for_each_tile(changed.slice(first, count), others, {}, 0,
                  [&](Index begin, Index width, const double* values) {
                    const double* sources[kMostRows];
                    for (Index k = 0; k < count; ++k) sources[k] = values + k * kTileRows;
                    kernels::svm().add_rows(sources, &weights[first], count, width, residuals + begin);
                  });
  }
}

void KernelMatrix::for_each_tile(const DataView& rows, const DataView& columns,
                                 const std::vector<KernelTile>& loaded, Index fetched, TileUser use) {
  const KernelRows prepared(space_, rows);
  const double cost =
      static_cast<double>(rows.rows()) * space_.value_cost + static_cast<double>(fetched) * kFetchCost;
  parallel_blocks(columns.rows(), kTileRows, cost, [&](Index begin, Index width, int worker) {
    double* const values = scratch_[worker];
    double* const memory = values + kValuesSize;
    KernelTile own;
    if (loaded.empty() && rows.rows() > 0) {
      own = load_tile(space_, columns.slice(begin, width), memory, memory + space_.tile_size());
    }
    for (Index chunk = 0; chunk < prepared.chunks(); ++chunk) {
      prepared.evaluate(chunk, loaded.empty() ? own : loaded[begin / kTileRows],
                        values + chunk * KernelRows::kChunkRows * kTileRows);
    }
    use(begin, width, values);
  });
}

}  // namespace patrec::svm
