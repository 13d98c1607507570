#pragma once

#include "kernels/simd.hpp"

// Ways to walk down the rows of a tile. Each calls `body(strip, first_row)`, where the type of `strip` says
// what to work on. Lanes never mix, so a row's result has the same bits in any strip.
namespace patrec::kernels::PATREC_ISA {

template <class Vector, int kCount>
struct Strip {
  using V = Vector;
  static constexpr int kVecs = kCount;
  static constexpr Index kStep = kLanesOf<Vector>;
  static constexpr Index kRows = kCount * kStep;
};

/// Touches no row past the next multiple of kPadding.
template <int kVecs, class Body>
PATREC_INLINE void for_each_strip(Index rows, const Body& body) {
  static_assert(kPadding == kLanes);
  using Whole = Strip<Wide<double>, kVecs>;
  Index r = 0;
  for (; r + Whole::kRows < rows + kPadding; r += Whole::kRows) body(Whole{}, r);
  if constexpr (Whole::kRows > kPadding) {
    for (; r < rows; r += kPadding) body(Strip<Vec, 1>{}, r);
  }
}

/// The same, one vector at a time. `body` gets a zero of the vector's type.
template <class Body>
PATREC_INLINE void for_each_vector(Index rows, const Body& body) {
  for_each_strip<1>(rows, [&](auto strip, Index r)
                              PATREC_INLINE_LAMBDA { body(splat<typename decltype(strip)::V>(0), r); });
}

/// May run on to the end of the tile, except with up to eight rows, which take only the vectors they fill.
template <class T, int kVecs, class Body>
PATREC_INLINE void for_each_whole_strip(Index rows, const Body& body) {
  using Whole = Strip<Wide<T>, kVecs>;
  static_assert(kTileRows % Whole::kRows == 0);
  constexpr Index kFew = Whole::kRows / 4 > 8 ? Whole::kRows / 4 : 8;
  Index r = 0;
  for (; rows - r > kFew; r += Whole::kRows) body(Whole{}, r);
  for (; r < rows; r += Whole::kStep) body(Strip<Wide<T>, 1>{}, r);
}

/// Calls `use(doubles, first_lane)` with a vector of doubles, or with each half of one of floats.
template <class V, class Use>
PATREC_INLINE void as_doubles(V values, const Use& use) {
  if constexpr (std::is_same_v<typename V::Lane, double>) {
    use(values, 0);
  } else {
    use(low_half(values), 0);
    use(high_half(values), kLanesOf<V> / 2);
  }
}

template <int kValue>
struct Constant {
  static constexpr int value = kValue;
};

/// Calls `body` with a count from 1 to kMost as a compile-time constant.
template <int kMost, class Body>
PATREC_INLINE void with_constant(Index count, const Body& body) {
  if constexpr (kMost > 1) {
    if (count < kMost) return with_constant<kMost - 1>(count, body);
  }
  body(Constant<kMost>{});
}

}  // namespace patrec::kernels::PATREC_ISA
