#include "kernels/mixture.hpp"

#include <cstring>

#include "kernels/math.hpp"
#include "kernels/outer_products.hpp"
#include "kernels/strips.hpp"

namespace patrec::kernels::PATREC_ISA {
namespace {

constexpr double kLargest = 0x1.fffffffffffffp1023;

PATREC_INLINE Index padded(Index dims) { return (dims + kPadding - 1) / kPadding * kPadding; }

// Strips of this many vectors hide the latency of the exponential.
constexpr int kStripVectors = 6;

template <class V, int kVecs>
PATREC_INLINE void find_highest(const double* scores, Index components, V (&highest)[kVecs]) {
  // A finite start keeps a row whose scores are all -infinity from becoming NaN.
  PATREC_UNROLL
  for (V& lanes : highest) lanes = splat<V>(-kLargest);
  for (Index k = 0; k < components; ++k) {
    PATREC_UNROLL
    for (int v = 0; v < kVecs; ++v)
      highest[v] = max(load_as<V>(scores + k * kTileRows + v * kLanesOf<V>), highest[v]);
  }
}

void log_sum_exp(const double* scores, Index components, Index rows, double* out) {
  for_each_strip<kStripVectors>(rows, [&](auto strip, Index r) {
    using S = decltype(strip);
    using V = typename S::V;
    V best[S::kVecs];
    find_highest(scores + r, components, best);
    V sum[S::kVecs] = {};
    for (Index k = 0; k < components; ++k) {
      V share[S::kVecs];
      PATREC_UNROLL
      for (int v = 0; v < S::kVecs; ++v)
        share[v] = load_as<V>(scores + k * kTileRows + r + v * S::kStep) - best[v];
      exp_each(share);
      PATREC_UNROLL
      for (int v = 0; v < S::kVecs; ++v) sum[v] += share[v];
    }
    PATREC_UNROLL
    for (int v = 0; v < S::kVecs; ++v) store(out + r + v * S::kStep, best[v] + log(sum[v]));
  });
}

void best_component(const double* scores, Index components, Index rows, double* out) {
  for_each_vector(rows, [&](auto number, Index r) {
    using V = decltype(number);
    V best = load_as<V>(scores + r);
    for (Index k = 1; k < components; ++k) {
      const V score = load_as<V>(scores + k * kTileRows + r);
      number = select(best < score, splat<V>(static_cast<double>(k)), number);
      best = max(score, best);
    }
    store(out + r, number);
  });
}

// Overwrites one component's scores in a strip by exp(score - best), and adds those to `shares`.
template <class S>
PATREC_INLINE void exponentiate(double* scores, const double* best, double reach, double* shares) {
  using V = typename S::V;
  V share[S::kVecs];
  PATREC_UNROLL
  for (int v = 0; v < S::kVecs; ++v)
    share[v] = max(load_as<V>(scores + v * S::kStep), splat<V>(-kLargest)) - load_as<V>(best + v * S::kStep);
  exp_each(share, reach < 708 ? -reach : -708);
  PATREC_UNROLL
  for (int v = 0; v < S::kVecs; ++v) {
    store(scores + v * S::kStep, share[v]);
    store(shares + v * S::kStep, load_as<V>(shares + v * S::kStep) + share[v]);
  }
}

// The rows' weighted log-likelihood, from each one's best score and its sum of shares.
double weighted_log_sum(const double* best, const double* shares, const double* weights, Index rows) {
  constexpr unsigned kEveryLane = 0b1111;
  Vec sum = zero();
  // Rows of weight 1 share a logarithm. No factor exceeds the number of components, so none overflows.
  Vec product = broadcast(1.0);
  for (Index r = 0; r < rows; r += kLanes) {
    const Vec weight = load(weights + r);
    sum = fma(weight, load(best + r), sum);
    if (bits(weight == broadcast(1.0)) == kEveryLane) {
      product *= load(shares + r);
    } else {
      sum = fma(weight, log(load(shares + r)), sum);
    }
  }
  return sum_of(sum + log(product));
}

double softmax(double* scores, Index components, Index rows, const double* weights, double reach) {
  // These lie in memory, since the exponentials need every register.
  alignas(64) double best[kTileRows];
  alignas(64) double shares[kTileRows];
  for_each_strip<kStripVectors>(rows, [&](auto strip, Index r) {
    using S = decltype(strip);
    using V = typename S::V;
    V scale[S::kVecs];
    find_highest(scores + r, components, scale);
    PATREC_UNROLL
    for (int v = 0; v < S::kVecs; ++v) {
      store(best + r + v * S::kStep, scale[v]);
      store(shares + r + v * S::kStep, splat<V>(0));
    }
    for (Index k = 0; k < components; ++k)
      exponentiate<S>(scores + k * kTileRows + r, best + r, reach, shares + r);
    PATREC_UNROLL
    for (int v = 0; v < S::kVecs; ++v)
      scale[v] = load_as<V>(weights + r + v * S::kStep) / load_as<V>(shares + r + v * S::kStep);
    for (Index k = 0; k < components; ++k) {
      double* cells = scores + k * kTileRows + r;
      PATREC_UNROLL
      for (int v = 0; v < S::kVecs; ++v)
        store(cells + v * S::kStep, load_as<V>(cells + v * S::kStep) * scale[v]);
    }
  });
  return weighted_log_sum(best, shares, weights, rows);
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

/// Adds the active rows' deviations in a strip of columns, and their squares if the sums are diagonal.
/// Otherwise it keeps them, times the roots of their weights.
template <class S, bool kDiagonal>
void centre_strip(const double* rows, Index stride, Index column, const ActiveRows& active,
                  const double* weights, const ComponentSums& sums, const double* roots, double* kept,
                  Index kept_stride) {
  using V = typename S::V;
  V centre[S::kVecs];
  V first[S::kVecs];
  V squares[S::kVecs];
  PATREC_UNROLL
  for (int v = 0; v < S::kVecs; ++v) {
    centre[v] = load_as<V>(sums.centre + column + v * S::kStep);
    first[v] = load_as<V>(sums.first + column + v * S::kStep);
    squares[v] = kDiagonal ? load_as<V>(sums.second + column + v * S::kStep) : splat<V>(0);
  }
  for (Index i = 0, count = active.count; i < count; ++i) {
    const Index row = active.numbers[i];
    const V factor = splat<V>(kDiagonal ? weights[row] : roots[row]);
    PATREC_UNROLL
    for (int v = 0; v < S::kVecs; ++v) {
      const V deviation = load_as<V>(rows + row * stride + column + v * S::kStep) - centre[v];
      const V weighted = factor * deviation;
      if constexpr (kDiagonal) {
        first[v] += weighted;
        squares[v] = fma(weighted, deviation, squares[v]);
      } else {
        first[v] = fma(factor, weighted, first[v]);
        store(kept + i * kept_stride + column + v * S::kStep, weighted);
      }
    }
  }
  PATREC_UNROLL
  for (int v = 0; v < S::kVecs; ++v) {
    store(sums.first + column + v * S::kStep, first[v]);
    if constexpr (kDiagonal) store(sums.second + column + v * S::kStep, squares[v]);
  }
}

bool add_weighted_rows(const double* by_row, Index dims, Index rows, const double* weights, Index most,
                       const ComponentSums& given, double* scratch) {
  ActiveRows active;
  const double weight = find_active(weights, rows, active);
  if (active.count > most) return false;
  if (active.count == 0) return true;
  *given.weight += weight;
  const Index stride = padded(dims);
  const Index kept_stride = spread_stride<double>(dims);
  ComponentSums sums = given;
  if (stride > dims) {
    double* centre = scratch + kTileRows * kept_stride;
    store(centre + stride - kLanes, zero());
    std::memcpy(centre, given.centre, dims * sizeof(double));
    sums.centre = centre;
  }
  alignas(64) double roots[kTileRows];
  if (!sums.is_diagonal) {
    for_each_vector(rows, [&](auto lanes, Index r) PATREC_INLINE_LAMBDA {
      store(roots + r, sqrt(load_as<decltype(lanes)>(weights + r)));
    });
  }
  const auto centre_columns = [&](auto strip, Index column) {
    using S = decltype(strip);
    (sums.is_diagonal ? centre_strip<S, true> : centre_strip<S, false>)(by_row, stride, column, active,
                                                                        weights, sums, roots, scratch,
                                                                        kept_stride);
    return column + S::kRows;
  };
  constexpr Index kStep = kWideLanes<double>;
  Index column = 0;
  while (column + kStep <= stride) {
    with_constant<4>((stride - column) / kStep, [&](auto vectors) {
      column = centre_columns(Strip<Wide<double>, decltype(vectors)::value>{}, column);
    });
  }
  if (column < stride) centre_columns(Strip<Vec, 1>{}, column);
  if (!sums.is_diagonal) outer_products_table.add(scratch, active.count, dims, sums.second);
  return true;
}

void student(double* scores, Index rows, double scale, double power, double offset) {
  for_each_vector(rows, [&](auto lanes, Index r) {
    using V = decltype(lanes);
    const V excess = min(load_as<V>(scores + r) * splat<V>(-2 * scale), splat<V>(kLargest));
    store(scores + r, fnma(splat<V>(power), log1p(excess), splat<V>(offset)));
  });
}

void student_product(const double* tile, Index dims, Index rows, const double* centre, const double* scales,
                     double power, double offset, double* scores) {
  for_each_vector(rows, [&](auto sum, Index r) {
    using V = decltype(sum);
    const V limit = splat<V>(1e150);
    // One logarithm serves many columns: it is taken only before their product could overflow.
    V excess = sum;  // of that product over 1
    for (Index j = 0; j < dims; ++j) {
      const V deviation = load_as<V>(tile + j * kTileRows + r) - splat<V>(centre[j]);
      const V term = min(deviation * splat<V>(scales[j]) * deviation, limit);
      excess = fma(excess, term, excess + term);
      const auto is_large = limit < excess;
      if (any(is_large)) {
        sum += select(is_large, log(excess), splat<V>(0));
        excess = zero_where(is_large, excess);
      }
    }
    store(scores + r, fnma(splat<V>(power), sum + log1p(excess), splat<V>(offset)));
  });
}

}  // namespace

const MixtureKernels mixture_table = {log_sum_exp,  best_component,    softmax, add_narrow,
                                      tile_to_rows, add_weighted_rows, student, student_product};

}  // namespace patrec::kernels::PATREC_ISA
