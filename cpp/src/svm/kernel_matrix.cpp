#include "svm/kernel_matrix.hpp"

#include <numeric>

#include "kernels/svm.hpp"
#include "svm/float_products.hpp"

namespace patrec::svm {
namespace {

constexpr Index kValuesSize = KernelMatrix::kMostRows * kTileRows;

Vector negated(Vector values) {
  for (double& value : values) value = -value;
  return values;
}

void copy_values(const double* values, Index width, double* out) {
  std::copy_n(values, round_up(width, kernels::kPadding), out);
}
void copy_values(const double* values, Index width, float* out) {
  kernels::svm().round_row(values, width, out);
}

}  // namespace

KernelMatrix::Memory::Memory(const KernelSpace& space, Index cache_capacity)
    : cache(cache_capacity),
      scratch(kValuesSize + space.tile_size() +
              std::max(space.scratch_size(), with_floats(space).scratch_size())),
      block(kMostRows * kMostRows) {}

KernelMatrix::KernelMatrix(const KernelSpace& space, Memory& memory)
    : space_(space), cache_(memory.cache), scratch_(memory.scratch) {}

/// A cheap kernel is recomputed as quickly as a large matrix is fetched from main memory.
bool KernelMatrix::is_worth_caching() const {
  constexpr double kCheapKernel = 100;
  constexpr Index kSmallMatrix = 1024;
  return space_.value_cost >= kCheapKernel || rows_.rows() <= kSmallMatrix;
}

void KernelMatrix::start(const DataView& rows) {
  rows_ = rows;
  const Index count = ceil_div(rows.rows(), kTileRows);
  const bool is_one_block = rows.rows() <= kMostRows;
  const Index wanted = space_.has_panels() && !is_one_block ? count * space_.tile_size() : 0;
  double* const memory = cache_.reset(rows.rows(), space_.uses_floats, is_worth_caching(), wanted);
  tiles_.assign(memory == nullptr ? 0 : count, {});
  if (memory == nullptr) return;
  parallel_blocks(rows.rows(), kTileRows, 4 * space_.value_cost, [&](Index begin, Index width, int worker) {
    const Index tile = begin / kTileRows;
    tiles_[tile] =
        load_tile(space_, rows.slice(begin, width), memory + tile * space_.tile_size(), scratch_[worker]);
  });
}

void KernelMatrix::expect_all_rows(ClassPair classes) {
  constexpr double kDearKernel = 200;
  if (space_.value_cost < kDearKernel || !cache_.has_room_for_all()) return;
  if (!space_.uses_floats) return write_mirrored(rows_, 0, tiles_, admit_all_rows<double>().data());
  const std::vector<float*> homes = admit_all_rows<float>();
  if (classes.first == nullptr) return write_mirrored(rows_, 0, tiles_, homes.data());
  write_mirrored(rows_, classes.first->size, tiles_, homes.data());
  copy_class_kernel(*classes.first, 0, homes.data());
  copy_class_kernel(*classes.second, classes.first->size, homes.data());
}

template <class T>
std::vector<T*> KernelMatrix::admit_all_rows() {
  const Index size = rows_.rows();
  std::vector<T*> homes(size);
  for (Index i = 0; i < size; ++i) {
    homes[i] = static_cast<T*>(cache_.admit(i));
    std::fill(homes[i] + size, homes[i] + round_up(size, kernels::kPadding), T{});
  }
  return homes;
}

template <class T>
void KernelMatrix::write_mirrored(const DataView& rows, Index first, const std::vector<KernelTile>& loaded,
                                  T* const* homes) {
  const Index step = first > 0 ? kMostRows : 2 * kTileRows;
  for (Index top = first; top < rows.rows(); top += step) {
    const Index count = std::min(step, rows.rows() - top);
    const auto write = [&](Index begin, Index width, const double* values) {
      for (Index i = 0; i < count; ++i) copy_values(values + i * kTileRows, width, homes[top + i] + begin);
      for (Index r = 0; r < width && begin < top; ++r) {
        T* const out = homes[begin + r] + top;
        for (Index i = 0; i < count; ++i) out[i] = static_cast<T>(values[i * kTileRows + r]);
      }
    };
    for_each_tile(rows.slice(top, count), rows.slice(0, first > 0 ? first : top + count), loaded, 0, write);
  }
}

void KernelMatrix::copy_class_kernel(const ClassKernel& kernel, Index first, float* const* homes) {
  const Buffer<float>& values = kernel.values.get([&] {
    Buffer<float> made(kernel.size * kernel.stride());
    prefer_huge_pages(made.data(), kernel.size * kernel.stride() * Index{sizeof(float)});
    std::vector<float*> lines(kernel.size);
    for (Index i = 0; i < kernel.size; ++i) lines[i] = &made[i * kernel.stride()];
    write_mirrored(rows_.slice(first, kernel.size), 0, {}, lines.data());
    return made;
  });
  for (Index i = 0; i < kernel.size; ++i)
    std::copy_n(&values[i * kernel.stride()], kernel.size, homes[first + i] + first);
}

void KernelMatrix::fill_block(const std::vector<Index>& members, double* block, Index stride) {
  if (space_.uses_floats) return fill_block_of<float>(members, block, stride);
  fill_block_of<double>(members, block, stride);
}

void KernelMatrix::subtract(const Changes& changes, double* residuals) {
  if (space_.uses_floats) return subtract_rows_of<float>(changes, residuals);
  subtract_rows_of<double>(changes, residuals);
}

template <class T>
void KernelMatrix::fill_block_of(const std::vector<Index>& members, double* block, Index stride) {
  cache_.start_round();
  std::vector<Index> fresh_places;
  std::vector<Index> fresh_rows;
  std::vector<std::pair<Index, const T*>> cached;
  for (Index k = 0; k < length(members); ++k) {
    if (const void* const row = cache_.find(members[k])) {
      cached.emplace_back(k, static_cast<const T*>(row));
    } else {
      fresh_places.push_back(k);
      fresh_rows.push_back(members[k]);
    }
  }
  // Cached rows come from main memory, which is quickest in order.
  std::vector<Index> order(cached.empty() ? 0 : members.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](Index a, Index b) { return members[a] < members[b]; });
  parallel_blocks(length(cached), 16, kFetchCost * static_cast<double>(stride),
                  [&](Index begin, Index count, int) {
                    for (Index c = begin; c < begin + count; ++c) {
                      const auto [k, row] = cached[c];
                      for (const Index l : order) block[k * stride + l] = row[members[l]];
                    }
                  });
  for (const Index k : fresh_places) {
    for (const auto& [l, row] : cached) block[k * stride + l] = block[l * stride + k];
  }
  fill_among<T>(rows_.select_rows(std::move(fresh_rows)), fresh_places, block, stride);
}

