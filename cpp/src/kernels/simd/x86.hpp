#pragma once

// GCC 12 mistakes the "undefined" operands inside its own AVX-512 intrinsics for faults.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#include <immintrin.h>
#pragma GCC diagnostic pop
#else
#include <immintrin.h>
#endif

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and parts of names.

/// What is spelled alike at every width: `mm` is the prefix of the intrinsics and `p` their suffix.
/// `fma` is a * b + c, and `fnma` is c - a * b.
#define PATREC_X86_ARITHMETIC(V, T, mm, p)                                                           \
  template <>                                                                                        \
  PATREC_INLINE V load_as<V, T>(const T* from) {                                                     \
    return {mm##_loadu_##p(from)};                                                                   \
  }                                                                                                  \
  template <>                                                                                        \
  PATREC_INLINE V splat<V>(double value) {                                                           \
    return {mm##_set1_##p(static_cast<T>(value))};                                                   \
  }                                                                                                  \
  PATREC_INLINE void store(T* to, V a) { mm##_storeu_##p(to, a.raw); }                               \
  PATREC_INLINE V operator+(V a, V b) { return {mm##_add_##p(a.raw, b.raw)}; }                       \
  PATREC_INLINE V operator-(V a, V b) { return {mm##_sub_##p(a.raw, b.raw)}; }                       \
  PATREC_INLINE V operator*(V a, V b) { return {mm##_mul_##p(a.raw, b.raw)}; }                       \
  PATREC_INLINE V operator/(V a, V b) { return {mm##_div_##p(a.raw, b.raw)}; }                       \
  PATREC_INLINE V fma(V a, V b, V c) { return {mm##_fmadd_##p(a.raw, b.raw, c.raw)}; }               \
  PATREC_INLINE V fnma(V a, V b, V c) { return {mm##_fnmadd_##p(a.raw, b.raw, c.raw)}; }             \
  PATREC_INLINE V min(V a, V b) { return {mm##_min_##p(a.raw, b.raw)}; }                             \
  PATREC_INLINE V max(V a, V b) { return {mm##_max_##p(a.raw, b.raw)}; }                             \
  PATREC_INLINE V sqrt(V a) { return {mm##_sqrt_##p(a.raw)}; }                                       \
  PATREC_INLINE V abs(V a) { return {mm##_andnot_##p(mm##_set1_##p(static_cast<T>(-0.0)), a.raw)}; } \
  PATREC_INLINE V bit_or(V a, V b) { return {mm##_or_##p(a.raw, b.raw)}; }

#define PATREC_X86_COMPARISONS(V, M, compare)                                          \
  PATREC_INLINE M operator<(V a, V b) { return {compare(a.raw, b.raw, _CMP_LT_OQ)}; }  \
  PATREC_INLINE M operator<=(V a, V b) { return {compare(a.raw, b.raw, _CMP_LE_OQ)}; } \
  PATREC_INLINE M operator==(V a, V b) { return {compare(a.raw, b.raw, _CMP_EQ_OQ)}; } \
  PATREC_INLINE M is_nan(V a) { return {compare(a.raw, a.raw, _CMP_UNORD_Q)}; }

/// Shifts of each lane's bit pattern.
#define PATREC_X86_SHIFTS(V, mm, p, si, epi)                                          \
  template <int kBits>                                                                \
  PATREC_INLINE V shift_left(V a) {                                                   \
    return {mm##_cast##si##_##p(mm##_slli_##epi(mm##_cast##p##_##si(a.raw), kBits))}; \
  }                                                                                   \
  template <int kBits>                                                                \
  PATREC_INLINE V shift_right(V a) {                                                  \
    return {mm##_cast##si##_##p(mm##_srli_##epi(mm##_cast##p##_##si(a.raw), kBits))}; \
  }

// NOLINTEND(bugprone-macro-parentheses)

namespace patrec::kernels::PATREC_ISA {

template <class V, class T>
PATREC_INLINE V load_as(const T* from);
template <class V>
PATREC_INLINE V splat(double value);

}  // namespace patrec::kernels::PATREC_ISA
