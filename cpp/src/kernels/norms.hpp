#pragma once

#include "kernels/math.hpp"
#include "kernels/neighbors.hpp"

// Each norm's `measure` gives `keys[i]` from a query to `points(column, i)`, for kCount vectors at once.
// A key above `limit` may be reported as any value above it. No key falls when a point moves away from
// the query along a column, so a box's nearest point bounds the box; kBoxSlack allows for rounding.
namespace patrec::kernels::PATREC_ISA {

inline constexpr double kRoundingSlack = 1 - 1e-9;

template <class Step>
struct FoldedNorm {
  static constexpr double kBoxSlack = Step::kRoundsMonotonely ? 1 : kRoundingSlack;
  Step step;

  template <class V, int kCount, class Points>
  PATREC_INLINE void measure(const double* query, Index cols, const Points& points, double /*limit*/,
                             V (&keys)[kCount]) const {
    PATREC_UNROLL
    for (int i = 0; i < kCount; ++i) keys[i] = splat<V>(0.0);
    for (Index j = 0; j < cols; ++j) {
      PATREC_UNROLL
      for (int i = 0; i < kCount; ++i) keys[i] = step(keys[i], splat<V>(query[j]), points(j, i));
    }
  }
};

/// A ratio that is at most 1 on paper. 0 / 0 is 0, and sums that overflowed give 1.
template <class V>
PATREC_INLINE V share_of(V part, V whole) {
  return zero_where(part == splat<V>(0.0), min(part / whole, splat<V>(1.0)));
}

struct MonotoneStep {
  static constexpr bool kRoundsMonotonely = true;
};
struct AddSquare : MonotoneStep {
  template <class V>
  PATREC_INLINE V operator()(V key, V a, V b) const {
    return key + (a - b) * (a - b);
  }
};
struct AddSize : MonotoneStep {
  template <class V>
  PATREC_INLINE V operator()(V key, V a, V b) const {
    return key + abs(a - b);
  }
};
struct KeepLargest : MonotoneStep {
  template <class V>
  PATREC_INLINE V operator()(V key, V a, V b) const {
    return max(key, abs(a - b));
  }
};
struct AddPower : MonotoneStep {
  int exponent;
  template <class V>
  PATREC_INLINE V operator()(V key, V a, V b) const {
    V power = a - b;
    for (int i = 1; i < exponent; ++i) power *= a - b;
    return key + abs(power);
  }
};
struct CountUnequal : MonotoneStep {
  template <class V>
  PATREC_INLINE V operator()(V key, V a, V b) const {
    return key + zero_where(a == b, splat<V>(1.0));
  }
};
struct AddRelativeSize {
  static constexpr bool kRoundsMonotonely = false;
  template <class V>
  PATREC_INLINE V operator()(V key, V a, V b) const {
    return key + share_of(abs(a - b), abs(a) + abs(b));
  }
};

struct BothSizes {
  template <class V>
  PATREC_INLINE V operator()(V a, V b) const {
    return abs(a) + abs(b);
  }
};
struct Union {
  template <class V>
  PATREC_INLINE V operator()(V a, V b) const {
    return max(a, b);
  }
};

/// The Manhattan distance as a share of the sum of `Whole`.
template <class Whole>
struct ShareNorm {
  static constexpr double kBoxSlack = kRoundingSlack;

  template <class V, int kCount, class Points>
  PATREC_INLINE void measure(const double* query, Index cols, const Points& points, double /*limit*/,
                             V (&keys)[kCount]) const {
    V wholes[kCount];
    PATREC_UNROLL
    for (int i = 0; i < kCount; ++i) keys[i] = wholes[i] = splat<V>(0.0);
    for (Index j = 0; j < cols; ++j) {
      PATREC_UNROLL
      for (int i = 0; i < kCount; ++i) {
        keys[i] += abs(splat<V>(query[j]) - points(j, i));
        wholes[i] += Whole{}(splat<V>(query[j]), points(j, i));
      }
    }
    PATREC_UNROLL
    for (int i = 0; i < kCount; ++i) keys[i] = share_of(keys[i], wholes[i]);
  }
};

struct AnyPowerNorm {
  static constexpr double kBoxSlack = kRoundingSlack;
  double p;

  template <class V, int kCount, class Points>
  PATREC_INLINE void measure(const double* query, Index cols, const Points& points, double limit,
                             V (&keys)[kCount]) const {
    FoldedNorm<KeepLargest>{}.measure(query, cols, points, limit, keys);
    for (int i = 0; i < kCount; ++i) {
      if (!any(keys[i] <= splat<V>(limit))) continue;
      const V largest = max(keys[i], splat<V>(0x1p-1022));
      V sum = splat<V>(0.0);
      for (Index j = 0; j < cols; ++j) {
        sum += exp(splat<V>(p) * log(abs(splat<V>(query[j]) - points(j, i)) / largest));
      }
      keys[i] = max(keys[i], largest * exp(log(sum) / splat<V>(p)));
    }
  }
};

template <class Visitor>
PATREC_INLINE void visit_norm(Norm norm, const Visitor& visitor) {
  switch (norm.kind) {
    case Norm::Kind::euclidean: return visitor(FoldedNorm<AddSquare>{});
    case Norm::Kind::manhattan: return visitor(FoldedNorm<AddSize>{});
    case Norm::Kind::chebyshev: return visitor(FoldedNorm<KeepLargest>{});
    case Norm::Kind::whole_power: return visitor(FoldedNorm<AddPower>{{{}, static_cast<int>(norm.p)}});
    case Norm::Kind::any_power: return visitor(AnyPowerNorm{norm.p});
    case Norm::Kind::hamming: return visitor(FoldedNorm<CountUnequal>{});
    case Norm::Kind::canberra: return visitor(FoldedNorm<AddRelativeSize>{});
    case Norm::Kind::bray_curtis: return visitor(ShareNorm<BothSizes>{});
    case Norm::Kind::jaccard: return visitor(ShareNorm<Union>{});
  }
}

}  // namespace patrec::kernels::PATREC_ISA
