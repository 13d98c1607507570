#include "kernels/pack.hpp"

#include <cstring>

#include "kernels/simd.hpp"

namespace patrec::kernels::PATREC_ISA {
namespace {

constexpr Index kBytesAhead = 2048;

template <class T>
PATREC_INLINE double read_cell(const char* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return static_cast<double>(value);
}

template <class T>
PATREC_INLINE Vec read_adjacent(const char* address) {
  if constexpr (std::is_same_v<T, double>) {
    return load(reinterpret_cast<const double*>(address));
  } else if constexpr (std::is_same_v<T, float>) {
    return load_widened(reinterpret_cast<const float*>(address));
  } else {
    return from_lanes(read_cell<T>(address), read_cell<T>(address + sizeof(T)),
                      read_cell<T>(address + 2 * sizeof(T)), read_cell<T>(address + 3 * sizeof(T)));
  }
}

PATREC_INLINE void put(double* to, Vec values) { store(to, values); }
PATREC_INLINE void put(float* to, Vec values) { store_narrowed(to, values); }

PATREC_INLINE const char* row_address(const Cells& cells, Index row) {
  return cells.data + (cells.row_numbers != nullptr ? cells.row_numbers[row] : row) * cells.row_stride;
}

// Selected rows lie apart, where the hardware does not look ahead.
PATREC_INLINE void prefetch_rows(const Cells& cells, Index first, Index count, Index row_bytes) {
  for (Index row = first; row < lesser(first + count, cells.rows); ++row) {
    for (Index byte = 0; byte < lesser(row_bytes + 56, 512); byte += 64)
      prefetch(row_address(cells, row) + byte);
  }
}

template <class T, class Out>
Vec pack_adjacent_rows(const Cells& cells, Index rows, const double* centre, Out* tile) {
  Vec sum = broadcast(0.0);
  for (Index j = 0; j < cells.cols; ++j) {
    const Vec shift = broadcast(centre != nullptr ? centre[j] : 0.0);
    const char* column = cells.data + j * cells.col_stride;
    Vec column_sum = broadcast(0.0);
    for (Index r = 0; r < rows; r += kLanes) {
      const Vec values = read_adjacent<T>(column + r * sizeof(T)) - shift;
      put(tile + j * kTileRows + r, values);
      column_sum += values;
    }
    sum += column_sum;
  }
  return sum;
}

template <class T, class Out>
Vec pack_by_fours(const Cells& cells, Index rows, const double* centre, Out* tile) {
  constexpr Index kSize = sizeof(T);
  const Index cols = cells.cols;
  const Index col_stride = cells.col_stride;
  const Index block_cols = col_stride == kSize ? cols / kLanes * kLanes : 0;
  const bool looks_ahead = cells.row_numbers != nullptr && block_cols > 0;
  const bool rows_adjoin = cells.row_numbers == nullptr && cells.row_stride == cols * kSize;
  if (looks_ahead) prefetch_rows(cells, 0, 12, cols * kSize);
  Vec sum = broadcast(0.0);
  for (Index r = 0; r < rows; r += kLanes) {
    if (looks_ahead) prefetch_rows(cells, r + 12, kLanes, cols * kSize);
    const char* from[kLanes] = {row_address(cells, r), row_address(cells, r + 1), row_address(cells, r + 2),
                                row_address(cells, r + 3)};
    for (Index j = 0; j < block_cols; j += kLanes) {
      // The hardware does not look ahead across pages. Each turn uses up this much of adjoining rows.
      for (Index byte = 0; rows_adjoin && byte < kLanes * kLanes * kSize; byte += 64)
        prefetch(from[0] + kBytesAhead + kLanes * (cols + j) * kSize + byte);
      const Vec shift = centre != nullptr ? load(centre + j) : broadcast(0.0);
      Vec block[kLanes];
      PATREC_UNROLL
      for (Index i = 0; i < kLanes; ++i) block[i] = read_adjacent<T>(from[i] + j * kSize) - shift;
      sum += (block[0] + block[1]) + (block[2] + block[3]);
      transpose(block[0], block[1], block[2], block[3]);
      PATREC_UNROLL
      for (Index i = 0; i < kLanes; ++i) put(tile + (j + i) * kTileRows + r, block[i]);
    }
    Vec rest = broadcast(0.0);
    for (Index j = block_cols; j < cols; ++j) {
      const Index offset = j * col_stride;
      const Vec values = from_lanes(read_cell<T>(from[0] + offset), read_cell<T>(from[1] + offset),
                                    read_cell<T>(from[2] + offset), read_cell<T>(from[3] + offset)) -
                         broadcast(centre != nullptr ? centre[j] : 0.0);
      put(tile + j * kTileRows + r, values);
      rest += values;
    }
    sum += rest;
  }
  return sum;
}

// Rows too short for a vector are read a column at a time.
template <class T, class Out>
Vec pack_short_rows(const Cells& cells, Index rows, const double* centre, Out* tile) {
  const Index step = cells.row_stride;
  Vec sum = zero();
  for (Index j = 0; j < cells.cols; ++j, tile += kTileRows) {
    const Vec shift = broadcast(centre != nullptr ? centre[j] : 0.0);
    const char* cell = cells.data + j * cells.col_stride;
    for (Index r = 0; r < rows; r += kLanes, cell += kLanes * step) {
      prefetch(cell + kBytesAhead);
      const Vec values = from_lanes(read_cell<T>(cell), read_cell<T>(cell + step),
                                    read_cell<T>(cell + 2 * step), read_cell<T>(cell + 3 * step)) -
                         shift;
      put(tile + r, values);
      sum += values;
    }
  }
  return sum;
}

template <class T, class Out>
double typed_by_column(const Cells& cells, const double* centre, Out* tile) {
  const Index whole = cells.rows / kLanes * kLanes;
  const bool rows_adjoin = cells.row_numbers == nullptr && cells.row_stride == Index{sizeof(T)};
  const bool are_short = std::is_floating_point_v<T> && cells.row_numbers == nullptr && cells.cols < kLanes;
  double sum = sum_of(rows_adjoin ? pack_adjacent_rows<T>(cells, whole, centre, tile)
                      : are_short ? pack_short_rows<T>(cells, whole, centre, tile)
                                  : pack_by_fours<T>(cells, whole, centre, tile));
  if (whole == kTileRows) return sum;
  for (Index j = 0; j < cells.cols; ++j) {
    Out* column = tile + j * kTileRows;
    for (Index r = whole; r < kTileRows; r += kLanes) put(column + r, broadcast(0.0));
    for (Index r = whole; r < cells.rows; ++r) {
      column[r] = static_cast<Out>(read_cell<T>(row_address(cells, r) + j * cells.col_stride) -
                                   (centre != nullptr ? centre[j] : 0.0));
      sum += column[r];
    }
  }
  return sum;
}

template <class T, class Out>
double typed_by_row(const Cells& cells, const double* centre, Out* out, Index stride) {
  constexpr Index kSize = sizeof(T);
  const Index block_cols = cells.col_stride == kSize ? cells.cols / kLanes * kLanes : 0;
  Vec sum = broadcast(0.0);
  double tail_sum = 0;
  for (Index r = 0; r < cells.rows; ++r, out += stride) {
    if (cells.row_numbers != nullptr && block_cols > 0) prefetch_rows(cells, r + 8, 1, cells.cols * kSize);
    const char* from = row_address(cells, r);
    const auto move = [&](Index j) PATREC_INLINE_LAMBDA {
      const Vec values =
          read_adjacent<T>(from + j * kSize) - (centre != nullptr ? load(centre + j) : broadcast(0.0));
      put(out + j, values);
      return values;
    };
    Index first = 0;
    // Sums in turn would wait for each other, and the hardware does not look ahead across pages.
    for (; first + 4 * kLanes <= block_cols; first += 4 * kLanes) {
      for (Index byte = 0; byte < 4 * kLanes * kSize; byte += 64)
        prefetch(from + first * kSize + kBytesAhead + byte);
      sum += (move(first) + move(first + kLanes)) + (move(first + 2 * kLanes) + move(first + 3 * kLanes));
    }
    for (; first < block_cols; first += kLanes) sum += move(first);
    for (Index j = block_cols; j < cells.cols; ++j) {
      out[j] =
          static_cast<Out>(read_cell<T>(from + j * cells.col_stride) - (centre != nullptr ? centre[j] : 0.0));
      tail_sum += out[j];
    }
  }
  return sum_of(sum) + tail_sum;
}

#if defined(PATREC_ISA_AVX2)
/// Takes the leading columns of a whole tile of plain rows, and returns how many. A difference of two floats
/// rounds to the same float without passing through a double.
Index pack_plain_floats(const Cells& cells, const double* centre, float* tile) {
  constexpr Index kSize = sizeof(float);
  if (cells.rows < kTileRows || cells.row_numbers != nullptr || cells.col_stride != kSize ||
      cells.row_stride % kSize != 0)
    return 0;
  Index cols = 0;
  while (cols < cells.cols && centre[cols] > -1e30 && centre[cols] < 1e30 &&
         static_cast<float>(centre[cols]) == centre[cols])
    ++cols;
  cols -= cols % 4;
  const Index stride = cells.row_stride / kSize;
  // Sixteen rows fill a line of each column.
  for (Index r = 0; r < kTileRows; r += 2 * kFloatLanes) {
    const float* rows = reinterpret_cast<const float*>(cells.data) + r * stride;
    for (Index j = 0; j < cols; j += 4) {
      VecF low[4];
      VecF high[4];
      load_columns(rows + j, stride, low);
      load_columns(rows + kFloatLanes * stride + j, stride, high);
      PATREC_UNROLL
      for (int i = 0; i < 4; ++i) {
        const VecF shift = broadcast(static_cast<float>(centre[j + i]));
        store(tile + (j + i) * kTileRows + r, low[i] - shift);
        store(tile + (j + i) * kTileRows + r + kFloatLanes, high[i] - shift);
      }
    }
  }
  return cols;
}
#else
Index pack_plain_floats(const Cells& /*cells*/, const double* /*centre*/, float* /*tile*/) { return 0; }
#endif

void floats_by_column(const Cells& cells, const double* centre, float* tile) {
  const Index done = pack_plain_floats(cells, centre, tile);
  Cells rest = cells;
  rest.data += done * cells.col_stride;
  rest.cols -= done;
  if (rest.cols > 0) typed_by_column<float>(rest, centre + done, tile + done * kTileRows);
}

double by_column(const Cells& cells, const double* centre, double* tile) {
  return visit_dtype(cells.dtype,
                     [&](auto type) { return typed_by_column<decltype(type)>(cells, centre, tile); });
}

double by_row(const Cells& cells, const double* centre, double* out, Index stride) {
  return visit_dtype(cells.dtype,
                     [&](auto type) { return typed_by_row<decltype(type)>(cells, centre, out, stride); });
}

ColumnSummary summarise_complete(const double* column) {
  constexpr Index kChains = 3;
  const Vec origin = broadcast(column[0]);
  Vec sum[kChains];
  Vec squares[kChains];
  Vec lowest = origin;
  Vec highest = origin;
  PATREC_UNROLL
  for (Index i = 0; i < kChains; ++i) sum[i] = squares[i] = broadcast(0.0);
  // Measured from one of its own values, a column loses at most a factor kTileRows of precision.
  for (Index r = 0; r < kTileRows; r += kChains * kLanes) {
    Vec values[kChains];
    PATREC_UNROLL
    for (Index i = 0; i < kChains; ++i) {
      values[i] = load(column + r + i * kLanes);
      const Vec deviation = values[i] - origin;
      sum[i] += deviation;
      squares[i] = fma(deviation, deviation, squares[i]);
    }
    lowest = min(lowest, min(values[0], min(values[1], values[2])));
    highest = max(highest, max(values[0], max(values[1], values[2])));
  }
  const double total = sum_of(sum[0] + sum[1] + sum[2]);
  const double shift = total * (1.0 / kTileRows);
  return {kTileRows, column[0] + shift, sum_of(squares[0] + squares[1] + squares[2]) - total * shift,
          min_of(lowest), max_of(highest)};
}

ColumnSummary summarise_weighted(const double* column, const double* weights) {
  const Vec zero = broadcast(0.0);
  Vec weight = zero;
  Vec sum = zero;
  Vec lowest = broadcast(kInfinity);
  Vec highest = broadcast(-kInfinity);
  for (Index r = 0; r < kTileRows; r += kLanes) {
    const Vec values = load(column + r);
    const Mask absent = is_nan(values) | (load(weights + r) == zero);
    weight += zero_where(absent, load(weights + r));
    sum += zero_where(absent, load(weights + r) * values);
    lowest = min(select(absent, lowest, values), lowest);
    highest = max(select(absent, highest, values), highest);
  }
  ColumnSummary summary{sum_of(weight), 0, 0, min_of(lowest), max_of(highest)};
  if (summary.weight == 0) return summary;
  summary.mean = summary.minimum == summary.maximum ? summary.minimum : sum_of(sum) / summary.weight;
  Vec scatter = zero;
  for (Index r = 0; r < kTileRows; r += kLanes) {
    const Vec deviation = load(column + r) - broadcast(summary.mean);
    scatter += zero_where(is_nan(deviation), load(weights + r) * deviation * deviation);
  }
  summary.scatter = sum_of(scatter);
  return summary;
}

void summarise(const double* tile, Index cols, const double* weights, ColumnSummary* out) {
  for (Index j = 0; j < cols; ++j) {
    const double* column = tile + j * kTileRows;
    out[j] = weights != nullptr ? summarise_weighted(column, weights) : summarise_complete(column);
  }
}

}  // namespace

const PackKernels pack_table = {by_column, by_row, floats_by_column, typed_by_row<float, float>, summarise};

}  // namespace patrec::kernels::PATREC_ISA
