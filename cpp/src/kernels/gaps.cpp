#include "kernels/gaps.hpp"

#include "kernels/math.hpp"

// With P the precision and M a row's gaps, their conditional covariance is the inverse of P[M, M],
// and their conditional mean is mean[M] - that inverse times P[M, :] (x - mean), zero in the gaps.
// Every entry of the small matrices here is a Vec, with a lane for each row of a quad. No sum's
// order depends on the other lanes, so a row has the same bits in any company.
namespace patrec::kernels::PATREC_ISA {
namespace {

constexpr int kBlock = 4;
// Rounding must not take a pivot below this share of its diagonal entry.
constexpr double kLeastPivot = 1e-16;

PATREC_INLINE Index triangle_row(Index i) { return i * (i + 1) / 2 * kLanes; }

template <Index kValue>
struct FixedSize {
  constexpr operator Index() const { return kValue; }
};

// Calls `body` with the size of a quad's systems: as a constant if small, where loops cost more
// than their arithmetic.
template <class Body>
PATREC_INLINE void with_size(const GapQuad& quad, const Body& body) {
  const Index size = quad.counts[kLanes - 1];
  switch (size) {
    case 1: return body(FixedSize<1>{});
    case 2: return body(FixedSize<2>{});
    case 3: return body(FixedSize<3>{});
    default: return body(size);
  }
}

PATREC_INLINE Vec gather(const double* values, const std::int32_t* at) {
  return from_lanes(values[at[0]], values[at[1]], values[at[2]], values[at[3]]);
}

void count(const double* tile, Index rows, Index dims, double* counts, double* signatures) {
  for (Index r = 0; r < rows; r += kLanes) {
    Vec total = zero();
    Vec signature = zero();
    for (Index j = 0; j < dims; ++j) {
      const Vec gap = select(is_nan(load(tile + j * kTileRows + r)), broadcast(1.0), zero());
      total += gap;
      signature = fma(signature, broadcast(0.9937), gap);
    }
    store(counts + r, total);
    store(signatures + r, signature);
  }
}

void fill(const double* tile, Index rows, Index dims, const double* values, double* filled,
          const double* weights, double* gap_weights) {
  for (Index j = 0; j < dims; ++j, tile += kTileRows, filled += kTileRows) {
    const Vec value = broadcast(values[j]);
    Vec total = zero();
    for (Index r = 0; r < rows; r += kLanes) {
      const Vec x = load(tile + r);
      store(filled + r, select(is_nan(x), value, x));
      if (weights != nullptr) total += select(is_nan(x), load(weights + r), zero());
    }
    if (weights != nullptr) gap_weights[j] = sum_of(total);
  }
}

void diagonal(const double* tile, Index rows, Index dims, const double* mean, const double* scales,
              const double* column_volumes, double offset, double* scores, double* volumes) {
  for (Index r = 0; r < rows; r += kBlock * kLanes) {
    Vec distance[kBlock] = {};
    Vec volume[kBlock] = {};
    for (Index j = 0; j < dims; ++j) {
      PATREC_UNROLL
      for (int v = 0; v < kBlock; ++v) {
        const Vec x = load(tile + j * kTileRows + r + v * kLanes);
        const Vec z = zero_where(is_nan(x), (x - broadcast(mean[j])) * broadcast(scales[j]));
        distance[v] = fma(z, z, distance[v]);
        volume[v] += zero_where(x == x, broadcast(column_volumes[j]));  // NOLINT(misc-redundant-expression)
      }
    }
    PATREC_UNROLL
    for (int v = 0; v < kBlock; ++v) {
      const Vec bounded = min(distance[v], broadcast(kInfinity));
      store(scores + r + v * kLanes, fnma(broadcast(0.5), bounded, broadcast(offset)));
      store(volumes + r + v * kLanes, volume[v]);
    }
  }
}

template <int kCount>
PATREC_INLINE void subtract_dots(double* const* vectors, const double* other, Index from, Index to,
                                 Vec (&sums)[kCount]) {
  for (Index j = from * kLanes; j < to * kLanes; j += kLanes) {
    const Vec shared = load(other + j);
    PATREC_UNROLL
    for (int i = 0; i < kCount; ++i) sums[i] = fnma(load(vectors[i] + j), shared, sums[i]);
  }
}

// Forward substitution in entries [begin, end) of vectors that are zero before entry `from`.
// `lower` holds reciprocals on its diagonal.
template <int kCount>
PATREC_INLINE void substitute(const double* lower, double* const* vectors, Index from, Index begin,
                              Index end) {
  for (Index j = begin; j < end; ++j) {
    const double* row = lower + triangle_row(j);
    Vec sums[kCount];
    PATREC_UNROLL
    for (int i = 0; i < kCount; ++i) sums[i] = load(vectors[i] + j * kLanes);
    subtract_dots(vectors, row, from, j, sums);
    PATREC_UNROLL
    for (int i = 0; i < kCount; ++i) store(vectors[i] + j * kLanes, sums[i] * load(row + j * kLanes));
  }
}

PATREC_INLINE void substitute_block(const double* lower, double* const* vectors, Index height, Index from,
                                    Index end) {
  switch (height) {
    case 1: return substitute<1>(lower, vectors, from, from, end);
    case 2: return substitute<2>(lower, vectors, from, from, end);
    case 3: return substitute<3>(lower, vectors, from, from, end);
    default: return substitute<kBlock>(lower, vectors, from, from, end);
  }
}

PATREC_INLINE void gather_row(const GapSystems& systems, const GapQuad& quad, Index i, double* row) {
  const double* from[kLanes];
  PATREC_UNROLL
  for (int lane = 0; lane < kLanes; ++lane) {
    from[lane] = systems.precision + quad.columns[i * kLanes + lane] * gap_stride(systems.dims);
  }
  for (Index j = 0; j <= i * kLanes; j += kLanes) {
    const std::int32_t* at = quad.columns + j;
    store(row + j, from_lanes(from[0][at[0]], from[1][at[1]], from[2][at[2]], from[3][at[3]]));
  }
}

struct Scratch {
  double* centred;
  double* vector;
  // What the first pivot of a system gives, for each column. Most systems have no other.
  double* first_reciprocals;
  double* first_volumes;
  double* lower;

