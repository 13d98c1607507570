#include "kernels/filter.hpp"

#include <cmath>

#include "kernels/bit_scan.hpp"
#include "kernels/simd/bytes.hpp"

#if defined(PATREC_ISA_BYTE_UNIT) && defined(__AMX_INT8__)
#define PATREC_HAS_TILES
#include "kernels/simd/tiles.hpp"
#endif

namespace patrec::kernels::PATREC_ISA {
namespace {

constexpr Index kDoubles = kWideLanes<double>;
constexpr Index kTileWidth = kByteVectors * kSumLanes;
constexpr auto kKeptNorm = static_cast<float>(1 - kFilterMargin);

/// Writes the centred and scaled point, padded with zeros, and returns its largest size.
PATREC_INLINE double place_in_frame(const double* point, const CodeFrame frame, double* out) {
  const auto origin = [&](Index j) {
    return frame.centre ? load_wide(frame.centre + j) : broadcast_wide(0.0);
  };
  Wide<double> sizes = broadcast_wide(0.0);
  Index j = 0;
  for (; j + kDoubles <= frame.cols; j += kDoubles) {
    const Wide<double> value = (load_wide(point + j) - origin(j)) * broadcast_wide(frame.scale);
    store(out + j, value);
    sizes = max(abs(value), sizes);
  }
  double largest = max_of(sizes);
  for (; j < frame.cols; ++j) {
    out[j] = (point[j] - (frame.centre ? frame.centre[j] : 0)) * frame.scale;
    if (std::fabs(out[j]) > largest) largest = std::fabs(out[j]);
  }
  for (; j % kDoubles != 0; ++j) out[j] = 0;
  return largest;
}

template <int kRange, int kBias>
PATREC_INLINE CodeTerms code(const double* point, const CodeFrame& frame, double* values, std::uint8_t* out,
                             Index group_stride) {
  const double largest = place_in_frame(point, frame, values);
  const Index groups = ceil_div(frame.cols, 4);
  const bool is_far = largest > 1 / kLeastRadius;
  if (is_far || largest < kLeastRadius / 1024) {
    for (Index group = 0; group < groups; ++group) std::memset(out + group * group_stride, kBias, 4);
    return {0, static_cast<float>(is_far ? kInfinity : kLeastRadius), 0, 0};
  }
  const double step = static_cast<float>(largest / kRange);
  const Wide<double> inverse = broadcast_wide(1 / step);
  const Wide<double> rounder = broadcast_wide(0x1.8p52);
  Wide<double> sum = broadcast_wide(0.0);
  Wide<double> squares = sum;
  Wide<double> errors = sum;
  for (Index group = 0; group < groups; group += kDoubles / 4) {
    const Wide<double> exact = load_wide(values + 4 * group) * inverse;
    const Wide<double> rounded = (exact + rounder) - rounder;
    sum += rounded;
    squares = fma(rounded, rounded, squares);
    errors = fma(exact - rounded, exact - rounded, errors);
    const std::uint64_t bytes = low_bytes(rounded + splat<Wide<double>>(kBias));
    const auto write = [&](Index at, std::uint32_t four) { std::memcpy(out + at * group_stride, &four, 4); };
    write(group, static_cast<std::uint32_t>(bytes));
    if (kDoubles > 4 && group + 1 < groups) write(group + 1, static_cast<std::uint32_t>(bytes >> 32U));
  }
  const double error = std::sqrt(sum_of(errors));
  const double radius = step * (error + kPointError * (std::sqrt(sum_of(squares)) + error)) + kLeastRadius;
  return {static_cast<float>(step), static_cast<float>(radius * (1 + kFilterMargin)),
          static_cast<float>(step * step * sum_of(squares)),
          static_cast<std::int32_t>(-kRowBias * sum_of(sum))};
}

CodeTerms code_row(const double* point, const CodeFrame& frame, double* scratch, std::uint8_t* out,
                   Index group_stride) {
  return code<127, kRowBias>(point, frame, scratch, out, group_stride);
}

CodeTerms code_query(const double* point, const CodeFrame& frame, double* scratch, std::uint8_t* out) {
  return code<kQueryRange, 0>(point, frame, scratch, out, 4);
}

/// The right side of the test.
PATREC_INLINE float bar_of(const CodedQuery& query) {
  return (kKeptNorm * query.terms.norm - query.reach * query.reach) / 2;
}

template <int kQueries>
PATREC_INLINE void multiply_tile(const CodedRows& rows, Index first, const CodedQuery* queries,
                                 std::int32_t* products, Index stride) {
  const std::uint8_t* vectors[kByteVectors];
  PATREC_UNROLL
  for (int v = 0; v < kByteVectors; ++v) {
    const Index lane = v * kSumLanes % kCodePanel;
    vectors[v] = rows.bytes + (first + v * kSumLanes - lane) * rows.row_bytes + 4 * lane;
  }
  Sums sums[kQueries][kByteVectors];
  PATREC_UNROLL
  for (int i = 0; i < kQueries * kByteVectors; ++i)
    sums[i / kByteVectors][i % kByteVectors] = every_sum(queries[i / kByteVectors].terms.bias);
  Index j = 0;
  do {
    Bytes fours[kByteVectors];
    PATREC_UNROLL
    for (int v = 0; v < kByteVectors; ++v) fours[v] = load_bytes(vectors[v] + j * kCodePanel);
    PATREC_UNROLL
    for (int q = 0; q < kQueries; ++q) {
      std::int32_t four = 0;
      std::memcpy(&four, queries[q].bytes + j, 4);
      const Bytes own = every_four(four);
      PATREC_UNROLL
      for (int v = 0; v < kByteVectors; ++v) sums[q][v] = add_products(sums[q][v], fours[v], own);
    }
    j += 4;
  } while (j < rows.row_bytes);
  PATREC_UNROLL
  for (int i = 0; i < kQueries * kByteVectors; ++i) {
    const Sums sum = sums[i / kByteVectors][i % kByteVectors];
    std::memcpy(products + i / kByteVectors * stride + i % kByteVectors * kSumLanes, &sum, sizeof sum);
  }
}

/// Tests the products of kQueries queries, whose results start at those of query `at`.
template <int kQueries>
PATREC_INLINE void mark_products(const CodedRows rows, const CodedQuery* queries, Index at,
                                 const FilterBlock block) {
  constexpr Index kFloats = kWideLanes<float>;
  const std::int32_t* const products = block.products + at * block.rows;
  Wide<float> steps[kQueries];
  Wide<float> reaches[kQueries];
  Wide<float> bars[kQueries];
  PATREC_UNROLL
  for (int q = 0; q < kQueries; ++q) {
    steps[q] = broadcast_wide(queries[q].terms.step);
    reaches[q] = broadcast_wide(queries[q].reach);
    bars[q] = broadcast_wide(bar_of(queries[q]));
  }
  auto* const marks = reinterpret_cast<std::uint8_t*>(block.marks) + at * block.rows / 8;
  const Index mark_bytes = block.rows / 8;
  for (Index byte = 0; byte < mark_bytes; byte += kFloats / 8) {
    const Index row = block.first + 8 * byte;
    const Wide<float> step = load_wide(rows.steps + row);
    const Wide<float> radius = load_wide(rows.radii + row);
    const Wide<float> own =
        fnma(broadcast_wide(kKeptNorm), load_wide(rows.norms + row), radius * radius) * broadcast_wide(0.5F);
    PATREC_UNROLL
    for (int q = 0; q < kQueries; ++q) {
      const Wide<float> product = load_as_floats(products + q * block.rows + 8 * byte) * step;
      const unsigned passed = bits(bars[q] <= fma(product, steps[q], fma(reaches[q], radius, own)));
      std::memcpy(marks + q * mark_bytes + byte, &passed, kFloats / 8);
    }
  }
}

template <int kQueries>
void mark_queries(const CodedRows rows, const CodedQuery* queries, Index at, const FilterBlock block) {
  for (Index r = 0; r < block.rows; r += kTileWidth)
    multiply_tile<kQueries>(rows, block.first + r, queries, block.products + at * block.rows + r, block.rows);
  mark_products<kQueries>(rows, queries, at, block);
}

#if defined(PATREC_HAS_TILES)
/// On less, vectors are as quick.
constexpr Index kFewestTileBytes = 32;
constexpr Index kFewestTileQueries = 3;
#endif

Index marked_queries([[maybe_unused]] Index row_bytes) {
#if defined(PATREC_HAS_TILES)
  if (row_bytes >= kFewestTileBytes) return 2 * kTileLines;
#endif
  return 12;
}

void mark(const CodedRows& rows, const CodedQuery* queries, Index n_queries, const FilterBlock& block) {
  Index q = 0;
#if defined(PATREC_HAS_TILES)
  if (rows.row_bytes >= kFewestTileBytes && n_queries >= kFewestTileQueries) {
    multiply_in_tiles(rows, queries, n_queries, block);
    for (; q + 8 <= n_queries; q += 8) mark_products<8>(rows, queries + q, q, block);
    for (; q < n_queries; ++q) mark_products<1>(rows, queries + q, q, block);
  }
#endif
  for (; q + kByteQueries <= n_queries; q += kByteQueries)
    mark_queries<kByteQueries>(rows, queries + q, q, block);
  for (; q < n_queries; ++q) mark_queries<1>(rows, queries + q, q, block);
}

PATREC_INLINE std::int32_t multiply_pair(const std::uint8_t* row, const CodedQuery& query, Index size) {
  constexpr Index kBytes = 4 * kSumLanes;
  Sums sums = every_sum(0);
  PATREC_UNROLL_BY_FOUR
  for (Index j = 0; j < size; j += kBytes)
    sums = add_products(sums, load_bytes(row + j), load_bytes(query.bytes + j));
  // Unsigned, since the sum may wrap before the bias brings it back.
  std::uint32_t lanes[kSumLanes];
  std::memcpy(lanes, &sums, sizeof sums);
  auto total = static_cast<std::uint32_t>(query.terms.bias);
  for (const std::uint32_t lane : lanes) total += lane;
  return static_cast<std::int32_t>(total);
}

Index list(const FilterBlock& block, std::uint16_t* listed) {
  Index count = 0;
  for (Index word = 0; word < block.rows / kMarkRows; ++word) {
    for (std::uint64_t marked = block.marks[word]; marked != 0; marked &= marked - 1)
      listed[count++] = static_cast<std::uint16_t>(word * kMarkRows + lowest_bit(marked));
  }
  return count;
}

Index refine(const CodedRows& rows, const CodedQuery& query, const FilterBlock& block, std::uint16_t* listed,
             Index count) {
  const float bar = bar_of(query);
  Index kept = 0;
  for (Index i = 0; i < count; ++i) {
    const std::uint16_t r = listed[kept] = listed[i];
    const Index row = block.first + r;
    block.products[r] = multiply_pair(rows.bytes + row * rows.row_bytes, query, rows.row_bytes);
    const float radius = rows.radii[row];
    const float side = static_cast<float>(block.products[r]) * rows.steps[row] * query.terms.step +
                       (query.reach * radius + (radius * radius - kKeptNorm * rows.norms[row]) / 2);
    kept += bar <= side ? 1 : 0;
  }
  return kept;
}

}  // namespace

const FilterKernels filter_set_table = {code_row, code_query, marked_queries, mark, list, refine};

}  // namespace patrec::kernels::PATREC_ISA
