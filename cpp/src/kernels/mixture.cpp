#include "kernels/mixture.hpp"

#include <cstring>

#include "kernels/math.hpp"

namespace patrec::kernels::PATREC_ISA {
namespace {

constexpr double kLargest = 0x1.fffffffffffffp1023;
constexpr unsigned kEveryLane = 0b1111;

PATREC_INLINE Vec zero() { return broadcast(0.0); }
PATREC_INLINE Index padded(Index dims) { return (dims + kLanes - 1) / kLanes * kLanes; }

// Strips of this many vectors hide the latency of the exponential.
constexpr int kWide = 6;
constexpr Index kWideRows = kWide * kLanes;

template <int kVectors>
PATREC_INLINE void find_highest(const double* scores, Index components, Vec (&highest)[kVectors]) {
  // A finite start keeps a row whose scores are all -infinity from becoming NaN.
  PATREC_UNROLL
  for (Vec& lanes : highest) lanes = broadcast(-kLargest);
  for (Index k = 0; k < components; ++k) {
    PATREC_UNROLL
    for (int v = 0; v < kVectors; ++v)
      highest[v] = max(load(scores + k * kTileRows + v * kLanes), highest[v]);
  }
}

template <int kVectors>
void log_sum_exp_strip(const double* scores, Index components, double* out) {
  Vec best[kVectors];
  find_highest(scores, components, best);
  Vec sum[kVectors] = {};
  for (Index k = 0; k < components; ++k) {
    Vec share[kVectors];
    PATREC_UNROLL
    for (int v = 0; v < kVectors; ++v) share[v] = load(scores + k * kTileRows + v * kLanes) - best[v];
    exp_each(share);
    PATREC_UNROLL
    for (int v = 0; v < kVectors; ++v) sum[v] += share[v];
  }
  PATREC_UNROLL
  for (int v = 0; v < kVectors; ++v) store(out + v * kLanes, best[v] + log(sum[v]));
}

void log_sum_exp(const double* scores, Index components, Index rows, double* out) {
  Index r = 0;
  for (; r + kWideRows <= rows; r += kWideRows) log_sum_exp_strip<kWide>(scores + r, components, out + r);
  for (; r < rows; r += kLanes) log_sum_exp_strip<1>(scores + r, components, out + r);
}

void best_component(const double* scores, Index components, Index rows, double* out) {
  for (Index r = 0; r < rows; r += kLanes) {
    Vec best = load(scores + r);
    Vec number = zero();
    for (Index k = 1; k < components; ++k) {
      const Vec score = load(scores + k * kTileRows + r);
      number = select(best < score, broadcast(static_cast<double>(k)), number);
      best = max(score, best);
    }
    store(out + r, number);
  }
}

// Overwrites one component's scores in a strip by exp(score - best), and adds those to `shares`.
template <int kVectors>
PATREC_INLINE void exponentiate(double* scores, const double* best, double reach, double* shares) {
  Vec share[kVectors];
  PATREC_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    const Vec gap = max(load(scores + v * kLanes), broadcast(-kLargest)) - load(best + v * kLanes);
    share[v] = select(gap < broadcast(-reach), broadcast(-kLargest), gap);
  }
  exp_each(share);
  PATREC_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    store(scores + v * kLanes, share[v]);
    store(shares + v * kLanes, load(shares + v * kLanes) + share[v]);
  }
}

struct LogLikelihood {
  Vec sum = zero();
  // Rows of weight 1 share a logarithm. No factor exceeds the number of components, so none overflows.
  Vec product = broadcast(1.0);
};

