#include "kernels/parzen.hpp"

#include "kernels/simd.hpp"

namespace patrec::kernels::PATREC_ISA {
namespace {

using V = Wide<double>;
constexpr Index kPanel = kPanelRows<double>;
constexpr int kPanelVectors = kPanel / kWide;
constexpr double kLogTwoOfE = 1.4426950408889634;

struct Euclidean {
  static PATREC_INLINE V add(V total, V difference) { return fma(difference, difference, total); }
  static PATREC_INLINE V squared(V total) { return total; }
};

struct Manhattan {
  static PATREC_INLINE V add(V total, V difference) { return total + abs(difference); }
  static PATREC_INLINE V squared(V total) { return total * total; }
};

struct Chebyshev {
  static PATREC_INLINE V add(V total, V difference) { return max(total, abs(difference)); }
  static PATREC_INLINE V squared(V total) { return total * total; }
};

/// The Taylor series in u of asin(sqrt(u))^2 / u.
struct ArcSeries {
  static constexpr int kTerms = 18;
  double coefficients[kTerms]{1};

  constexpr ArcSeries() {
    for (int n = 1; n < kTerms; ++n)
      coefficients[n] = coefficients[n - 1] * 2 * n * n / ((n + 1) * (2 * n + 1));
  }
};

/// The angle between unit vectors, from their chord.
struct GreatCircle {
  static PATREC_INLINE V add(V total, V difference) { return Euclidean::add(total, difference); }
  static PATREC_INLINE V squared(V squared_chord) {
    constexpr ArcSeries kSeries;
    const V one = splat<V>(1.0);
    const V haversine = min(squared_chord * splat<V>(0.25), one);
    // Two halvings give the squared sine of an eighth of the angle, for which the series is short.
    const V first = one + sqrt(one - haversine);
    const V second = one + sqrt(first * splat<V>(0.5));
    const V u = haversine / (splat<V>(4.0) * first * second);
    V series = splat<V>(0.0);
    PATREC_UNROLL
    for (int n = ArcSeries::kTerms - 1; n >= 0; --n) {
      series = fma(series, u, splat<V>(kSeries.coefficients[n]));
    }
    return splat<V>(64.0) * u * series;
  }
};

/// kQueries queries, from `first` on, against the rows from `begin` to `end`, kPanels panels at a time.
template <class Metric, int kQueries, int kPanels>
PATREC_INLINE void distance_strip(const DistanceBlock& block, Index first, Index begin, Index end) {
  constexpr int kVectors = kPanels * kPanelVectors;
  const double* queries[kQueries];
  PATREC_UNROLL
  for (int q = 0; q < kQueries; ++q) queries[q] = block.queries[first + q];
  double* out = block.out + first * block.out_stride;
  for (Index row = begin; row < end; row += kPanels * kPanel) {
    const double* column = block.panels + row * block.cols;
    V totals[kQueries * kVectors];
    PATREC_UNROLL
    for (int i = 0; i < kQueries * kVectors; ++i) totals[i] = splat<V>(0.0);
    for (Index j = 0; j < block.cols; ++j, column += kPanel) {
      V values[kVectors];
      PATREC_UNROLL
      for (int v = 0; v < kVectors; ++v)
        values[v] = load_wide(column + v / kPanelVectors * kPanel * block.cols + v % kPanelVectors * kWide);
      PATREC_UNROLL
      for (int i = 0; i < kQueries * kVectors; ++i)
        totals[i] = Metric::add(totals[i], splat<V>(queries[i / kVectors][j]) - values[i % kVectors]);
    }
    PATREC_UNROLL
    for (int i = 0; i < kQueries * kVectors; ++i)
      store(out + i / kVectors * block.out_stride + row + i % kVectors * kWide, Metric::squared(totals[i]));
  }
}

template <class Metric, int kPanels>
PATREC_INLINE void distances_to_rows(const DistanceBlock& block, Index begin, Index end) {
  Index q = 0;
  for (; q + 4 <= block.n_queries; q += 4) distance_strip<Metric, 4, kPanels>(block, q, begin, end);
  for (; q < block.n_queries; ++q) distance_strip<Metric, 1, kPanels>(block, q, begin, end);
}

template <class Metric>
void squared_distances(const DistanceBlock& shared_block) {
  constexpr int kPanels = kPanelVectors == 1 ? 3 : 1;
  // A local copy, which the stores cannot alias.
  const DistanceBlock block = shared_block;
  // All queries pass over a strip of rows while it is in the first-level cache.
  const Index strip = (1 + 256 / kPanels / block.cols) * kPanels * kPanel;
  const Index rows = block.n_panels / kPanels * kPanels * kPanel;
  for (Index begin = 0; begin < rows; begin += strip)
    distances_to_rows<Metric, kPanels>(block, begin, lesser(begin + strip, rows));
  if constexpr (kPanels > 1) distances_to_rows<Metric, 1>(block, rows, block.n_panels * kPanel);
}

void distances_from_products(const float* products, double query_norm, const double* norms, Index count,
                             double* out) {
  for (Index i = 0; i < count; i += kWide)
    store(out + i, fnma(splat<V>(2), load_as<V>(products + i), load_wide(norms + i) + splat<V>(query_norm)));
}

double scaled_distance(const double* first, const double* second, const double* scales, Index cols) {
  V totals[] = {splat<V>(0), splat<V>(0)};
  Index j = 0;
  for (; j + 2 * kWide <= cols; j += 2 * kWide) {
    PATREC_UNROLL
    for (int v = 0; v < 2; ++v) {
      const Index at = j + v * kWide;
      totals[v] = Euclidean::add(totals[v],
                                 (load_wide(first + at) - load_wide(second + at)) * load_wide(scales + at));
    }
  }
  double total = sum_of(totals[0] + totals[1]);
  for (; j < cols; ++j) {
    const double difference = (first[j] - second[j]) * scales[j];
    total += difference * difference;
  }
  return total;
}

/// The least of `value_at(i)` over whole panels, ignoring NaN.
template <class ValueAt>
PATREC_INLINE double least(Index count, const ValueAt& value_at) {
  V low = splat<V>(kInfinity);
  V high = low;
  Index i = 0;
  for (; i + 2 * kWide <= count; i += 2 * kWide) {
    low = min(value_at(i), low);
    high = min(value_at(i + kWide), high);
  }
  if (i < count) low = min(value_at(i), low);
  return min_of(min(low, high));
}

double scale_and_least(double* values, const double* factors, Index count) {
  if (factors == nullptr) return least(count, [=](Index i) { return load_wide(values + i); });
  return least(count, [=](Index i) {
    const V scaled = load_wide(values + i) * load_wide(factors + i);
    store(values + i, scaled);
    return scaled;
  });
}

double least_positive(double* values, Index count) {
  return least(count, [=](Index i) {
    const V value = load_wide(values + i);
    const V kept = select(value == splat<V>(0.0), splat<V>(kInfinity), value);
    store(values + i, kept);
    return kept;
  });
}

// Chebyshev-economised series of (2^r - 1) / r for |r| <= 1/2, highest first. The relative errors
// of 2^r are 6e-16 and 8e-6.
constexpr double kPreciseSeries[] = {7.0725862145606216e-09, 1.020590594966105e-07,  1.3215442586429446e-06,
                                     1.5252672922171308e-05, 0.00015403530441738847, 0.001333355820079878,
                                     0.009618129107606887,   0.05550410866465165,    0.24022650695910097,
                                     0.6931471805599462};
constexpr double kRoughSeries[] = {0.00966637369320806, 0.055838342726314355, 0.24022348940946983,
                                   0.6931367264142243};

/// The sum of weight * 2^exponent over kVectors vectors. In base 2 the argument needs no reduction,
/// and side by side the vectors hide the latency of each other's series.
template <int kVectors, int kTerms, class Exponent>
PATREC_INLINE V add_powers(V total, const double* squared, const double* weights,
                           const double (&series)[kTerms], const Exponent& exponent_of) {
  // Adding this rounds to an integer and leaves it, with the exponent's bias, in the low bits.
  const V rounder = splat<V>(0x1.8p52 + 1023);
  V fraction[kVectors];
  V scale[kVectors];
  V power[kVectors];
  PATREC_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    const V exponent = max(exponent_of(load_wide(squared + v * kWide)), splat<V>(-1023.0));
    const V biased = exponent + rounder;
    fraction[v] = exponent - (biased - rounder);
    scale[v] = shift_left<52>(biased) * load_wide(weights + v * kWide);
    power[v] = splat<V>(series[0]);
  }
  PATREC_UNROLL
  for (int term = 1; term <= kTerms; ++term) {
    const V coefficient = splat<V>(term < kTerms ? series[term] : 1.0);
    PATREC_UNROLL
    for (int v = 0; v < kVectors; ++v) power[v] = fma(power[v], fraction[v], coefficient);
  }
  V part = power[0] * scale[0];
  PATREC_UNROLL
  for (int v = 1; v < kVectors; ++v) part = fma(power[v], scale[v], part);
  return total + part;
}

template <int kTerms, class Exponent>
PATREC_INLINE double sum_powers(const WindowTerms& terms, const double (&series)[kTerms],
                                const Exponent& exponent_of) {
  V total = splat<V>(0.0);
  Index i = 0;
  for (; i + 4 * kWide <= terms.count; i += 4 * kWide)
    total = add_powers<4>(total, terms.squared_distances + i, terms.weights + i, series, exponent_of);
  for (; i < terms.count; i += kPanel)
    total =
        add_powers<kPanelVectors>(total, terms.squared_distances + i, terms.weights + i, series, exponent_of);
  return sum_of(total);
}

template <const auto& kSeries>
double gaussian_sum(const WindowTerms& terms) {
  const V nearest = splat<V>(terms.nearest);
  const V rate = splat<V>(0.5 * kLogTwoOfE / (terms.radius * terms.radius));
  return sum_powers(terms, kSeries, [=](V squared) { return (nearest - squared) * rate; });
}

template <const auto& kSeries>
double exponential_sum(const WindowTerms& terms) {
  const V nearest = sqrt(splat<V>(terms.nearest));
  const V rate = splat<V>(kLogTwoOfE / terms.radius);
  return sum_powers(terms, kSeries, [=](V squared) { return (nearest - sqrt(squared)) * rate; });
}

// Kernels with an edge, as functions of t, the squared distance in units of the radius.

PATREC_INLINE V flat(V /*t*/) { return splat<V>(1.0); }
PATREC_INLINE V parabola(V t) { return splat<V>(1.0) - t; }
PATREC_INLINE V cone(V t) { return splat<V>(1.0) - sqrt(t); }

/// The Taylor series in t of cos(pi sqrt(t) / 2) / (1 - t): the running sums of the cosine's.
struct CosineSeries {
  static constexpr int kTerms = 10;
  double coefficients[kTerms]{};

