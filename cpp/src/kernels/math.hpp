#pragma once

#include "kernels/simd.hpp"

namespace patrec::kernels::PATREC_ISA {

// log 2 in two parts; the first has few enough bits to be multiplied by an exponent exactly.
inline constexpr double kLogTwoHigh = 0x1.62e42fp-1;
inline constexpr double kLogTwoLow = 0x1.df473de6af279p-26;

/// exp(x) in place for x <= 709, within 2 ulp. It is exactly 0 below -708, so it makes no subnormal
/// number. Side by side, the vectors hide the latency of each other's series.
template <int kVectors>
PATREC_INLINE void exp_each(Vec (&x)[kVectors]) {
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
  const Vec rounder = broadcast(0x1.8p52 + 1023);
  const Vec lowest = broadcast(-708.0);
  Vec reduced[kVectors];
  Vec scale[kVectors];
  PATREC_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    const Vec clamped = max(lowest, x[v]);
    const Vec biased = fma(clamped, broadcast(1.4426950408889634), rounder);
    const Vec n = biased - rounder;
    reduced[v] = fnma(n, broadcast(kLogTwoLow), fnma(n, broadcast(kLogTwoHigh), clamped));
    scale[v] = zero_where(x[v] < lowest, shift_left<52>(biased));
    x[v] = broadcast(kSeries[0]);
  }
  PATREC_UNROLL
  for (int i = 1; i < 12; ++i) {
    PATREC_UNROLL
    for (int v = 0; v < kVectors; ++v) x[v] = fma(x[v], reduced[v], broadcast(kSeries[i]));
  }
  PATREC_UNROLL
  for (int v = 0; v < kVectors; ++v) x[v] *= scale[v];
}

PATREC_INLINE Vec exp(Vec x) {
  Vec one[] = {x};
  exp_each(one);
  return one[0];
}

/// log(x) for finite x >= 0, within 2 ulp. 0 and subnormal numbers give -infinity.
PATREC_INLINE Vec log(Vec x) {
  const Vec one = broadcast(1.0);
  Vec exponent = bit_or(shift_right<52>(x), broadcast(0x1p52)) - broadcast(0x1p52 + 1023);
  Vec mantissa = bit_or(shift_right<12>(shift_left<12>(x)), one);
  const Mask is_high = broadcast(1.4142135623730951) < mantissa;
  mantissa = select(is_high, mantissa * broadcast(0.5), mantissa);
  exponent = select(is_high, exponent + one, exponent);
  // log m = 2 atanh(s), written so that the exact m - 1 carries the leading term.
  const Vec excess = mantissa - one;
  const Vec s = excess / (mantissa + one);
  const Vec square = s * s;
  Vec series = broadcast(2.0 / 21);
  PATREC_UNROLL
  for (int odd = 19; odd >= 3; odd -= 2) series = fma(series, square, broadcast(2.0 / odd));
  const Vec log_mantissa = fnma(s, fnma(series, square, excess), excess);
  const Vec result =
      fma(exponent, broadcast(kLogTwoHigh), fma(exponent, broadcast(kLogTwoLow), log_mantissa));
  return select(x < broadcast(0x1p-1022), broadcast(-kInfinity), result);
}

/// log(1 + x) for finite x >= 0, which keeps the digits of a small x.
PATREC_INLINE Vec log1p(Vec x) {
  const Vec sum = x + broadcast(1.0);
  return log(sum) + (x - (sum - broadcast(1.0))) / sum;
}

}  // namespace patrec::kernels::PATREC_ISA
