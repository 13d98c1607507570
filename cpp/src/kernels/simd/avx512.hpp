#pragma once

#include "kernels/simd/avx2.hpp"

namespace patrec::kernels::PATREC_ISA {

struct Vec512 {
  using Lane = double;
  __m512d raw;
};
struct Mask512 {
  __mmask8 raw;
};
struct VecF512 {
  using Lane = float;
  __m512 raw;
};
struct MaskF512 {
  __mmask16 raw;
};

// NOLINTBEGIN(bugprone-macro-parentheses)
#define PATREC_AVX512_MASKS(V, M, p, mask)                                                             \
  PATREC_INLINE M operator&(M a, M b) { return {_kand_##mask(a.raw, b.raw)}; }                         \
  PATREC_INLINE M operator|(M a, M b) { return {_kor_##mask(a.raw, b.raw)}; }                          \
  PATREC_INLINE unsigned bits(M m) { return m.raw; }                                                   \
  PATREC_INLINE V select(M m, V yes, V no) { return {_mm512_mask_blend_##p(m.raw, no.raw, yes.raw)}; } \
  PATREC_INLINE V zero_where(M m, V a) { return select(m, splat<V>(0), a); }
// NOLINTEND(bugprone-macro-parentheses)

PATREC_X86_ARITHMETIC(Vec512, double, _mm512, pd)
PATREC_X86_ARITHMETIC(VecF512, float, _mm512, ps)
PATREC_X86_COMPARISONS(Vec512, Mask512, _mm512_cmp_pd_mask)
PATREC_X86_COMPARISONS(VecF512, MaskF512, _mm512_cmp_ps_mask)
PATREC_X86_SHIFTS(Vec512, _mm512, pd, si512, epi64)
PATREC_X86_SHIFTS(VecF512, _mm512, ps, si512, epi32)
PATREC_AVX512_MASKS(Vec512, Mask512, pd, mask8)
PATREC_AVX512_MASKS(VecF512, MaskF512, ps, mask16)

template <>
PATREC_INLINE Vec512 load_as<Vec512, float>(const float* from) {
  return {_mm512_cvtps_pd(_mm256_loadu_ps(from))};
}
PATREC_INLINE void store_narrowed(float* to, Vec512 a) { _mm256_storeu_ps(to, _mm512_cvtpd_ps(a.raw)); }
PATREC_INLINE Vec512 low_half(VecF512 a) { return {_mm512_cvtps_pd(_mm512_castps512_ps256(a.raw))}; }
PATREC_INLINE Vec512 high_half(VecF512 a) { return {_mm512_cvtps_pd(_mm512_extractf32x8_ps(a.raw, 1))}; }
PATREC_INLINE VecF512 narrowed(Vec512 low, Vec512 high) {
  return {_mm512_insertf32x8(_mm512_castps256_ps512(_mm512_cvtpd_ps(low.raw)), _mm512_cvtpd_ps(high.raw), 1)};
}

PATREC_INLINE double sum_of(Vec512 a) { return _mm512_reduce_add_pd(a.raw); }
PATREC_INLINE double min_of(Vec512 a) { return _mm512_reduce_min_pd(a.raw); }
PATREC_INLINE double max_of(Vec512 a) { return _mm512_reduce_max_pd(a.raw); }
PATREC_INLINE float sum_of(VecF512 a) { return _mm512_reduce_add_ps(a.raw); }

}  // namespace patrec::kernels::PATREC_ISA
