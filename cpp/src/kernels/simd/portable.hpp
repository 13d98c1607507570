#pragma once

#include <cmath>
#include <cstring>

#include "kernels/simd/halves.hpp"

#if defined(__aarch64__)
#include <arm_neon.h>
#endif

// Each vector as two 128-bit halves. See x86.hpp and avx2.hpp for what each function means.
namespace patrec::kernels::PATREC_ISA {

template <class T>
struct Lanes {
  using Lane = T;
  static constexpr int kHalf = sizeof(T) == 8 ? 2 : 4;
  Half<T> low;
  Half<T> high;
};
using Vec = Lanes<double>;
using Mask = Lanes<std::int64_t>;
using VecF = Lanes<float>;
using MaskF = Lanes<std::int32_t>;

template <class T, class From>
PATREC_INLINE Half<T> same_bits(From from) {
  Half<T> result;
  std::memcpy(&result, &from, sizeof result);
  return result;
}

template <class V, class T>
PATREC_INLINE V load_as(const T* from) {
  using Lane = typename V::Lane;
  if constexpr (std::is_same_v<Lane, T>) {
    Half<T> low;
    Half<T> high;
    std::memcpy(&low, from, 16);
    std::memcpy(&high, from + V::kHalf, 16);
    return {low, high};
  } else {
    return {Half<Lane>{from[0], from[1]}, Half<Lane>{from[2], from[3]}};
  }
}
template <class T>
PATREC_INLINE void store(T* to, Lanes<T> a) {
  const Half<T> low = a.low;
  const Half<T> high = a.high;
  std::memcpy(to, &low, 16);
  std::memcpy(to + Lanes<T>::kHalf, &high, 16);
}
PATREC_INLINE Vec from_lanes(double a, double b, double c, double d) {
  return {Half<double>{a, b}, Half<double>{c, d}};
}
template <class T>
PATREC_INLINE Lanes<T> every_lane(T value) {
  if constexpr (sizeof(T) == 8) {
    return {Half<T>{value, value}, Half<T>{value, value}};
  } else {
    return {Half<T>{value, value, value, value}, Half<T>{value, value, value, value}};
  }
}
template <class V>
PATREC_INLINE V splat(double value) {
  return every_lane(static_cast<typename V::Lane>(value));
}
PATREC_INLINE Half<float> floats_of(Vec a) {
  return Half<float>{static_cast<float>(a.low[0]), static_cast<float>(a.low[1]),
                     static_cast<float>(a.high[0]), static_cast<float>(a.high[1])};
}
PATREC_INLINE void store_narrowed(float* to, Vec a) {
  const Half<float> narrow = floats_of(a);
  std::memcpy(to, &narrow, 16);
}
PATREC_INLINE Vec low_half(VecF a) { return from_lanes(a.low[0], a.low[1], a.low[2], a.low[3]); }
PATREC_INLINE Vec high_half(VecF a) { return from_lanes(a.high[0], a.high[1], a.high[2], a.high[3]); }
PATREC_INLINE VecF narrowed(Vec low, Vec high) { return {floats_of(low), floats_of(high)}; }

#define PATREC_LANES_OPERATOR(symbol, Result)                                                \
  template <class T>                                                                         \
  PATREC_INLINE Lanes<Result> operator symbol(Lanes<T> a, Lanes<T> b) {                      \
    return {same_bits<Result>(a.low symbol b.low), same_bits<Result>(a.high symbol b.high)}; \
  }
PATREC_LANES_OPERATOR(+, T)
PATREC_LANES_OPERATOR(-, T)
PATREC_LANES_OPERATOR(*, T)
PATREC_LANES_OPERATOR(/, T)
PATREC_LANES_OPERATOR(&, T)
PATREC_LANES_OPERATOR(|, T)
PATREC_LANES_OPERATOR(<, FlagOf<T>)
PATREC_LANES_OPERATOR(<=, FlagOf<T>)
PATREC_LANES_OPERATOR(==, FlagOf<T>)
PATREC_LANES_OPERATOR(!=, FlagOf<T>)

#if defined(__aarch64__)
PATREC_INLINE Vec fma(Vec a, Vec b, Vec c) {
  return {vfmaq_f64(c.low, a.low, b.low), vfmaq_f64(c.high, a.high, b.high)};
}
PATREC_INLINE Vec fnma(Vec a, Vec b, Vec c) {
  return {vfmsq_f64(c.low, a.low, b.low), vfmsq_f64(c.high, a.high, b.high)};
}
PATREC_INLINE VecF fma(VecF a, VecF b, VecF c) {
  return {vfmaq_f32(c.low, a.low, b.low), vfmaq_f32(c.high, a.high, b.high)};
}
PATREC_INLINE VecF fnma(VecF a, VecF b, VecF c) {
  return {vfmsq_f32(c.low, a.low, b.low), vfmsq_f32(c.high, a.high, b.high)};
}
#else
template <class T>
PATREC_INLINE Lanes<T> fma(Lanes<T> a, Lanes<T> b, Lanes<T> c) {
  return a * b + c;
}
template <class T>
PATREC_INLINE Lanes<T> fnma(Lanes<T> a, Lanes<T> b, Lanes<T> c) {
  return c - a * b;
}
#endif

template <class T>
PATREC_INLINE Lanes<T> min(Lanes<T> a, Lanes<T> b) {
  return {choose(a.low < b.low, a.low, b.low), choose(a.high < b.high, a.high, b.high)};
}
template <class T>
PATREC_INLINE Lanes<T> max(Lanes<T> a, Lanes<T> b) {
  return {choose(b.low < a.low, a.low, b.low), choose(b.high < a.high, a.high, b.high)};
}
PATREC_INLINE Vec sqrt(Vec a) {
  return from_lanes(std::sqrt(a.low[0]), std::sqrt(a.low[1]), std::sqrt(a.high[0]), std::sqrt(a.high[1]));
}
PATREC_INLINE VecF sqrt(VecF a) { return narrowed(sqrt(low_half(a)), sqrt(high_half(a))); }
template <class T>
PATREC_INLINE Lanes<FlagOf<T>> is_nan(Lanes<T> a) {
  return a != a;  // NOLINT(misc-redundant-expression)
}

template <class T>
using WordOf = std::make_unsigned_t<FlagOf<T>>;

template <class To, class T>
PATREC_INLINE Lanes<To> lanes_of(Lanes<T> a) {
  return {same_bits<To>(a.low), same_bits<To>(a.high)};
}
template <class T>
PATREC_INLINE Lanes<WordOf<T>> words_of(Lanes<T> a) {
  return lanes_of<WordOf<T>>(a);
}
PATREC_LANES_OPERATOR(<<, T)
PATREC_LANES_OPERATOR(>>, T)

template <unsigned kBits, class T>
PATREC_INLINE Lanes<T> shift_left(Lanes<T> a) {
  return lanes_of<T>(words_of(a) << every_lane(WordOf<T>{kBits}));
}
template <unsigned kBits, class T>
PATREC_INLINE Lanes<T> shift_right(Lanes<T> a) {
  return lanes_of<T>(words_of(a) >> every_lane(WordOf<T>{kBits}));
}
template <class T>
PATREC_INLINE Lanes<T> bit_or(Lanes<T> a, Lanes<T> b) {
  return lanes_of<T>(words_of(a) | words_of(b));
}
template <class T>
PATREC_INLINE Lanes<T> abs(Lanes<T> a) {
  return lanes_of<T>(words_of(a) & every_lane(~WordOf<T>{} / 2));
}
template <class T>
PATREC_INLINE Lanes<T> zero_where(Lanes<FlagOf<T>> mask, Lanes<T> a) {
  return lanes_of<T>(words_of(a) & (every_lane(~WordOf<T>{}) - words_of(mask)));
}
template <class T>
PATREC_INLINE Lanes<T> select(Lanes<FlagOf<T>> mask, Lanes<T> yes, Lanes<T> no) {
  return bit_or(lanes_of<T>(words_of(yes) & words_of(mask)), zero_where(mask, no));
}

PATREC_INLINE unsigned bits(Mask mask) {
  const auto both = (mask.low & Half<std::int64_t>{1, 2}) | (mask.high & Half<std::int64_t>{4, 8});
  return static_cast<unsigned>(both[0] + both[1]);
}
PATREC_INLINE unsigned bits(MaskF mask) {
  const auto both =
      (mask.low & Half<std::int32_t>{1, 2, 4, 8}) | (mask.high & Half<std::int32_t>{16, 32, 64, 128});
  return static_cast<unsigned>(both[0] + both[1] + both[2] + both[3]);
}

PATREC_INLINE double sum_of(Vec a) {
  const Half<double> pair = a.low + a.high;
  return pair[0] + pair[1];
}
PATREC_INLINE float sum_of(VecF a) {
  const Half<float> four = a.low + a.high;
  return (four[0] + four[2]) + (four[1] + four[3]);
}
PATREC_INLINE double min_of(Vec a) {
  const Half<double> pair = choose(a.low < a.high, a.low, a.high);
  return pair[0] < pair[1] ? pair[0] : pair[1];
}
PATREC_INLINE double max_of(Vec a) {
  const Half<double> pair = choose(a.high < a.low, a.low, a.high);
  return pair[0] > pair[1] ? pair[0] : pair[1];
}

PATREC_INLINE void transpose(Vec& a, Vec& b, Vec& c, Vec& d) {
  const Vec first = from_lanes(a.low[0], b.low[0], c.low[0], d.low[0]);
  const Vec second = from_lanes(a.low[1], b.low[1], c.low[1], d.low[1]);
  const Vec third = from_lanes(a.high[0], b.high[0], c.high[0], d.high[0]);
  d = from_lanes(a.high[1], b.high[1], c.high[1], d.high[1]);
  a = first;
  b = second;
  c = third;
}

PATREC_INLINE void prefetch([[maybe_unused]] const void* address) {
#if defined(__GNUC__)
  __builtin_prefetch(address);
#endif
}

}  // namespace patrec::kernels::PATREC_ISA
