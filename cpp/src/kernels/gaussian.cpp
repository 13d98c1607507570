#include "kernels/gaussian.hpp"

#include "kernels/panel_block.hpp"

namespace patrec::kernels::PATREC_ISA {
namespace {

// Whitens columns `first` onwards of a strip. No earlier panel has read those columns, so they are
// centred here and kept in `centred` for the later ones.
template <class S, int kHeight, class T>
PATREC_INLINE PanelBlock<S, kHeight> whiten_panel(const T* strip, const T* mean, const T* panel, Index first,
                                                  T* centred) {
  using V = typename S::V;
  PanelBlock<S, kHeight> block;
  const T* triangle = panel + first * kPanelHeight;
  PATREC_UNROLL
  for (int j = 0; j < kHeight; ++j) {
    const V centre = splat<V>(mean[first + j]);
    V x[S::kVecs];
    PATREC_UNROLL
    for (int v = 0; v < S::kVecs; ++v) {
      x[v] = load_as<V>(strip + (first + j) * kTileRows + v * S::kStep) - centre;
      store(centred + (first + j) * S::kRows + v * S::kStep, x[v]);
    }
    PATREC_UNROLL
    for (int i = j; i < kHeight; ++i) {
      const V factor = splat<V>(triangle[j * kPanelHeight + i]);
      PATREC_UNROLL
      for (int v = 0; v < S::kVecs; ++v) {
        block.value[i][v] = j == 0 ? factor * x[v] : fma(factor, x[v], block.value[i][v]);
      }
    }
  }
  block.add_products(panel, kPanelHeight, centred, S::kRows, first);
  return block;
}

// Calls `use(block, first)` for each panel of a strip.
template <class S, class T, class Use>
PATREC_INLINE void whiten_strip(const T* strip, Index dims, const T* mean, const T* panel, T* centred,
                                const Use& use) {
  static_assert(S::kRows * sizeof(T) <= kStripRows * sizeof(double));
  const Index head = (dims - 1) % kPanelHeight + 1;
  with_constant<kPanelHeight>(head, [&](auto height) PATREC_INLINE_LAMBDA {
    use(whiten_panel<S, decltype(height)::value>(strip, mean, panel, 0, centred), 0);
  });
  panel += head * kPanelHeight;
  for (Index first = head; first < dims; first += kPanelHeight) {
    use(whiten_panel<S, kPanelHeight>(strip, mean, panel, first, centred), first);
    panel += (first + kPanelHeight) * kPanelHeight;
  }
}

template <class V>
PATREC_INLINE void store_log_density(V squared_distance, double offset, double* out) {
  as_doubles(squared_distance, [&](auto part, Index lane) PATREC_INLINE_LAMBDA {
    using D = decltype(part);
    // An overflow may have left NaN, for which `min` gives its second argument.
    store(out + lane, fnma(splat<D>(0.5), min(part, splat<D>(kInfinity)), splat<D>(offset)));
  });
}

// A single row would leave all lanes but one idle, so here they hold the outputs of a panel. Each takes the
// steps that it does in a strip.
void full_log_density_of_one(const double* tile, Index dims, const double* mean, const double* panel,
                             double offset, double* out, double* centred) {
  static_assert(kPanelHeight == kLanes);
  for (Index j = 0; j < dims; ++j) centred[j] = tile[j * kTileRows] - mean[j];
  Vec distance = broadcast(0.0);
  for (Index first = 0, end = (dims - 1) % kPanelHeight + 1; first < dims; first = end, end += kPanelHeight) {
    Vec z = load(panel + first * kPanelHeight) * broadcast(centred[first]);
    for (Index j = first + 1; j < end; ++j) z = fma(load(panel + j * kPanelHeight), broadcast(centred[j]), z);
    PATREC_UNROLL_BY_FOUR
    for (Index j = 0; j < first; ++j) z = fma(load(panel + j * kPanelHeight), broadcast(centred[j]), z);
    double whitened[kPanelHeight];
    store(whitened, z);
    Vec squares = broadcast(whitened[0]) * broadcast(whitened[0]);
    for (Index i = 1; i < end - first; ++i)
      squares = fma(broadcast(whitened[i]), broadcast(whitened[i]), squares);
    distance += squares;
    panel += end * kPanelHeight;
  }
  store_log_density(distance, offset, out);
}

// Rows of one panel, whose few operations would be lost among those that walk through several.
template <int kDims>
void narrow_log_density(const double* tile, Index rows, const double* mean, const double* panel,
                        double offset, double* out) {
  using V = Wide<double>;
  V centre[kDims];
  V factors[kDims][kDims];
  PATREC_UNROLL
  for (int j = 0; j < kDims; ++j) {
    centre[j] = splat<V>(mean[j]);
    PATREC_UNROLL
    for (int i = j; i < kDims; ++i) factors[j][i] = splat<V>(panel[j * kPanelHeight + i]);
  }
  for (Index r = 0; r < rows; r += kWide) {
    V z[kDims];
    V squares{};
    PATREC_UNROLL
    for (int j = 0; j < kDims; ++j) {
      const V x = load_as<V>(tile + j * kTileRows + r) - centre[j];
      PATREC_UNROLL
      for (int i = j; i < kDims; ++i) z[i] = j == 0 ? factors[j][i] * x : fma(factors[j][i], x, z[i]);
      squares = j == 0 ? z[j] * z[j] : fma(z[j], z[j], squares);
    }
    store_log_density(squares, offset, out + r);
  }
}

template <class T>
void full_log_density(const T* tile, Index rows, Index dims, const T* mean, const T* panels, double offset,
                      double* out, T* scratch) {
  if constexpr (std::is_same_v<T, double>) {
    if (rows == 1) return full_log_density_of_one(tile, dims, mean, panels, offset, out, scratch);
    if (dims <= 3) {
      return with_constant<3>(dims, [&](auto count) {
        narrow_log_density<decltype(count)::value>(tile, rows, mean, panels, offset, out);
      });
    }
  }
  for_each_whole_strip<T, kBlockVecs>(rows, [&](auto strip, Index r) {
    using S = decltype(strip);
    using V = typename S::V;
    V distance[S::kVecs];
    whiten_strip<S>(tile + r, dims, mean, panels, scratch, [&](auto block, Index first) PATREC_INLINE_LAMBDA {
      V squares[S::kVecs];
      block.for_each([&](V z, int i, Index row) PATREC_INLINE_LAMBDA {
        V& sum = squares[row / S::kStep];
        sum = i == 0 ? z * z : fma(z, z, sum);
      });
      PATREC_UNROLL
      for (int v = 0; v < S::kVecs; ++v) distance[v] = first == 0 ? squares[v] : distance[v] + squares[v];
    });
    PATREC_UNROLL
    for (int v = 0; v < S::kVecs; ++v) store_log_density(distance[v], offset, out + r + v * S::kStep);
  });
}

void whiten(const double* tile, Index rows, Index dims, const double* mean, const double* panels,
            double* whitened, double* scratch) {
  for_each_whole_strip<double, kBlockVecs>(rows, [&](auto strip, Index r) {
    whiten_strip<decltype(strip)>(tile + r, dims, mean, panels, scratch,
                                  [&](auto block, Index first) PATREC_INLINE_LAMBDA {
                                    block.for_each([&](auto z, int i, Index row) PATREC_INLINE_LAMBDA {
                                      store(whitened + (first + i) * kTileRows + r + row, z);
                                    });
                                  });
  });
}

template <class S, bool kScaled, int kCount, class T>
PATREC_NO_INLINE void diagonal_block(const T* strip, Index dims, const T* means, const T* scales,
                                     const double* offsets, double* out, Index stride) {
  using V = typename S::V;
  PanelBlock<S, kCount> distances;
  distances.clear();
  for (Index j = 0; j < dims; ++j) {
    V x[S::kVecs];
    PATREC_UNROLL
    for (int v = 0; v < S::kVecs; ++v) x[v] = load_as<V>(strip + j * kTileRows + v * S::kStep);
    distances.for_each([&](V& sum, int k, Index r) PATREC_INLINE_LAMBDA {
      const V centre = splat<V>(means[k * dims + j]);
      V z = centre - x[r / S::kStep];
      if constexpr (kScaled) {
        const V scale = splat<V>(scales[k * dims + j]);
        z = std::is_same_v<T, float> ? fnma(x[r / S::kStep], scale, centre) : z * scale;
      }
      sum = fma(z, z, sum);
    });
  }
  distances.for_each([&](V sum, int k, Index r)
                         PATREC_INLINE_LAMBDA { store_log_density(sum, offsets[k], out + k * stride + r); });
}

template <class T>
void diagonal_log_densities(const T* tile, Index rows, Index dims, Index count, const T* means,
                            const T* scales, const double* offsets, double* out, Index stride) {
  // A wide tile is read from the second-level cache, so each reading serves several Gaussians.
  constexpr int kTogether = kRegisters == 16 ? 2 : 3;
  for_each_whole_strip<T, kRegisters == 16 ? 4 : 6>(rows, [&](auto strip, Index r) {
    using S = decltype(strip);
    const auto score = [&](auto together, Index k) {
      constexpr int kCount = decltype(together)::value;
      (scales != nullptr
           ? diagonal_block<S, true, kCount, T>
           : diagonal_block<S, false, kCount, T>)(tile + r, dims, means + k * dims,
                                                  scales != nullptr ? scales + k * dims : nullptr,
                                                  offsets + k, out + k * stride + r, stride);
    };
    Index k = 0;
    for (; k + kTogether <= count; k += kTogether) score(Constant<kTogether>{}, k);
    for (; k < count; ++k) score(Constant<1>{}, k);
  });
}

// Adds a run of products to `out`, or to `offsets` if it is the first.
template <class S, int kHeight, class T>
PATREC_NO_INLINE bool project_run(const T* strip, Index length, const T* panel, const double* offsets,
                                  double* out, Index stride, Upcoming& upcoming) {
  using D = Wide<double>;
  PanelBlock<S, kHeight> block;
  block.clear();
  // More lines at once would have to wait for each other, and the arithmetic for them.
  constexpr Index kLines = 8;
  constexpr Index kColumns = ceil_div(kLines * 16, S::kRows);
  Index j = 0;
  for (; upcoming.bytes > 0 && j + kColumns <= length; j += kColumns) {
    PATREC_UNROLL
    for (Index line = 0; line < kLines; ++line) prefetch(upcoming.data + 64 * line);
    upcoming = {upcoming.data + 64 * kLines, upcoming.bytes - 64 * kLines};
    block.add_products(panel + j * kPanelHeight, kPanelHeight, strip + j * kTileRows, kTileRows, kColumns);
  }
  block.add_products(panel + j * kPanelHeight, kPanelHeight, strip + j * kTileRows, kTileRows, length - j);
  D checks[kHeight] = {};
  block.for_each([&](typename S::V sum, int i, Index r) PATREC_INLINE_LAMBDA {
    as_doubles(sum, [&](D part, Index lane) PATREC_INLINE_LAMBDA {
      double* cell = out + i * stride + r + lane;
      part += offsets != nullptr ? splat<D>(offsets[i]) : load_as<D>(cell);
      store(cell, part);
      checks[i] += part;
    });
  });
  PATREC_UNROLL
  for (int i = 1; i < kHeight; ++i) checks[0] += checks[i];
  return !any(is_nan(checks[0] * splat<D>(0)));
}

// For a single row, lanes hold the outputs of a panel, and kPanels of those hide each other's latency.
template <int kPanels>
PATREC_INLINE bool project_one(const double* tile, Index dims, Index count, const double* panels,
                               const double* offsets, double* out, Index stride) {
  double results[kPanels * kPanelHeight] = {};
  for (Index k = 0; k < count; ++k) results[k] = offsets[k];
  for (Index first = 0; first < dims; first += kRunLength) {
    Vec sums[kPanels] = {};
    for (Index j = first; j < lesser(first + kRunLength, dims); ++j) {
      const Vec value = broadcast(tile[j * kTileRows]);
      PATREC_UNROLL
      for (int p = 0; p < kPanels; ++p)
        sums[p] = fma(load(panels + (p * dims + j) * kPanelHeight), value, sums[p]);
    }
    PATREC_UNROLL
    for (int p = 0; p < kPanels; ++p)
      store(results + p * kPanelHeight, sums[p] + load(results + p * kPanelHeight));
  }
  double check = 0;
  for (Index k = 0; k < count; ++k) {
    store(out + k * stride, broadcast(results[k]));
    check += results[k];
  }
  return check * 0 == 0;
}

template <class T>
bool project(const T* tile, Index rows, Index dims, Index count, const T* panels, const double* offsets,
             double* out, Index stride, Upcoming upcoming) {
  bool is_finite = true;
  if constexpr (std::is_same_v<T, double>) {
    constexpr int kMostPanels = 6;
    for (Index k = 0; rows == 1 && k < count; k += kMostPanels * kPanelHeight) {
      const Index outputs = lesser(count - k, kMostPanels * kPanelHeight);
      with_constant<kMostPanels>(ceil_div(outputs, kPanelHeight), [&](auto n_panels) {
        is_finite &= project_one<decltype(n_panels)::value>(tile, dims, outputs, panels + k * dims,
                                                            offsets + k, out + k * stride, stride);
      });
    }
    if (rows == 1) return is_finite;
  }
  for (Index k = 0; k < count; k += kPanelHeight) {
    for_each_whole_strip<T, kBlockVecs>(rows, [&](auto strip, Index r) {
      using S = decltype(strip);
      with_constant<kPanelHeight>(count - k, [&](auto height) {
        for (Index j = 0; j < dims; j += kRunLength) {
          is_finite &= project_run<S, decltype(height)::value>(
              tile + j * kTileRows + r, lesser(kRunLength, dims - j), panels + k * dims + j * kPanelHeight,
              j == 0 ? offsets + k : nullptr, out + k * stride + r, stride, upcoming);
        }
      });
    });
  }
  return is_finite;
}

}  // namespace

const GaussianKernels<double> gaussian_table = {full_log_density, diagonal_log_densities, project};
const GaussianKernels<float> float_gaussian_table = {full_log_density, diagonal_log_densities, project};
const WhiteningKernels whitening_table = {whiten};

}  // namespace patrec::kernels::PATREC_ISA
