#include "kernels/moments.hpp"

#include "kernels/strips.hpp"

namespace patrec::kernels::PATREC_ISA {
namespace {

// to[i] += the sum of the lanes of sums[i], for four sums.
PATREC_INLINE void add_lane_sums(double* to, const Vec* sums) {
  Vec a = sums[0];
  Vec b = sums[1];
  Vec c = sums[2];
  Vec d = sums[3];
  transpose(a, b, c, d);
  store(to, load(to) + ((a + b) + (c + d)));
}

PATREC_INLINE double total_of(const double* weights, Index rows) {
  Vec total = broadcast(0.0);
  for (Index r = 0; r < rows; r += kLanes) total += load(weights + r);
  return sum_of(total);
}

// In up to three dimensions every sum stays in a register.
template <int kDims>
double add_few_products(const double* tile, const double* weights, Index rows, const double* centre,
                        double* first, double* second) {
  Vec total = broadcast(0.0);
  Vec linear[kDims] = {};
  Vec products[kDims][kDims] = {};
  for (Index r = 0; r < rows; r += kLanes) {
    const Vec weight = load(weights + r);
    total += weight;
    Vec x[kDims];
    PATREC_UNROLL
    for (int i = 0; i < kDims; ++i) {
      x[i] = load(tile + i * kTileRows + r) - broadcast(centre[i]);
      const Vec weighted = weight * x[i];
      linear[i] += weighted;
      PATREC_UNROLL
      for (int j = 0; j <= i; ++j) products[i][j] = fma(weighted, x[j], products[i][j]);
    }
  }
  PATREC_UNROLL
  for (int i = 0; i < kDims; ++i) {
    first[i] += sum_of(linear[i]);
    PATREC_UNROLL
    for (int j = 0; j <= i; ++j) second[i * kLanes + j] += sum_of(products[i][j]);
  }
  return sum_of(total);
}

// The dot products of kHeight weighted columns with four centred ones.
template <int kHeight>
void add_block(const double* weighted, const double* centred, Index rows, double* second, Index stride) {
  Vec sums[kHeight][kLanes];
  PATREC_UNROLL
  for (int i = 0; i < kHeight * kLanes; ++i) sums[i / kLanes][i % kLanes] = broadcast(0.0);
  for (Index r = 0; r < rows; r += kLanes) {
    Vec left[kHeight];
    PATREC_UNROLL
    for (int i = 0; i < kHeight; ++i) left[i] = load(weighted + i * kTileRows + r);
    PATREC_UNROLL
    for (int j = 0; j < kLanes; ++j) {
      const Vec right = load(centred + j * kTileRows + r);
      PATREC_UNROLL
      for (int i = 0; i < kHeight; ++i) sums[i][j] = fma(left[i], right, sums[i][j]);
    }
  }
  PATREC_UNROLL
  for (int i = 0; i < kHeight; ++i) add_lane_sums(second + i * stride, sums[i]);
}

// Calls `use(i, r, deviations, weighted deviations)` over the four columns from `begin`, and adds
// their first moments. Past the last column, that one is repeated into the padding.
template <class Use>
PATREC_INLINE void centre_columns(const double* tile, const double* weights, Index rows, Index dims,
                                  Index begin, const double* centre, double* first, const Use& use) {
  const double* column[kLanes];
  Vec middle[kLanes];
  Vec linear[kLanes];
  PATREC_UNROLL
  for (int i = 0; i < kLanes; ++i) {
    const Index j = lesser(begin + i, dims - 1);
    column[i] = tile + j * kTileRows;
    middle[i] = broadcast(centre[j]);
    linear[i] = broadcast(0.0);
  }
  for (Index r = 0; r < rows; r += kLanes) {
    const Vec weight = load(weights + r);
    PATREC_UNROLL
    for (int i = 0; i < kLanes; ++i) {
      const Vec x = load(column[i] + r) - middle[i];
      const Vec weighted = weight * x;
      linear[i] += weighted;
      use(i, r, x, weighted);
    }
  }
  add_lane_sums(first + begin, linear);
}

PATREC_INLINE void fetch_some(UpcomingRows& upcoming, Index rows) {
  for (; rows > 0 && upcoming.count > 0; --rows, --upcoming.count) {
    const char* start = *upcoming.starts++;
    for (Index byte = 0; byte < upcoming.bytes; byte += 64) prefetch(start + byte);
    prefetch(start + upcoming.bytes - 1);
  }
}

double add_products(const double* tile, const double* weights, Index rows, Index dims, const double* centre,
                    double* first, double* second, double* scratch, UpcomingRows upcoming) {
  if (dims == 1) return add_few_products<1>(tile, weights, rows, centre, first, second);
  if (dims == 2) return add_few_products<2>(tile, weights, rows, centre, first, second);
  if (dims == 3) return add_few_products<3>(tile, weights, rows, centre, first, second);
  const Index stride = (dims + kLanes - 1) / kLanes * kLanes;
  double* weighted = scratch;
  double* centred = scratch + kWeightedColumns * kTileRows;
  // A block is three columns by four of the triangle.
  const Index fetched_a_block = upcoming.count / (dims * dims / 24 + 1) + 1;
  // A band of weighted columns stays in the first-level cache while the centred ones pass by it.
  for (Index band = 0; band < dims; band += kWeightedColumns) {
    const Index end = lesser(band + kWeightedColumns, dims);
    for (Index j = band; j < end; j += kLanes) {
      centre_columns(tile, weights, rows, dims, j, centre, first, [&](int i, Index r, Vec x, Vec wx) {
        store(centred + (j + i) * kTileRows + r, x);
        store(weighted + (j + i - band) * kTileRows + r, wx);
      });
    }
    for (Index j = 0; j < end; j += kLanes) {
      for (Index i = j > band ? j : band; i < end; i += 3) {
        fetch_some(upcoming, fetched_a_block);
        const auto add = end - i > 2 ? add_block<3> : end - i == 2 ? add_block<2> : add_block<1>;
        add(weighted + (i - band) * kTileRows, centred + j * kTileRows, rows, second + i * stride + j,
            stride);
      }
    }
  }
  return total_of(weights, rows);
}

double add_squares(const double* tile, const double* weights, Index rows, Index dims, const double* centre,
                   double* first, double* second) {
  for (Index j = 0; j < dims; j += kLanes) {
    Vec squares[kLanes] = {};
    centre_columns(tile, weights, rows, dims, j, centre, first,
                   [&](int i, Index /*r*/, Vec x, Vec wx) { squares[i] = fma(wx, x, squares[i]); });
    add_lane_sums(second + j, squares);
  }
  return total_of(weights, rows);
}

void add_squares_by_group(const double* block, const double* weights, const std::int32_t* groups, Index rows,
                          Index stride, const double* centres, double* totals, double* first,
                          double* second) {
  for (Index r = 0; r < rows; ++r, block += stride) {
    const double weight = weights[r];
    totals[groups[r]] += weight;
    const Index start = groups[r] * stride;
    for_each_vector(stride, [&](auto zero, Index j) PATREC_INLINE_LAMBDA {
      using V = decltype(zero);
      const V x = load_as<V>(block + j) - load_as<V>(centres + start + j);
      const V weighted = splat<V>(weight) * x;
      store(first + start + j, load_as<V>(first + start + j) + weighted);
      store(second + start + j, fma(weighted, x, load_as<V>(second + start + j)));
    });
  }
}

void centre_by_group(double* block, Index step, const double* weights, const std::int32_t* groups, Index rows,
                     Index stride, const double* centres, double* totals, double* first) {
  for (Index r = 0; r < rows; ++r, block += step) {
    const double weight = weights[r];
    const double root = min_of(sqrt(broadcast(weight)));
    totals[groups[r]] += weight;
    const Index start = groups[r] * stride;
    for_each_vector(stride, [&](auto zero, Index j) PATREC_INLINE_LAMBDA {
      using V = decltype(zero);
      const V x = load_as<V>(block + j) - load_as<V>(centres + start + j);
      store(first + start + j, fma(splat<V>(weight), x, load_as<V>(first + start + j)));
      store(block + j, splat<V>(root) * x);
    });
  }
}

}  // namespace

const MomentKernels moments_table = {add_products, add_squares, add_squares_by_group, centre_by_group};

}  // namespace patrec::kernels::PATREC_ISA
