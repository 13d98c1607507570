#pragma once

#include <cstddef>

#include "kernels/simd/x86.hpp"

namespace patrec::kernels::PATREC_ISA {

struct Vec {
  using Lane = double;
  __m256d raw;
};
struct Mask {
  __m256d raw;
};
struct VecF {
  using Lane = float;
  __m256 raw;
};
struct MaskF {
  __m256 raw;
};

// NOLINTBEGIN(bugprone-macro-parentheses)
/// In `bits`, bit i is set where lane i is true.
#define PATREC_AVX2_MASKS(V, M, p)                                                                       \
  PATREC_INLINE M operator&(M a, M b) { return {_mm256_and_##p(a.raw, b.raw)}; }                         \
  PATREC_INLINE M operator|(M a, M b) { return {_mm256_or_##p(a.raw, b.raw)}; }                          \
  PATREC_INLINE unsigned bits(M mask) { return static_cast<unsigned>(_mm256_movemask_##p(mask.raw)); }   \
  PATREC_INLINE V select(M mask, V yes, V no) { return {_mm256_blendv_##p(no.raw, yes.raw, mask.raw)}; } \
  PATREC_INLINE V zero_where(M mask, V a) { return {_mm256_andnot_##p(mask.raw, a.raw)}; }
// NOLINTEND(bugprone-macro-parentheses)

PATREC_X86_ARITHMETIC(Vec, double, _mm256, pd)
PATREC_X86_ARITHMETIC(VecF, float, _mm256, ps)
PATREC_X86_COMPARISONS(Vec, Mask, _mm256_cmp_pd)
PATREC_X86_COMPARISONS(VecF, MaskF, _mm256_cmp_ps)
PATREC_X86_SHIFTS(Vec, _mm256, pd, si256, epi64)
PATREC_X86_SHIFTS(VecF, _mm256, ps, si256, epi32)
PATREC_AVX2_MASKS(Vec, Mask, pd)
PATREC_AVX2_MASKS(VecF, MaskF, ps)

template <>
PATREC_INLINE Vec load_as<Vec, float>(const float* from) {
  return {_mm256_cvtps_pd(_mm_loadu_ps(from))};
}
PATREC_INLINE void store_narrowed(float* to, Vec a) { _mm_storeu_ps(to, _mm256_cvtpd_ps(a.raw)); }
PATREC_INLINE Vec from_lanes(double a, double b, double c, double d) { return {_mm256_setr_pd(a, b, c, d)}; }
PATREC_INLINE Vec low_half(VecF a) { return {_mm256_cvtps_pd(_mm256_castps256_ps128(a.raw))}; }
PATREC_INLINE Vec high_half(VecF a) { return {_mm256_cvtps_pd(_mm256_extractf128_ps(a.raw, 1))}; }
PATREC_INLINE VecF narrowed(Vec low, Vec high) {
  return {_mm256_set_m128(_mm256_cvtpd_ps(high.raw), _mm256_cvtpd_ps(low.raw))};
}

PATREC_INLINE double sum_of(Vec a) {
  const __m128d pair = _mm_add_pd(_mm256_castpd256_pd128(a.raw), _mm256_extractf128_pd(a.raw, 1));
  return _mm_cvtsd_f64(_mm_add_sd(pair, _mm_unpackhi_pd(pair, pair)));
}
PATREC_INLINE double min_of(Vec a) {
  const __m128d pair = _mm_min_pd(_mm256_castpd256_pd128(a.raw), _mm256_extractf128_pd(a.raw, 1));
  return _mm_cvtsd_f64(_mm_min_sd(pair, _mm_unpackhi_pd(pair, pair)));
}
PATREC_INLINE double max_of(Vec a) {
  const __m128d pair = _mm_max_pd(_mm256_castpd256_pd128(a.raw), _mm256_extractf128_pd(a.raw, 1));
  return _mm_cvtsd_f64(_mm_max_sd(pair, _mm_unpackhi_pd(pair, pair)));
}

/// Transposes the 4 x 4 matrix whose rows are the arguments.
PATREC_INLINE void transpose(Vec& a, Vec& b, Vec& c, Vec& d) {
  const __m256d even_ab = _mm256_unpacklo_pd(a.raw, b.raw);
  const __m256d odd_ab = _mm256_unpackhi_pd(a.raw, b.raw);
  const __m256d even_cd = _mm256_unpacklo_pd(c.raw, d.raw);
  const __m256d odd_cd = _mm256_unpackhi_pd(c.raw, d.raw);
  a.raw = _mm256_permute2f128_pd(even_ab, even_cd, 0x20);
  b.raw = _mm256_permute2f128_pd(odd_ab, odd_cd, 0x20);
  c.raw = _mm256_permute2f128_pd(even_ab, even_cd, 0x31);
  d.raw = _mm256_permute2f128_pd(odd_ab, odd_cd, 0x31);
}

/// Reads four floats from each of eight rows, and gives the four columns.
PATREC_INLINE void load_columns(const float* first, std::ptrdiff_t stride, VecF (&columns)[4]) {
  const auto pair = [&](int r) {
    return _mm256_insertf128_ps(_mm256_castps128_ps256(_mm_loadu_ps(first + r * stride)),
                                _mm_loadu_ps(first + (r + 4) * stride), 1);
  };
  const __m256 rows[] = {pair(0), pair(1), pair(2), pair(3)};
  const __m256 low_ab = _mm256_unpacklo_ps(rows[0], rows[1]);
  const __m256 high_ab = _mm256_unpackhi_ps(rows[0], rows[1]);
  const __m256 low_cd = _mm256_unpacklo_ps(rows[2], rows[3]);
  const __m256 high_cd = _mm256_unpackhi_ps(rows[2], rows[3]);
  columns[0].raw = _mm256_shuffle_ps(low_ab, low_cd, 0x44);
  columns[1].raw = _mm256_shuffle_ps(low_ab, low_cd, 0xEE);
  columns[2].raw = _mm256_shuffle_ps(high_ab, high_cd, 0x44);
  columns[3].raw = _mm256_shuffle_ps(high_ab, high_cd, 0xEE);
}

PATREC_INLINE float sum_of(VecF a) {
  const __m128 four = _mm_add_ps(_mm256_castps256_ps128(a.raw), _mm256_extractf128_ps(a.raw, 1));
  const __m128 pair = _mm_add_ps(four, _mm_movehl_ps(four, four));
  return _mm_cvtss_f32(_mm_add_ss(pair, _mm_movehdup_ps(pair)));
}

PATREC_INLINE void prefetch(const void* address) {
  _mm_prefetch(static_cast<const char*>(address), _MM_HINT_T0);
}

}  // namespace patrec::kernels::PATREC_ISA
