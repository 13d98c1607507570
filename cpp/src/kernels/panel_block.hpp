#pragma once

#include "kernels/gaussian.hpp"
#include "kernels/strips.hpp"

namespace patrec::kernels::PATREC_ISA {

/// Vectors of a strip whose block takes three quarters of the registers.
inline constexpr int kBlockVecs = 3 * kRegisters / 4 / kPanelHeight;

/// A panel times a strip: up to four outputs for each of its rows.
template <class S, int kHeight>
struct PanelBlock {
  using V = typename S::V;
  using T = typename V::Lane;

  V value[kHeight][S::kVecs];

  /// Calls `visit(value, output, first_row)` for each vector.
  template <class Visit>
  PATREC_INLINE void for_each(const Visit& visit) {
    PATREC_UNROLL
    for (int i = 0; i < kHeight; ++i) {
      PATREC_UNROLL
      for (int v = 0; v < S::kVecs; ++v) visit(value[i][v], i, v * S::kStep);
    }
  }

  PATREC_INLINE void clear() {
    for_each([](V& sum, int, Index) PATREC_INLINE_LAMBDA { sum = splat<V>(0); });
  }

  /// Adds the products of `count` steps: at each, kHeight factors and a strip.
  PATREC_INLINE void add_products(const T* factors, Index factor_step, const T* strip, Index step,
                                  Index count) {
    for (Index j = 0; j < count; ++j, factors += factor_step, strip += step) {
      V x[S::kVecs];
      PATREC_UNROLL
      for (int v = 0; v < S::kVecs; ++v) x[v] = load_as<V>(strip + v * S::kStep);
      PATREC_UNROLL
      for (int i = 0; i < kHeight; ++i) {
        const V factor = splat<V>(factors[i]);
        PATREC_UNROLL
        for (int v = 0; v < S::kVecs; ++v) value[i][v] = fma(factor, x[v], value[i][v]);
      }
    }
  }

  PATREC_INLINE void add_to(double* out, Index stride) {
    for_each([&](V sum, int i, Index r) PATREC_INLINE_LAMBDA {
      as_doubles(sum, [&](auto part, Index lane) PATREC_INLINE_LAMBDA {
        double* cell = out + i * stride + r + lane;
        store(cell, load_as<decltype(part)>(cell) + part);
      });
    });
  }
};

}  // namespace patrec::kernels::PATREC_ISA
