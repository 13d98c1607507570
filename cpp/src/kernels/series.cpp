#include "kernels/series.hpp"

#include "kernels/simd.hpp"

namespace patrec::kernels::PATREC_ISA {
namespace {

using V = Wide<double>;
constexpr Index kTerms = kSeriesTerms;
constexpr int kRowVectors = kTerms / kWide;

/// The values from `from` on, and `fill` in the place of those past the last.
PATREC_INLINE V load_or(const double* values, Index from, Index count, double fill) {
  if (from + kWide <= count) return load_wide(values + from);
  double padded[kWide];
  for (Index i = 0; i < kWide; ++i) padded[i] = from + i < count ? values[from + i] : fill;
  return load_wide(padded);
}

PATREC_INLINE V from_anchor(const double* values, Index from, Index count, double anchor) {
  return load_or(values, from, count, anchor) - splat<V>(anchor);
}

SeriesEnds ends(const double* values, Index count) {
  V low = load_or(values, count / kWide * kWide, count, values[0]);
  V high = low;
  Index i = 0;
  for (; i + 2 * kWide <= count; i += 2 * kWide) {
    low = min(low, min(load_wide(values + i), load_wide(values + i + kWide)));
    high = max(high, max(load_wide(values + i), load_wide(values + i + kWide)));
  }
  const V rest = load_or(values, i, count, values[0]);
  return {min_of(min(low, rest)), max_of(max(high, rest))};
}

constexpr int kLaneNumberBits = kWide == 8 ? 3 : 2;
constexpr Index kTallyBatch = 128;

/// Adds the powers of a variable u to the two rows of a box. Its u^(2^b) are kTallyBatch apart.
PATREC_INLINE void tally_powers(const double* squarings, V weight, double* sums) {
  // Bit b of each lane's number, which says whether its power has the factor u^(2^b).
  static constexpr double kLaneBits[][8] = {
      {0, 1, 0, 1, 0, 1, 0, 1}, {0, 0, 1, 1, 0, 0, 1, 1}, {0, 0, 0, 0, 1, 1, 1, 1}};
  // Adding one of these rounds to a multiple of 2^-26, or of 2^-53.
  const V coarse_rounder = splat<V>(0x1.8p26);
  const V fine_rounder = splat<V>(0x1.8p-1);
  V powers = splat<V>(1);
  PATREC_UNROLL
  for (int b = 0; b < kLaneNumberBits; ++b) {
    const V factor = splat<V>(squarings[b * kTallyBatch]);
    powers = select(splat<V>(1) == load_wide(kLaneBits[b]), b == 0 ? factor : powers * factor, powers);
  }
  PATREC_UNROLL
  for (int v = 0; v < kRowVectors; ++v, sums += kWide) {
    const V coarse = (powers + coarse_rounder) - coarse_rounder;
    const V fine = ((powers - coarse) + fine_rounder) - fine_rounder;
    store(sums, fma(coarse, weight, load_wide(sums)));
    store(sums + kTerms, fma(fine, weight, load_wide(sums + kTerms)));
    powers *= splat<V>(squarings[kLaneNumberBits * kTallyBatch]);
  }
}

void tally(const SeriesPoints& points, const SeriesFrame& frame, double* sums) {
  // In one loop, a point's chain of steps would be too long for the processor to overlap it with the next.
  const V even_rounder = splat<V>(0x1.8p53);
  const double unit_weight = 1;
  double squarings[(kLaneNumberBits + 1) * kTallyBatch];
  double starts[kTallyBatch];
  for (Index first = 0; first < points.count; first += kTallyBatch) {
    const Index count = lesser(kTallyBatch, points.count - first);
    for (Index i = 0; i < count; i += kWide) {
      const V variable = fma(from_anchor(points.along, first + i, points.count, frame.anchor_along),
                             splat<V>(frame.scale_along), splat<V>(frame.offset_along));
      const V middle = max((variable + even_rounder) - even_rounder, splat<V>(0));
      V power = variable - middle;
      PATREC_UNROLL
      for (int b = 0; b <= kLaneNumberBits; ++b, power *= power)
        store(squarings + b * kTallyBatch + i, power);
      store(starts + i, middle * splat<V>(kTerms));
    }
    const double* weights = points.weights == nullptr ? &unit_weight : points.weights + first;
    const Index weight_stride = points.weights == nullptr ? 0 : 1;
    for (Index i = 0; i < count; ++i)
      tally_powers(squarings + i, splat<V>(weights[i * weight_stride]), sums + static_cast<Index>(starts[i]));
  }
}

void line_moments(const SeriesPoints& points, const SeriesFrame& frame, Index terms, double* out) {
  constexpr int kVectors = 4;
  V sums[kMostPowers];
  for (Index k = 0; k < terms; ++k) sums[k] = splat<V>(0);
  for (Index first = 0; first < points.count; first += kVectors * kWide) {
    V variable[kVectors];
    V power[kVectors];
    PATREC_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const Index from = first + v * kWide;
      variable[v] = fma(from_anchor(points.along, from, points.count, frame.anchor_along),
                        splat<V>(frame.scale_along), splat<V>(frame.offset_along));
      power[v] = load_or(points.weights, from, points.count, 0);
    }
    for (Index k = 0; k < terms; ++k) {
      sums[k] += (power[0] + power[1]) + (power[2] + power[3]);
      PATREC_UNROLL
      for (int v = 0; v < kVectors; ++v) power[v] *= variable[v];
    }
  }
  for (Index k = 0; k < terms; ++k) out[k] = sum_of(sums[k]);
}

/// Adds to kRows rows the products of their first `inner` columns in `left` with the rows of `right`.
template <int kRows>
PATREC_INLINE void add_product_rows(const double* left, const double* right, Index inner, double* out) {
  V sums[kRows][kRowVectors];
  PATREC_UNROLL
  for (int i = 0; i < kRows * kRowVectors; ++i) sums[i / kRowVectors][i % kRowVectors] = splat<V>(0);
  for (Index k = 0; k < inner; ++k) {
    PATREC_UNROLL
    for (int i = 0; i < kRows * kRowVectors; ++i) {
      V& sum = sums[i / kRowVectors][i % kRowVectors];
      sum = fma(splat<V>(left[i / kRowVectors * kTerms + k]),
                load_wide(right + k * kTerms + i % kRowVectors * kWide), sum);
    }
  }
  PATREC_UNROLL
  for (int i = 0; i < kRows * kRowVectors; ++i)
    store(out + i * kWide, load_wide(out + i * kWide) + sums[i / kRowVectors][i % kRowVectors]);
}

void add_square_product(const double* left, const double* right, Index inner, double* out) {
  constexpr int kRows = kRegisters / 2 / kRowVectors;
  for (Index row = 0; row < kTerms; row += kRows)
    add_product_rows<kRows>(left + row * kTerms, right, inner, out + row * kTerms);
}

/// Writes a row of powers for each of four values.
PATREC_INLINE void write_power_rows(const double* values, double* out) {
  const Vec value = load(values);
  const Vec square = value * value;
  Vec rows[] = {broadcast(1.0), value, square, square * value};
  double fourth[kLanes];
  store(fourth, square * square);
  transpose(rows[0], rows[1], rows[2], rows[3]);
  PATREC_UNROLL
  for (int r = 0; r < kLanes; ++r) {
    PATREC_UNROLL
    for (int k = 0; k < kTerms; k += kLanes) {
      store(out + r * kTerms + k, rows[r]);
      rows[r] *= broadcast(fourth[r]);
    }
  }
}

void plane_moments(const SeriesPoints& points, const SeriesFrame& frame, double* out) {
  for (Index i = 0; i < kTerms * kTerms; ++i) out[i] = 0;
  alignas(64) double across_powers[kTerms * kTerms];
  alignas(64) double along_powers[kTerms * kTerms];
  double along[kTerms];
  for (Index first = 0; first < points.count; first += kTerms) {
    const Index count = lesser(kTerms, points.count - first);
    for (Index r = 0; r < count; r += kWide) {
      const V gap = from_anchor(points.across, first + r, points.count, frame.anchor_across);
      const V across = fma(gap, splat<V>(frame.scale_across), splat<V>(frame.offset_across));
      store(along + r,
            fma(from_anchor(points.along, first + r, points.count, frame.anchor_along),
                splat<V>(frame.scale_along), fma(gap, splat<V>(frame.shear), splat<V>(frame.offset_along))));
      V power = load_or(points.weights, first + r, points.count, 0);
      PATREC_UNROLL
      for (int k = 0; k < kTerms; ++k) {
        store(across_powers + k * kTerms + r, power);
        power *= across;
      }
    }
    for (Index r = 0; r < count; r += kLanes) write_power_rows(along + r, along_powers + r * kTerms);
    add_square_product(across_powers, along_powers, count, out);
  }
}

void sum_products(const double* const* left, const double* const* right, Index count, Index rows,
                  double* out) {
  for (Index i = 0; i < rows * kTerms; ++i) out[i] = 0;
  for (Index i = 0; i < count; ++i) {
    if (rows == 1) {
      add_product_rows<1>(left[i], right[i], kTerms, out);
    } else {
      add_square_product(left[i], right[i], kTerms, out);
    }
  }
}

/// Horner's rule in the fourth power, for four terms at a time.
PATREC_INLINE double row_series(const double* row, double variable) {
  const double square = variable * variable;
  const Vec fourth = broadcast(square * square);
  Vec sum = load(row + kTerms - kLanes);
  PATREC_UNROLL
  for (int k = kTerms - 2 * kLanes; k >= 0; k -= kLanes) sum = fma(sum, fourth, load(row + k));
  return sum_of(sum * from_lanes(1, variable, square, square * variable));
}

double evaluate(const double* block, Index rows, const SeriesFrame& frame, double across, double along) {
  const double unsheared = (along - frame.anchor_along) * frame.scale_along + frame.offset_along;
  if (rows == 1) return row_series(block, unsheared);
  const double gap = across - frame.anchor_across;
  const V variable = splat<V>(gap * frame.scale_across + frame.offset_across);
  double row[kTerms];
  PATREC_UNROLL
  for (int v = 0; v < kRowVectors; ++v) {
    V sum = load_wide(block + (kTerms - 1) * kTerms + v * kWide);
    PATREC_UNROLL
    for (int k = kTerms - 2; k >= 0; --k) sum = fma(sum, variable, load_wide(block + k * kTerms + v * kWide));
    store(row + v * kWide, sum);
  }
  return row_series(row, unsheared + gap * frame.shear);
}

}  // namespace

const SeriesKernels series_table = {ends, tally, line_moments, plane_moments, sum_products, evaluate};

}  // namespace patrec::kernels::PATREC_ISA