template <int kVectors>
PATREC_INLINE void softmax_strip(double* scores, Index components, const double* weights, double reach,
                                 LogLikelihood& total) {
  // These lie in memory, since the exponentials need every register.
  alignas(32) double best[kVectors * kLanes];
  alignas(32) double shares[kVectors * kLanes] = {};
  Vec scale[kVectors];
  find_highest(scores, components, scale);
  PATREC_UNROLL
  for (int v = 0; v < kVectors; ++v) store(best + v * kLanes, scale[v]);
  for (Index k = 0; k < components; ++k) exponentiate<kVectors>(scores + k * kTileRows, best, reach, shares);
  for (int v = 0; v < kVectors; ++v) {
    const Vec weight = load(weights + v * kLanes);
    const Vec sum = load(shares + v * kLanes);
    total.sum = fma(weight, load(best + v * kLanes), total.sum);
    if (bits(weight == broadcast(1.0)) == kEveryLane) {
      total.product *= sum;
    } else {
      total.sum = fma(weight, log(sum), total.sum);
    }
  }
  PATREC_UNROLL
  for (int v = 0; v < kVectors; ++v) scale[v] = load(weights + v * kLanes) / load(shares + v * kLanes);
  for (Index k = 0; k < components; ++k, scores += kTileRows) {
    PATREC_UNROLL
    for (int v = 0; v < kVectors; ++v) store(scores + v * kLanes, load(scores + v * kLanes) * scale[v]);
  }
}

double softmax(double* scores, Index components, Index rows, const double* weights, double reach) {
  LogLikelihood total;
  Index r = 0;
  for (; r + kWideRows <= rows; r += kWideRows) {
    softmax_strip<kWide>(scores + r, components, weights + r, reach, total);
  }
  for (; r < rows; r += kLanes) softmax_strip<1>(scores + r, components, weights + r, reach, total);
  return sum_of(total.sum + log(total.product));
}

template <int kDims, bool kDiagonal>
void add_all_rows(const double* tile, Index rows, const double* weights, const ComponentSums& sums) {
  Vec total = zero();
  Vec centre[kDims];
  Vec first[kDims];
  Vec second[kDims][kDims];
  PATREC_UNROLL
  for (int i = 0; i < kDims; ++i) {
    centre[i] = broadcast(sums.centre[i]);
    first[i] = zero();
    PATREC_UNROLL
    for (int j = 0; j < kDims; ++j) second[i][j] = zero();
  }
  for (Index r = 0; r < rows; r += kLanes) {
    const Vec weight = load(weights + r);
    total += weight;
    Vec deviation[kDims];
    PATREC_UNROLL
    for (int i = 0; i < kDims; ++i) {
      deviation[i] = load(tile + i * kTileRows + r) - centre[i];
      const Vec weighted = weight * deviation[i];
      first[i] += weighted;
      PATREC_UNROLL
      for (int j = kDiagonal ? i : 0; j <= i; ++j) second[i][j] = fma(weighted, deviation[j], second[i][j]);
    }
  }
  *sums.weight += sum_of(total);
  PATREC_UNROLL
  for (int i = 0; i < kDims; ++i) {
    sums.first[i] += sum_of(first[i]);
    PATREC_UNROLL
    for (int j = kDiagonal ? i : 0; j <= i; ++j) {
      sums.second[(kDiagonal ? 0 : i * kLanes) + j] += sum_of(second[i][j]);
    }
  }
}

void add_narrow(const double* tile, Index dims, Index rows, const double* weights,
                const ComponentSums& sums) {
  using Add = void (*)(const double*, Index, const double*, const ComponentSums&);
  constexpr Add kByShape[kNarrowDims][2] = {{add_all_rows<1, true>, add_all_rows<1, true>},
                                            {add_all_rows<2, false>, add_all_rows<2, true>},
                                            {add_all_rows<3, false>, add_all_rows<3, true>}};
  kByShape[dims - 1][sums.is_diagonal ? 1 : 0](tile, rows, weights, sums);
}

void tile_to_rows(const double* tile, Index dims, Index rows, double* by_row) {
  const Index stride = padded(dims);
  for (Index j = 0; j < dims; j += kLanes) {
    for (Index r = 0; r < rows; r += kLanes) {
      Vec block[kLanes];
      PATREC_UNROLL
      for (Index i = 0; i < kLanes; ++i)
        block[i] = j + i < dims ? load(tile + (j + i) * kTileRows + r) : zero();
      transpose(block[0], block[1], block[2], block[3]);
      PATREC_UNROLL
      for (Index i = 0; i < kLanes; ++i) store(by_row + (r + i) * stride + j, block[i]);
    }
  }
}

/// The rows of a tile that have weight in one component.
struct ActiveRows {
  unsigned char numbers[kTileRows + kLanes];
  Index count;
};

