#pragma once

#include "kernels/simd.hpp"

namespace patrec::kernels::PATREC_ISA {

template <class T, class V, class Result = V>
using IfLanes = std::enable_if_t<std::is_same_v<typename V::Lane, T>, Result>;

// log 2 in two parts; the first has few enough bits to be multiplied by an exponent exactly.
inline constexpr double kLogTwoHigh = 0x1.62e42fp-1;
inline constexpr double kLogTwoLow = 0x1.df473de6af279p-26;

/// exp(x) in place for x <= 709, within 2 ulp. It is exactly 0 below `least`, which must not be under -708,
/// so it makes no subnormal number. Side by side, the vectors hide the latency of each other's series.
template <class V, int kVectors>
PATREC_INLINE IfLanes<double, V, void> exp_each(V (&x)[kVectors], double least = -708) {
  // Chebyshev-economised series of exp(r) for |r| <= log(2) / 2, highest first.
  constexpr double kSeries[] = {2.5105209030726057e-08,
                                2.762007924001307e-07,
                                2.7557255419156705e-06,
                                2.480152131499479e-05,
                                0.00019841269874805898,
                                0.0013888888917201732,
                                0.00833333333332614,
                                0.04166666666662415,
                                0.1666666666666667,
                                0.5000000000000001,
                                1,
                                1};
  // Adding this rounds to an integer and leaves it, with the exponent's bias, in the low bits.
  const V rounder = splat<V>(0x1.8p52 + 1023);
  const V lowest = splat<V>(least);
  V reduced[kVectors];
  V scale[kVectors];
  PATREC_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    const V clamped = max(lowest, x[v]);
    const V biased = fma(clamped, splat<V>(1.4426950408889634), rounder);
    const V n = biased - rounder;
    reduced[v] = fnma(n, splat<V>(kLogTwoLow), fnma(n, splat<V>(kLogTwoHigh), clamped));
    scale[v] = zero_where(x[v] < lowest, shift_left<52>(biased));
    x[v] = splat<V>(kSeries[0]);
  }
  PATREC_UNROLL
  for (int i = 1; i < 12; ++i) {
    PATREC_UNROLL
    for (int v = 0; v < kVectors; ++v) x[v] = fma(x[v], reduced[v], splat<V>(kSeries[i]));
  }
  PATREC_UNROLL
  for (int v = 0; v < kVectors; ++v) x[v] *= scale[v];
}

/// The same in single precision, for x <= 88. It is exactly 0 below -87.
template <class V, int kVectors>
PATREC_INLINE IfLanes<float, V, void> exp_each(V (&x)[kVectors]) {
  const V rounder = splat<V>(0x1.8p23 + 127);
  const V lowest = splat<V>(-87.0);
  PATREC_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    const V clamped = max(lowest, x[v]);
    const V biased = fma(clamped, splat<V>(1.4426950408889634), rounder);
    const V n = biased - rounder;
    const V reduced = fnma(n, splat<V>(0x1.7f7d1cp-20), fnma(n, splat<V>(0x1.62e4p-1), clamped));
    V series = splat<V>(1.0 / 5040);
    PATREC_UNROLL
    for (int power = 6, factorial = 720; power > 0; factorial /= power--)
      series = fma(series, reduced, splat<V>(1.0 / factorial));
    x[v] = fma(series, reduced, splat<V>(1)) * zero_where(x[v] < lowest, shift_left<23>(biased));
  }
}

template <class V>
PATREC_INLINE V exp(V x) {
  V one[] = {x};
  exp_each(one);
  return one[0];
}

/// log(x) for finite x >= 0, within 2 ulp. 0 and subnormal numbers give -infinity.
template <class V>
PATREC_INLINE IfLanes<double, V> log(V x) {
  const V one = splat<V>(1.0);
  V exponent = bit_or(shift_right<52>(x), splat<V>(0x1p52)) - splat<V>(0x1p52 + 1023);
  V mantissa = bit_or(shift_right<12>(shift_left<12>(x)), one);
  const auto is_high = splat<V>(1.4142135623730951) < mantissa;
  mantissa = select(is_high, mantissa * splat<V>(0.5), mantissa);
  exponent = select(is_high, exponent + one, exponent);
  // log m = 2 atanh(s), written so that the exact m - 1 carries the leading term.
  const V excess = mantissa - one;
  const V s = excess / (mantissa + one);
  const V square = s * s;
  V series = splat<V>(2.0 / 21);
  PATREC_UNROLL
  for (int odd = 19; odd >= 3; odd -= 2) series = fma(series, square, splat<V>(2.0 / odd));
  const V log_mantissa = fnma(s, fnma(series, square, excess), excess);
  const V result = fma(exponent, splat<V>(kLogTwoHigh), fma(exponent, splat<V>(kLogTwoLow), log_mantissa));
  return select(x < splat<V>(0x1p-1022), splat<V>(-kInfinity), result);
}

/// log(1 + x) for finite x >= 0, which keeps the digits of a small x.
template <class V>
PATREC_INLINE IfLanes<double, V> log1p(V x) {
  const V sum = x + splat<V>(1.0);
  return log(sum) + (x - (sum - splat<V>(1.0))) / sum;
}

}  // namespace patrec::kernels::PATREC_ISA