  Scratch(double* memory, Index dims)
      : centred(memory),
        vector(centred + kLanes * gap_stride(dims)),
        first_reciprocals(vector + kLanes * gap_stride(dims)),
        first_volumes(first_reciprocals + gap_stride(dims)),
        lower(first_volumes + gap_stride(dims)) {}
};

struct Pivot {
  Vec reciprocal;  ///< of its root
  Vec volume;
};

// Of a diagonal `entry` of P, of which elimination has left `rest`. A zero there, which is padding or
// an ignored column, gets a reciprocal of zero, and so drops out of everything that follows.
template <bool kWithVolume>
PATREC_INLINE Pivot pivot_of(Vec entry, Vec rest) {
  const Vec one = broadcast(1.0);
  const Mask is_unused = entry == zero();
  const Vec pivot = select(is_unused, one, max(rest, entry * broadcast(kLeastPivot)));
  return {zero_where(is_unused, one / sqrt(pivot)),
          kWithVolume ? zero_where(is_unused, broadcast(0.5) * (broadcast(kLogTwoPi) - log(pivot))) : zero()};
}

template <bool kWithVolume>
PATREC_INLINE void tabulate_first_pivots(const GapSystems& systems, const Scratch& scratch) {
  const auto entry = [&](Index j) {
    return systems.precision[lesser(j, systems.dims) * (gap_stride(systems.dims) + 1)];
  };
  for (Index j = 0; j < systems.dims; j += kLanes) {
    const Vec entries = from_lanes(entry(j), entry(j + 1), entry(j + 2), entry(j + 3));
    const Pivot pivot = pivot_of<kWithVolume>(entries, entries);
    store(scratch.first_reciprocals + j, pivot.reciprocal);
    store(scratch.first_volumes + j, pivot.volume);
  }
}

// Leaves the Cholesky factor of P[M, M] in the scratch. Returns the volume, if that is wanted.
template <bool kWithVolume>
PATREC_INLINE Vec factor(const GapSystems& systems, const GapQuad& quad, Index size, const Scratch& scratch) {
  double* lower = scratch.lower;
  store(lower, gather(scratch.first_reciprocals, quad.columns));
  Vec volume = gather(scratch.first_volumes, quad.columns);
  for (Index top = 1; top < size; top += kBlock) {
    const Index height = lesser(kBlock, size - top);
    double* rows[kBlock];
    for (Index i = 0; i < height; ++i) {
      rows[i] = lower + triangle_row(top + i);
      gather_row(systems, quad, top + i, rows[i]);
    }
    substitute_block(lower, rows, height, 0, top);
    for (Index i = 0; i < height; ++i) {
      substitute<1>(lower, rows + i, 0, top, top + i);
      double* corner = rows[i] + (top + i) * kLanes;
      const Vec entry = load(corner);
      Vec rest[] = {entry};
      subtract_dots(rows + i, rows[i], 0, top + i, rest);
      const Pivot pivot = pivot_of<kWithVolume>(entry, rest[0]);
      store(corner, pivot.reciprocal);
      volume += pivot.volume;
    }
  }
  return volume;
}

// Writes P[M, :] (x - mean).
PATREC_INLINE void pull_of_observed(const GapSystems& systems, const GapQuad& quad, Index size,
                                    const double* mean, double* centred, double* pull) {
  const Index stride = gap_stride(systems.dims);
  const Index width = stride - kLanes;
  for (Index j = 0; j < width; j += kLanes) {
    PATREC_UNROLL
    for (int lane = 0; lane < kLanes; ++lane) {
      const Vec x = load(systems.by_row + quad.rows[lane] * width + j);
      store(centred + (j + lane) * kLanes, zero_where(is_nan(x), x - load(mean + j)));
    }
  }
  for (Index i = 0; i < size * kLanes; i += kLanes) {
    const double* rows[kLanes];
    Vec sums[kLanes];
    PATREC_UNROLL
    for (int lane = 0; lane < kLanes; ++lane) {
      rows[lane] = systems.precision + quad.columns[i + lane] * stride;
      sums[lane] = zero();
    }
    for (Index j = 0; j < width; j += kLanes) {
      PATREC_UNROLL
      for (int lane = 0; lane < kLanes; ++lane) {
        sums[lane] = fma(load(rows[lane] + j), load(centred + (j + lane) * kLanes), sums[lane]);
      }
    }
    transpose(sums[0], sums[1], sums[2], sums[3]);
    store(pull + i, (sums[0] + sums[1]) + (sums[2] + sums[3]));
  }
}

PATREC_INLINE void write_conditional_means(const GapSystems& systems, const GapQuad& quad, Index size,
                                           const double* mean, const Scratch& scratch, double* tile) {
  double* vector = scratch.vector;
  pull_of_observed(systems, quad, size, mean, scratch.centred, vector);
  substitute<1>(scratch.lower, &vector, 0, 0, size);
  for (Index i = size - 1; i >= 0; --i) {
    const double* row = scratch.lower + triangle_row(i);
    const Vec solved = load(vector + i * kLanes) * load(row + i * kLanes);
    for (Index j = 0; j < i * kLanes; j += kLanes) {
      store(vector + j, fnma(load(row + j), solved, load(vector + j)));
    }
    const std::int32_t* columns = quad.columns + i * kLanes;
    double values[kLanes];
    store(values, gather(mean, columns) - solved);
    PATREC_UNROLL
    for (int lane = 0; lane < kLanes; ++lane)
      tile[columns[lane] * kTileRows + quad.rows[lane]] = values[lane];
  }
}

void complete(const GapSystems& systems, const double* means, Index count, double* tiles, double* volumes,
              double* memory) {
  const Index dims = systems.dims;
  const Scratch scratch(memory, dims);
  tabulate_first_pivots<true>(systems, scratch);
  double volume[kLanes] = {};
  for (const GapQuad* quad = systems.quads; quad != systems.quads + systems.n_quads; ++quad) {
    with_size(*quad, [&](auto size) {
      if (!quad->repeats) store(volume, factor<true>(systems, *quad, size, scratch));
      PATREC_UNROLL
      for (int lane = 0; lane < kLanes; ++lane) volumes[quad->rows[lane]] = volume[lane];
      for (Index k = 0; k < count; ++k) {
        write_conditional_means(systems, *quad, size, means + k * gap_stride(dims), scratch,
                                tiles + k * (dims + 1) * kTileRows);
      }
    });
  }
}

// Row c of `inverse` becomes column c of the factor's inverse, from the top of c's block on.
PATREC_INLINE void invert(const double* lower, Index size, double* inverse) {
  for (Index top = 0; top < size; top += kBlock) {
    const Index height = lesser(kBlock, size - top);
    double* columns[kBlock];
    for (Index i = 0; i < height; ++i) {
      columns[i] = inverse + (top + i) * size * kLanes;
      for (Index j = top; j < size; ++j) store(columns[i] + j * kLanes, broadcast(j == top + i ? 1.0 : 0.0));
    }
    substitute_block(lower, columns, height, top, size);
  }
}

// Writes entries (a, b) to (a, b + kCount - 1) of the conditional covariances, times the weights.
template <int kCount>
PATREC_INLINE void covariance_entries(double* inverse, Index size, Index a, Index b, Vec weight,
                                      double* row) {
  double* columns[kCount];
  Vec sums[kCount];
  PATREC_UNROLL
  for (int i = 0; i < kCount; ++i) {
    columns[i] = inverse + (b + i) * size * kLanes;
    sums[i] = zero();
  }
  subtract_dots(columns, inverse + a * size * kLanes, a, size, sums);
  PATREC_UNROLL
  for (int i = 0; i < kCount; ++i) store(row + (b + i) * kLanes, fnma(weight, sums[i], zero()));
}

PATREC_INLINE void add_covariances(const GapQuad& quad, Index size, Vec weight, const Scratch& scratch,
                                   double* inverse, const SpreadSums& spread) {
  invert(scratch.lower, size, inverse);
  double* row = scratch.vector;
  double weights[kLanes];
  store(weights, weight);
  for (Index a = 0; a < size; ++a) {
    const Index first = spread.stride == 0 ? a : 0;
    Index b = first;
    for (; b + kBlock <= a + 1; b += kBlock) covariance_entries<kBlock>(inverse, size, a, b, weight, row);
    for (; b <= a; ++b) covariance_entries<1>(inverse, size, a, b, weight, row);
    for (Index lane = 0; lane < kLanes; ++lane) {
      if (a >= quad.counts[lane]) continue;
      const std::int32_t* columns = quad.columns + lane;
      double* sums = spread.values + columns[a * kLanes] * spread.stride;
      spread.gap_weights[columns[a * kLanes]] += weights[lane];
      for (b = first; b <= a; ++b) sums[columns[b * kLanes]] += row[b * kLanes + lane];
    }
  }
}

// Rows with one gap, which come first, need only the weight that each column's gaps have. Returns the
// first quad of the others.
PATREC_INLINE const GapQuad* add_lone_gaps(const GapSystems& systems, const double* weights,
                                           const Scratch& scratch, const SpreadSums& spread) {
  double* totals = scratch.vector;  // a lane has its own, so that additions do not wait for each other
  for (Index j = 0; j < systems.dims; ++j) store(totals + j * kLanes, zero());
  const GapQuad* quad = systems.quads;
  for (; quad != systems.quads + systems.n_quads && quad->counts[kLanes - 1] == 1; ++quad) {
    for (Index lane = 0; lane < quad->lanes; ++lane) {
      totals[quad->columns[lane] * kLanes + lane] += weights[quad->rows[lane]];
    }
  }
  double all = 0;
  for (Index j = 0; j < systems.dims; ++j) {
    const double weight = sum_of(load(totals + j * kLanes));
    const double deviation = scratch.first_reciprocals[j];
    spread.values[j * (spread.stride + 1)] += weight * deviation * deviation;
    spread.gap_weights[j] += weight;
    all += weight;
  }
  spread.gap_weights[systems.dims] += all;
  return quad;
}

void expect(const GapSystems& systems, const double* mean, const double* weights, double* tile,
            const SpreadSums& spread, double* memory, double* inverse) {
  const Scratch scratch(memory, systems.dims);
  tabulate_first_pivots<false>(systems, scratch);
  const Vec lane_numbers = from_lanes(0, 1, 2, 3);
  const GapQuad* quad = mean == nullptr ? add_lone_gaps(systems, weights, scratch, spread) : systems.quads;
  const GapQuad* end = systems.quads + systems.n_quads;
  Vec total = zero();
  // A run of quads with the same gaps is factored and inverted once.
  while (quad != end) {
    const GapQuad& first = *quad;
    with_size(first, [&](auto size) {
      Vec run_weight = zero();
      bool is_factored = false;
      for (; quad != end && (quad == &first || quad->repeats); ++quad) {
        const Vec weight = zero_where(broadcast(static_cast<double>(quad->lanes)) <= lane_numbers,
                                      gather(weights, quad->rows));
        if (!any(zero() < weight)) continue;
        if (!is_factored) factor<false>(systems, first, size, scratch);
        is_factored = true;
        run_weight += weight;
        if (mean != nullptr) write_conditional_means(systems, *quad, size, mean, scratch, tile);
      }
      if (!is_factored || spread.values == nullptr) return;
      total += run_weight;
      add_covariances(first, size, run_weight, scratch, inverse, spread);
    });
  }
  if (spread.values != nullptr) spread.gap_weights[systems.dims] += sum_of(total);
}

}  // namespace

const GapKernels gaps_table = {count, fill, diagonal, complete, expect};

}  // namespace patrec::kernels::PATREC_ISA