// Which rows count is unpredictable, so they are listed without a branch. Returns their weight.
PATREC_INLINE double find_active(const double* weights, Index rows, ActiveRows& active) {
  static constexpr unsigned char kSetLanes[16][kLanes] = {
      {},  {0},    {1},    {0, 1},    {2},    {0, 2},    {1, 2},    {0, 1, 2},
      {3}, {0, 3}, {1, 3}, {0, 1, 3}, {2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3}};
  static constexpr unsigned char kSetCount[16] = {0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4};
  Vec total = zero();
  Index count = 0;
  std::uint32_t first_rows = 0;
  for (Index r = 0; r < rows; r += kLanes, first_rows += 0x04040404U) {
    const Vec weight = load(weights + r);
    total += weight;
    const unsigned mask = bits(zero() < weight);
    std::uint32_t numbers = 0;
    std::memcpy(&numbers, kSetLanes[mask], sizeof numbers);
    numbers += first_rows;
    std::memcpy(active.numbers + count, &numbers, sizeof numbers);
    count += kSetCount[mask];
  }
  active.count = count;
  return sum_of(total);
}

/// One component's view of a tile, from some column on. Rows are `stride` apart.
struct Strip {
  const double* rows;
  const double* centre;
  double* first;
  double* squares;     ///< for diagonal sums
  double* deviations;  ///< for full sums: the active rows less the centre,
  double* weighted;    ///< and those times their weights
  Index stride;
};

template <int kVectors, bool kDiagonal>
void centre_strip(const Strip& strip, Index column, const ActiveRows& active, const double* weights) {
  const Index stride = strip.stride;
  const double* rows = strip.rows + column;
  double* deviations = strip.deviations + column;
  double* weighted_rows = strip.weighted + column;
  Vec centre[kVectors];
  Vec first[kVectors];
  Vec squares[kVectors];
  PATREC_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    centre[v] = load(strip.centre + column + v * kLanes);
    first[v] = load(strip.first + column + v * kLanes);
    squares[v] = kDiagonal ? load(strip.squares + column + v * kLanes) : zero();
  }
  for (Index i = 0, count = active.count; i < count; ++i) {
    const Index row = active.numbers[i];
    const Vec weight = broadcast(weights[row]);
    PATREC_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const Vec deviation = load(rows + row * stride + v * kLanes) - centre[v];
      const Vec weighted = weight * deviation;
      first[v] += weighted;
      if constexpr (kDiagonal) {
        squares[v] = fma(weighted, deviation, squares[v]);
      } else {
        store(deviations + i * stride + v * kLanes, deviation);
        store(weighted_rows + i * stride + v * kLanes, weighted);
      }
    }
  }
  PATREC_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    store(strip.first + column + v * kLanes, first[v]);
    if constexpr (kDiagonal) store(strip.squares + column + v * kLanes, squares[v]);
  }
}

template <bool kDiagonal>
PATREC_INLINE void centre_rows(const Strip& strip, const ActiveRows& active, const double* weights) {
  Index column = 0;
  for (; column + 4 * kLanes <= strip.stride; column += 4 * kLanes) {
    centre_strip<4, kDiagonal>(strip, column, active, weights);
  }
  const Index left = (strip.stride - column) / kLanes;
  if (left == 3) centre_strip<3, kDiagonal>(strip, column, active, weights);
  if (left == 2) centre_strip<2, kDiagonal>(strip, column, active, weights);
  if (left == 1) centre_strip<1, kDiagonal>(strip, column, active, weights);
}

/// Adds the products of kHeight columns of `left` with 4 kVectors columns of `right`.
template <int kHeight, int kVectors>
void add_products(const double* left, const double* right, Index count, Index stride, double* out) {
  Vec block[kHeight][kVectors];
  PATREC_UNROLL
  for (int i = 0; i < kHeight; ++i) {
    PATREC_UNROLL
    for (int v = 0; v < kVectors; ++v) block[i][v] = load(out + i * stride + v * kLanes);
  }
  for (Index r = 0; r < count; ++r, left += stride, right += stride) {
    Vec columns[kVectors];
    PATREC_UNROLL
    for (int v = 0; v < kVectors; ++v) columns[v] = load(right + v * kLanes);
    PATREC_UNROLL
    for (int i = 0; i < kHeight; ++i) {
      const Vec factor = broadcast(left[i]);
      PATREC_UNROLL
      for (int v = 0; v < kVectors; ++v) block[i][v] = fma(factor, columns[v], block[i][v]);
    }
  }
  PATREC_UNROLL
  for (int i = 0; i < kHeight; ++i) {
    PATREC_UNROLL
    for (int v = 0; v < kVectors; ++v) store(out + i * stride + v * kLanes, block[i][v]);
  }
}

