#pragma once

#include "kernels/simd.hpp"

namespace patrec::kernels::PATREC_ISA {

/// Whether `quotient` serves this divisor.
PATREC_INLINE bool has_safe_reciprocal(double divisor) { return divisor > 0x1p-200 && divisor < 0x1p200; }

/// Quicker than a division, with the same value unless that underflows: one fused correction gives the
/// rounded quotient (Brisebarre, Muller and Raina, 2004).
template <class V>
PATREC_INLINE V quotient(V value, V divisor, [[maybe_unused]] V reciprocal) {
#if defined(PATREC_ISA_AVX2)
  const V guess = value * reciprocal;
  const V corrected = fma(fnma(guess, divisor, value), reciprocal, guess);
  return select(is_nan(corrected), guess, corrected);
#else
  return value / divisor;
#endif
}

}  // namespace patrec::kernels::PATREC_ISA