  constexpr CosineSeries() {
    double term = 1;
    double total = 0;
    for (int k = 0; k < kTerms; ++k) {
      total += term;
      coefficients[k] = total;
      term *= -0.25 * kPi * kPi / ((2 * k + 1) * (2 * k + 2));
    }
  }
};

/// With its root factored out, the cosine keeps its relative accuracy up to the edge.
PATREC_INLINE V cosine(V t) {
  constexpr CosineSeries kSeries;
  V series = splat<V>(0.0);
  PATREC_UNROLL
  for (int k = CosineSeries::kTerms - 1; k >= 0; --k) {
    series = fma(series, t, splat<V>(kSeries.coefficients[k]));
  }
  return series * parabola(t);
}

template <V (*kProfile)(V), bool kIncludesEdge = false>
double compact_sum(const WindowTerms& terms) {
  const V unit = splat<V>(1 / (terms.radius * terms.radius));
  const V outside = splat<V>(kIncludesEdge ? 1 + kEdgeTolerance : 1 - kEdgeTolerance);
  V totals[2] = {splat<V>(0.0), splat<V>(0.0)};
  for (Index i = 0; i < terms.count; i += kPanel) {
    PATREC_UNROLL
    for (int v = 0; v < kPanelVectors; ++v) {
      const V t = min(load_wide(terms.squared_distances + i + v * kWide) * unit, outside);
      totals[v] =
          fma(zero_where(t == outside, kProfile(t)), load_wide(terms.weights + i + v * kWide), totals[v]);
    }
  }
  return sum_of(totals[0] + totals[1]);
}

}  // namespace

const ParzenKernels parzen_table = {
    {squared_distances<Euclidean>, squared_distances<Manhattan>, squared_distances<Chebyshev>,
     squared_distances<GreatCircle>},
    scale_and_least,
    least_positive,
    distances_from_products,
    scaled_distance,
    {gaussian_sum<kPreciseSeries>, exponential_sum<kPreciseSeries>, compact_sum<flat>, compact_sum<parabola>,
     compact_sum<cone>, compact_sum<cosine>, compact_sum<flat, true>},
    {gaussian_sum<kRoughSeries>, exponential_sum<kRoughSeries>}};

}  // namespace patrec::kernels::PATREC_ISA