/// Adds to kHeight rows of the lower triangle, from row `top`.
template <int kHeight>
void add_band(const Strip& strip, Index top, Index count, double* second) {
  const double* left = strip.weighted + top;
  const double* right = strip.deviations;
  double* out = second + top * strip.stride;
  Index vectors = top / kLanes + 1;
  // Four vectors go as two and two, since one alone has too few sums to hide the latency.
  for (; vectors >= 3 && vectors != 4; vectors -= 3, right += 3 * kLanes, out += 3 * kLanes) {
    add_products<kHeight, 3>(left, right, count, strip.stride, out);
  }
  for (; vectors >= 2; vectors -= 2, right += 2 * kLanes, out += 2 * kLanes) {
    add_products<kHeight, 2>(left, right, count, strip.stride, out);
  }
  if (vectors == 1) add_products<kHeight, 1>(left, right, count, strip.stride, out);
}

bool add_weighted_rows(const double* by_row, Index dims, Index rows, const double* weights, Index most,
                       const ComponentSums& sums, double* scratch) {
  ActiveRows active;
  const double weight = find_active(weights, rows, active);
  if (active.count > most) return false;
  if (active.count == 0) return true;
  *sums.weight += weight;
  const Index stride = padded(dims);
  store(scratch + stride - kLanes, zero());
  std::memcpy(scratch, sums.centre, dims * sizeof(double));
  const Strip strip{by_row,      scratch,          sums.first,
                    sums.second, scratch + stride, scratch + (1 + active.count) * stride,
                    stride};
  if (sums.is_diagonal) {
    centre_rows<true>(strip, active, weights);
    return true;
  }
  centre_rows<false>(strip, active, weights);
  Index top = 0;
  for (; top + kLanes <= dims; top += kLanes) add_band<4>(strip, top, active.count, sums.second);
  if (dims - top == 3) add_band<3>(strip, top, active.count, sums.second);
  if (dims - top == 2) add_band<2>(strip, top, active.count, sums.second);
  if (dims - top == 1) add_band<1>(strip, top, active.count, sums.second);
  return true;
}

void student(double* scores, Index rows, double scale, double power, double offset) {
  for (Index r = 0; r < rows; r += kLanes) {
    const Vec excess = min(load(scores + r) * broadcast(-2 * scale), broadcast(kLargest));
    store(scores + r, fnma(broadcast(power), log1p(excess), broadcast(offset)));
  }
}

void student_product(const double* tile, Index dims, Index rows, const double* centre, const double* scales,
                     double power, double offset, double* scores) {
  const Vec limit = broadcast(1e150);
  for (Index r = 0; r < rows; r += kLanes) {
    // One logarithm serves many columns: it is taken only before their product could overflow.
    Vec excess = zero();  // of that product over 1
    Vec sum = zero();
    for (Index j = 0; j < dims; ++j) {
      const Vec deviation = load(tile + j * kTileRows + r) - broadcast(centre[j]);
      const Vec term = min(deviation * broadcast(scales[j]) * deviation, limit);
      excess = fma(excess, term, excess + term);
      const Mask is_large = limit < excess;
      if (any(is_large)) {
        sum += select(is_large, log(excess), zero());
        excess = zero_where(is_large, excess);
      }
    }
    store(scores + r, fnma(broadcast(power), sum + log1p(excess), broadcast(offset)));
  }
}

}  // namespace

const MixtureKernels mixture_table = {log_sum_exp,  best_component,    softmax, add_narrow,
                                      tile_to_rows, add_weighted_rows, student, student_product};

}  // namespace patrec::kernels::PATREC_ISA