template <class T>
void KernelMatrix::fill_among(const DataView& rows, const std::vector<Index>& places, double* block,
                              Index stride) {
  static_assert(KernelRows::kChunkRows == kTileRows);
  KernelRows prepared(space_, rows, true);
  const double cost = static_cast<double>(rows.rows()) / 2 * space_.value_cost;
  parallel_blocks(rows.rows(), kTileRows, cost, [&](Index begin, Index width, int worker) {
    double* const values = scratch_[worker];
    double* const memory = values + kValuesSize;
    const DataView own = rows.slice(begin, width);
    const KernelTile tile = space_.has_panels() ? prepared.tile_of(begin / kTileRows, own)
                                                : load_tile(space_, own, memory, memory + space_.tile_size());
    for (Index first = begin; first < rows.rows(); first += kTileRows) {
      const Index count = std::min(kTileRows, rows.rows() - first);
      prepared.evaluate(first / kTileRows, tile, values);
      for (Index i = 0; i < count; ++i) {
        double* const out = block + places[first + i] * stride;
        for (Index r = 0; r < width; ++r) out[places[begin + r]] = static_cast<T>(values[i * kTileRows + r]);
      }
      for (Index r = 0; r < width && first > begin; ++r) {
        double* const out = block + places[begin + r] * stride;
        for (Index i = 0; i < count; ++i) out[places[first + i]] = static_cast<T>(values[i * kTileRows + r]);
      }
    }
  });
}

template <class T>
void KernelMatrix::subtract_rows_of(const Changes& changes, double* residuals) {
  const Index count = length(changes.rows);
  std::vector<const T*> cached(count);
  std::vector<Index> fresh_rows;
  std::vector<T*> homes;
  for (Index k = 0; k < count; ++k) {
    cached[k] = static_cast<const T*>(cache_.find(changes.rows[k]));
    if (cached[k] != nullptr) continue;
    fresh_rows.push_back(changes.rows[k]);
    homes.push_back(static_cast<T*>(cache_.admit(changes.rows[k])));
  }
  const Vector weights = negated(changes.amounts);
  const auto add_tile = [&](Index begin, Index width, double* values) {
    const T* sources[kMostRows];
    for (Index k = 0, fresh = 0; k < count; ++k) {
      if (cached[k] != nullptr) {
        sources[k] = cached[k] + begin;
        continue;
      }
      double* const own = values + fresh * kTileRows;
      T* const home = homes[fresh++];
      // Without a home, floats overwrite their doubles from the front.
      T* const kept = home != nullptr ? home + begin : reinterpret_cast<T*>(own);
      if (home != nullptr || std::is_same_v<T, float>) copy_values(own, width, kept);
      sources[k] = kept;
    }
    if constexpr (std::is_same_v<T, float>) {
      kernels::svm().add_float_rows(sources, weights.data(), count, width, residuals + begin);
    } else {
      kernels::svm().add_rows(sources, weights.data(), count, width, residuals + begin);
    }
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
