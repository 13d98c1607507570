#pragma once

#include <cstdint>
#include <cstring>

#include "kernels/simd.hpp"

#if defined(__aarch64__)
#include <arm_neon.h>
#elif defined(__SSE2__) || defined(_M_X64)
#include <emmintrin.h>
#endif

// Exact products of bytes. `Bytes` holds four for each 32-bit lane of `Sums`, and `add_products` adds the
// four products of a lane to it. A row's byte is its code, from -127 to 127, plus kRowBias. A query's is its
// code, of at most kQueryRange in size. A tile of kByteQueries by kByteVectors sums fills the registers.
// `low_bytes` gives the lowest byte of each of some whole numbers, in the order of memory.
namespace patrec::kernels::PATREC_ISA {

// GCC copies and spills a sum at every step unless its type has the lanes that the instruction works on.
#if defined(__GNUC__)
#define PATREC_SUMS_IN(Register) std::int32_t __attribute__((vector_size(sizeof(Register))))
#else
#define PATREC_SUMS_IN(Register) Register
#endif

#if defined(PATREC_ISA_AVX512)

using Bytes = __m512i;
using Sums = PATREC_SUMS_IN(__m512i);
inline constexpr int kRowBias = 128, kQueryRange = 127, kByteQueries = 6, kByteVectors = 4;

PATREC_INLINE Bytes load_bytes(const std::uint8_t* from) { return _mm512_loadu_si512(from); }
PATREC_INLINE Sums every_sum(std::int32_t value) { return Sums(_mm512_set1_epi32(value)); }
PATREC_INLINE Bytes every_four(std::int32_t four) { return _mm512_set1_epi32(four); }
PATREC_INLINE Sums add_products(Sums sums, Bytes row, Bytes query) {
  return Sums(_mm512_dpbusd_epi32(__m512i(sums), row, query));
}
PATREC_INLINE Wide<float> load_as_floats(const std::int32_t* from) {
  return {_mm512_cvtepi32_ps(_mm512_loadu_si512(from))};
}
PATREC_INLINE std::uint64_t low_bytes(Wide<double> wholes) {
  return _mm_cvtsi128_si64(_mm256_cvtepi32_epi8(_mm512_cvttpd_epi32(wholes.raw)));
}

#elif defined(PATREC_ISA_AVX2)

using Bytes = __m256i;
using Sums = PATREC_SUMS_IN(__m256i);
// Two products are added in 16 bits, which 2 * 255 * 64 does not overflow.
inline constexpr int kRowBias = 128, kQueryRange = 64, kByteQueries = 4, kByteVectors = 2;

PATREC_INLINE Bytes load_bytes(const void* from) {
  return _mm256_loadu_si256(static_cast<const __m256i*>(from));
}
PATREC_INLINE Sums every_sum(std::int32_t value) { return Sums(_mm256_set1_epi32(value)); }
PATREC_INLINE Bytes every_four(std::int32_t four) { return _mm256_set1_epi32(four); }
PATREC_INLINE Sums add_products(Sums sums, Bytes row, Bytes query) {
  const __m256i pairs = _mm256_maddubs_epi16(row, query);
  return Sums(_mm256_add_epi32(__m256i(sums), _mm256_madd_epi16(pairs, _mm256_set1_epi16(1))));
}
PATREC_INLINE Wide<float> load_as_floats(const std::int32_t* from) {
  return {_mm256_cvtepi32_ps(load_bytes(from))};
}
PATREC_INLINE std::uint32_t low_bytes(Wide<double> wholes) {
  return _mm_cvtsi128_si32(_mm_shuffle_epi8(_mm256_cvttpd_epi32(wholes.raw), _mm_set1_epi32(0x0c080400)));
}

#else

inline constexpr int kRowBias = 0, kQueryRange = 127, kByteVectors = 4;

#if defined(__aarch64__)

using Bytes = int8x16_t;
using Sums = int32x4_t;
inline constexpr int kByteQueries = 6;

PATREC_INLINE Bytes load_bytes(const std::uint8_t* from) { return vreinterpretq_s8_u8(vld1q_u8(from)); }
PATREC_INLINE Sums every_sum(std::int32_t value) { return vdupq_n_s32(value); }
PATREC_INLINE Bytes every_four(std::int32_t four) { return vreinterpretq_s8_s32(every_sum(four)); }
PATREC_INLINE Sums add_products(Sums sums, Bytes row, Bytes query) {
#if defined(__ARM_FEATURE_DOTPROD)
  return vdotq_s32(sums, row, query);
#else
  const int16x8_t low = vmull_s8(vget_low_s8(row), vget_low_s8(query));
  return vpadalq_s16(sums, vpaddq_s16(low, vmull_high_s8(row, query)));
#endif
}

#elif defined(__SSE2__) || defined(_M_X64)

/// Widened to 16 bits.
struct Bytes {
  __m128i even;
  __m128i odd;
};
using Sums = PATREC_SUMS_IN(__m128i);
inline constexpr int kByteQueries = 2;

PATREC_INLINE Bytes widened(__m128i bytes) {
  return {_mm_srai_epi16(_mm_slli_epi16(bytes, 8), 8), _mm_srai_epi16(bytes, 8)};
}
PATREC_INLINE Bytes load_bytes(const void* from) {
  return widened(_mm_loadu_si128(static_cast<const __m128i*>(from)));
}
PATREC_INLINE Sums every_sum(std::int32_t value) { return Sums(_mm_set1_epi32(value)); }
PATREC_INLINE Bytes every_four(std::int32_t four) { return widened(_mm_set1_epi32(four)); }
PATREC_INLINE Sums add_products(Sums sums, Bytes row, Bytes query) {
  const __m128i fours =
      _mm_add_epi32(_mm_madd_epi16(row.even, query.even), _mm_madd_epi16(row.odd, query.odd));
  return Sums(_mm_add_epi32(__m128i(sums), fours));
}

#else

struct Bytes {
  std::int8_t lane[16];
};
using Sums = Half<std::int32_t>;
inline constexpr int kByteQueries = 2;

PATREC_INLINE Sums every_sum(std::int32_t value) { return Sums{value, value, value, value}; }
PATREC_INLINE Bytes load_bytes(const void* from) {
  Bytes bytes;
  std::memcpy(&bytes, from, sizeof bytes);
  return bytes;
}
PATREC_INLINE Bytes every_four(std::int32_t four) {
  const Sums fours = every_sum(four);
  return load_bytes(&fours);
}
PATREC_INLINE Sums add_products(Sums sums, Bytes row, Bytes query) {
  for (int i = 0; i < 16; ++i) sums[i / 4] += row.lane[i] * query.lane[i];
  return sums;
}

#endif

PATREC_INLINE Wide<float> load_as_floats(const std::int32_t* from) {
  float floats[kFloatLanes];
  for (Index i = 0; i < kFloatLanes; ++i) floats[i] = static_cast<float>(from[i]);
  return load(floats);
}
PATREC_INLINE std::uint32_t low_bytes(Wide<double> wholes) {
  double lanes[kLanes];
  store(lanes, wholes);
  std::uint8_t bytes[kLanes];
  for (Index i = 0; i < kLanes; ++i)
    bytes[i] = static_cast<std::uint8_t>(static_cast<std::int32_t>(lanes[i]));
  std::uint32_t four = 0;
  std::memcpy(&four, bytes, sizeof four);
  return four;
}

#endif

inline constexpr Index kSumLanes = sizeof(Sums) / sizeof(std::int32_t);

}  // namespace patrec::kernels::PATREC_ISA
