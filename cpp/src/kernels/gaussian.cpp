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

template <class T>
void full_log_density(const T* tile, Index rows, Index dims, const T* mean, const T* panels, double offset,
                      double* out, T* scratch) {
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
                                  double* out, Index stride) {
  using D = Wide<double>;
  PanelBlock<S, kHeight> block;
  block.clear();
  block.add_products(panel, kPanelHeight, strip, kTileRows, length);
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

template <class T>
bool project(const T* tile, Index rows, Index dims, Index count, const T* panels, const double* offsets,
             double* out, Index stride, Upcoming upcoming) {
  bool is_finite = true;
  for (Index k = 0; k < count; k += kPanelHeight) {
    for_each_whole_strip<T, kBlockVecs>(rows, [&](auto strip, Index r) {
      using S = decltype(strip);
      const Index fetched = lesser(upcoming.bytes, 3 * S::kRows * dims);
      for (Index byte = 0; byte < fetched; byte += 64) prefetch(upcoming.data + byte);
      upcoming = {upcoming.data + fetched, upcoming.bytes - fetched};
      with_constant<kPanelHeight>(count - k, [&](auto height) {
        for (Index j = 0; j < dims; j += kRunLength) {
          is_finite &= project_run<S, decltype(height)::value>(
              tile + j * kTileRows + r, lesser(kRunLength, dims - j), panels + k * dims + j * kPanelHeight,
              j == 0 ? offsets + k : nullptr, out + k * stride + r, stride);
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
