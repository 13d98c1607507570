#pragma once

// `Vec` is four doubles and `VecF` eight floats on every instruction set. `Wide<T>` is the widest vector
// of T, with the same operations. For any of them, `load_as<V>` loads (widening floats if V holds doubles)
// and `splat<V>` fills. `low_half`, `high_half` and `narrowed` convert between floats and doubles of one
// width. Loads and stores need no alignment. `min` and `max` return their second argument when either is NaN.

#if defined(_MSC_VER) && !defined(__clang__)
#define PATREC_INLINE __forceinline
#define PATREC_INLINE_LAMBDA
#define PATREC_NO_INLINE __declspec(noinline)
#define PATREC_UNROLL
#define PATREC_UNROLL_BY_FOUR
#else
#define PATREC_INLINE inline __attribute__((always_inline))
#define PATREC_INLINE_LAMBDA __attribute__((always_inline))
#define PATREC_NO_INLINE __attribute__((noinline))
#define PATREC_UNROLL _Pragma("GCC unroll 32")
#define PATREC_UNROLL_BY_FOUR _Pragma("GCC unroll 4")
#endif

#if defined(PATREC_ISA_AVX512)
#include "kernels/simd/avx512.hpp"
#elif defined(PATREC_ISA_AVX2)
#include "kernels/simd/avx2.hpp"
#else
#include "kernels/simd/portable.hpp"
#endif

#include <type_traits>

#include "patrec/scalar.hpp"
#include "runtime/constants.hpp"

namespace patrec::kernels::PATREC_ISA {

#if defined(PATREC_ISA_AVX512)
template <class T>
using Wide = std::conditional_t<sizeof(T) == 8, Vec512, VecF512>;
inline constexpr int kRegisters = 32;
#else
template <class T>
using Wide = std::conditional_t<sizeof(T) == 8, Vec, VecF>;
inline constexpr int kRegisters = 16;
#endif

template <class V>
inline constexpr Index kLanesOf = sizeof(V) / sizeof(typename V::Lane);
template <class T>
inline constexpr Index kWideLanes = kLanesOf<Wide<T>>;
inline constexpr Index kWide = kWideLanes<double>;
inline constexpr Index kLanes = kLanesOf<Vec>;
inline constexpr Index kFloatLanes = kLanesOf<VecF>;

PATREC_INLINE Vec load(const double* from) { return load_as<Vec>(from); }
PATREC_INLINE VecF load(const float* from) { return load_as<VecF>(from); }
PATREC_INLINE Vec load_widened(const float* from) { return load_as<Vec>(from); }
PATREC_INLINE Vec broadcast(double value) { return splat<Vec>(value); }
PATREC_INLINE VecF broadcast(float value) { return splat<VecF>(value); }
PATREC_INLINE Vec zero() { return broadcast(0.0); }
template <class T>
PATREC_INLINE Wide<T> load_wide(const T* from) {
  return load_as<Wide<T>>(from);
}
template <class T>
PATREC_INLINE Wide<T> broadcast_wide(T value) {
  return splat<Wide<T>>(value);
}

template <class V, class = typename V::Lane>
PATREC_INLINE V& operator+=(V& a, V b) {
  return a = a + b;
}
template <class V, class = typename V::Lane>
PATREC_INLINE V& operator-=(V& a, V b) {
  return a = a - b;
}
template <class V, class = typename V::Lane>
PATREC_INLINE V& operator*=(V& a, V b) {
  return a = a * b;
}

template <class Mask>
PATREC_INLINE bool any(Mask mask) {
  return bits(mask) != 0;
}

PATREC_INLINE Index lesser(Index a, Index b) { return a < b ? a : b; }

}  // namespace patrec::kernels::PATREC_ISA
