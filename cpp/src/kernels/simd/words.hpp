#pragma once

#include <cstdint>

#include "kernels/simd.hpp"

// Counts of bits. `Words` is a vector of 64-bit words, and `bits_by_byte` puts each byte's count in its
// place.
namespace patrec::kernels::PATREC_ISA {

#if defined(PATREC_ISA_AVX512)

using Words = __m512i;

PATREC_INLINE Words no_words() { return _mm512_setzero_si512(); }
PATREC_INLINE Words load_words(const std::uint64_t* from) { return _mm512_loadu_si512(from); }
PATREC_INLINE Words common_bits(Words a, Words b) { return _mm512_and_si512(a, b); }
PATREC_INLINE Words add_by_byte(Words a, Words b) { return _mm512_add_epi8(a, b); }
PATREC_INLINE Words bits_by_byte(Words words) {
  const Words table = _mm512_set4_epi32(0x04030302, 0x03020201, 0x03020201, 0x02010100);
  const Words low = _mm512_set1_epi8(0xf);
  return add_by_byte(_mm512_shuffle_epi8(table, common_bits(words, low)),
                     _mm512_shuffle_epi8(table, common_bits(_mm512_srli_epi16(words, 4), low)));
}
PATREC_INLINE Index sum_of_bytes(Words bytes) {
  std::int64_t sums[8];
  _mm512_storeu_si512(sums, _mm512_sad_epu8(bytes, no_words()));
  return sums[0] + sums[1] + sums[2] + sums[3] + sums[4] + sums[5] + sums[6] + sums[7];
}

#elif defined(PATREC_ISA_AVX2)

using Words = __m256i;

PATREC_INLINE Words no_words() { return _mm256_setzero_si256(); }
PATREC_INLINE Words load_words(const void* from) {
  return _mm256_loadu_si256(static_cast<const __m256i*>(from));
}
PATREC_INLINE Words common_bits(Words a, Words b) { return _mm256_and_si256(a, b); }
PATREC_INLINE Words add_by_byte(Words a, Words b) { return _mm256_add_epi8(a, b); }
PATREC_INLINE Words bits_by_byte(Words words) {
  const Words table =
      _mm256_broadcastsi128_si256(_mm_set_epi32(0x04030302, 0x03020201, 0x03020201, 0x02010100));
  const Words low = _mm256_set1_epi8(0xf);
  return add_by_byte(_mm256_shuffle_epi8(table, common_bits(words, low)),
                     _mm256_shuffle_epi8(table, common_bits(_mm256_srli_epi16(words, 4), low)));
}
PATREC_INLINE Index sum_of_bytes(Words bytes) {
  const Words sums = _mm256_sad_epu8(bytes, no_words());
  const __m128i pair = _mm_add_epi64(_mm256_castsi256_si128(sums), _mm256_extracti128_si256(sums, 1));
  return _mm_cvtsi128_si64(pair) + _mm_extract_epi64(pair, 1);
}

#else

using Words = std::uint64_t;

PATREC_INLINE Words no_words() { return 0; }
PATREC_INLINE Words load_words(const std::uint64_t* from) { return *from; }
PATREC_INLINE Words common_bits(Words a, Words b) { return a & b; }
PATREC_INLINE Words add_by_byte(Words a, Words b) { return a + b; }
PATREC_INLINE Words bits_by_byte(Words word) {
  word -= (word >> 1U) & 0x5555555555555555U;
  word = (word & 0x3333333333333333U) + ((word >> 2U) & 0x3333333333333333U);
  return (word + (word >> 4U)) & 0x0f0f0f0f0f0f0f0fU;
}
PATREC_INLINE Index sum_of_bytes(Words bytes) {
  const Words pairs = (bytes & 0x00ff00ff00ff00ffU) + ((bytes >> 8U) & 0x00ff00ff00ff00ffU);
  return static_cast<Index>((pairs * 0x0001000100010001U) >> 48U);
}

#endif

inline constexpr Index kVectorWords = sizeof(Words) / 8;

}  // namespace patrec::kernels::PATREC_ISA
