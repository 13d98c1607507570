#include "kernels/svm.hpp"

#include "kernels/math.hpp"

namespace patrec::kernels::PATREC_ISA {
namespace {

using Doubles = Wide<double>;
/// The dual's arrays are padded to this.
constexpr Index kGroup = 8;
constexpr int kInGroup = kGroup / kWide;

// Stands in for a curvature that is not positive, so that the step runs to a bound.
constexpr double kLeastCurvature = 1e-12;

struct Choice {
  double value;
  Index position;
};

/// The largest value seen in each lane, and the start of the vector that held it.
struct RunningBest {
  Doubles values = broadcast_wide(-kInfinity);
  Doubles starts = broadcast_wide(0.0);

  PATREC_INLINE void offer(Doubles candidates, Doubles start) {
    // Starts only grow, so a maximum does the work of a slower blend.
    starts = max(zero_where(candidates <= values, start), starts);
    values = max(candidates, values);
  }
};

/// Each of `parts` saw one vector of every group.
PATREC_INLINE Choice best_of(const RunningBest (&parts)[kInGroup]) {
  static constexpr double kPlaces[kGroup] = {0, 1, 2, 3, 4, 5, 6, 7};
  const double value = max_of(max(parts[0].values, parts[kInGroup - 1].values));
  Doubles first = broadcast_wide(kInfinity);
  PATREC_UNROLL
  for (int v = 0; v < kInGroup; ++v) {
    const Doubles places = parts[v].starts + load_wide(kPlaces + v * kWide);
    first = select(parts[v].values == broadcast_wide(value), min(places, first), first);
  }
  return {value, static_cast<Index>(min_of(first))};
}

/// Sequential minimal optimisation with the second-order choice of Fan, Chen and Lin (2005).
class PairOptimiser {
 public:
  explicit PairOptimiser(const DualBlock& block)
      : block_(block), rise_bar_(block.scratch), fall_bar_(block.scratch + block.size) {
    for (Index i = 0; i < block.size; ++i) set_bars(i);
  }

  Index run(double tolerance, Index max_steps) {
    Choice rising = update_and_choose(block_.kernel, block_.kernel, 0);
    Index steps = 0;
    for (; steps < max_steps; ++steps) {
      const Index i = rising.position;
      const Index j = choose_partner(rising, tolerance);
      if (j < 0) break;
      rising = update_and_choose(row(i), row(j), move(i, j));
    }
    return steps;
  }

 private:
  const double* row(Index i) const { return block_.kernel + i * block_.size; }

  /// A bar is infinite where the coefficient cannot move that way, and otherwise zero.
  void set_bars(Index i) {
    rise_bar_[i] = block_.coefficients[i] < block_.upper[i] ? 0 : kInfinity;
    fall_bar_[i] = block_.coefficients[i] > block_.lower[i] ? 0 : kInfinity;
  }

  /// Applies a step to the residuals, and finds the largest one whose coefficient can rise.
  Choice update_and_choose(const double* risen, const double* fallen, double step) const {
    double* const residuals = block_.residuals;
    const double* const bars = rise_bar_;
    const Index size = block_.size;
    RunningBest best[kInGroup];
    Doubles start = broadcast_wide(0.0);
    for (Index group = 0; group < size; group += kGroup, start += splat<Doubles>(kGroup)) {
      PATREC_UNROLL
      for (int v = 0; v < kInGroup; ++v) {
        const Index k = group + v * kWide;
        const Doubles residual = fnma(broadcast_wide(step), load_wide(risen + k) - load_wide(fallen + k),
                                      load_wide(residuals + k));
        store(residuals + k, residual);
        best[v].offer(residual - load_wide(bars + k), start);
      }
    }
    return best_of(best);
  }

  /// The row whose fall gains most, or -1 when the block is solved.
  Index choose_partner(Choice rising, double tolerance) const {
    const double* const kernel = row(rising.position);
    const Doubles own_diagonal = broadcast_wide(block_.diagonal[rising.position]);
    RunningBest best[kInGroup];
    Doubles widest = broadcast_wide(0.0);
    Doubles start = broadcast_wide(0.0);
    for (Index group = 0; group < block_.size; group += kGroup, start += splat<Doubles>(kGroup)) {
      PATREC_UNROLL
      for (int v = 0; v < kInGroup; ++v) {
        const Index k = group + v * kWide;
        const Doubles gap =
            max(broadcast_wide(rising.value) - load_wide(block_.residuals + k) - load_wide(fall_bar_ + k),
                broadcast_wide(0.0));
        const Doubles curvature =
            fnma(broadcast_wide(2.0), load_wide(kernel + k), own_diagonal + load_wide(block_.diagonal + k));
        widest = max(gap, widest);
        best[v].offer(gap * gap / max(curvature, broadcast_wide(kLeastCurvature)), start);
      }
    }
    const Choice falling = best_of(best);
    return max_of(widest) > tolerance && falling.value > 0 ? falling.position : -1;
  }

  /// Raises coefficient i and lowers j by the best step within their bounds, which it returns.
  double move(Index i, Index j) {
    double* const coefficients = block_.coefficients;
    const double curvature = block_.diagonal[i] + block_.diagonal[j] - 2 * row(i)[j];
    const double room_above = block_.upper[i] - coefficients[i];
    const double room_below = coefficients[j] - block_.lower[j];
    double step = (block_.residuals[i] - block_.residuals[j]) / (curvature > 0 ? curvature : kLeastCurvature);
    step = step < room_above ? step : room_above;
    step = step < room_below ? step : room_below;
    coefficients[i] = step == room_above ? block_.upper[i] : coefficients[i] + step;
    coefficients[j] = step == room_below ? block_.lower[j] : coefficients[j] - step;
    set_bars(i);
    set_bars(j);
    return step;
  }

  const DualBlock block_;
  double* rise_bar_;
  double* fall_bar_;
};

Index optimise_pairs(const DualBlock& block, double tolerance, Index max_steps) {
  return PairOptimiser(block).run(tolerance, max_steps);
}

DualSurvey survey(const DualVariables& dual) {
  const Vec zero = broadcast(0.0);
  Vec highest = broadcast(-kInfinity);
  Vec lowest = broadcast(kInfinity);
  Vec free = zero;
  Vec poison = zero;
  for (Index i = 0; i < dual.size; i += kLanes) {
    const Vec residual = load(dual.residuals + i);
    const Mask can_rise = load(dual.coefficients + i) < load(dual.upper + i);
    const Mask can_fall = load(dual.lower + i) < load(dual.coefficients + i);
    highest = max(select(can_rise, residual, broadcast(-kInfinity)), highest);
    lowest = min(select(can_fall, residual, broadcast(kInfinity)), lowest);
    free += select(can_rise & can_fall, broadcast(1.0), zero);
    poison += residual * zero;
  }
  return {max_of(highest), min_of(lowest), static_cast<Index>(sum_of(free)), sum_of(poison) == 0};
}

Index list_unsettled(const DualVariables& dual, const DualSurvey& survey, Index* rows) {
  const Vec highest = broadcast(survey.highest_rising);
  const Vec lowest = broadcast(survey.lowest_falling);
  Index count = 0;
  for (Index i = 0; i < dual.size; i += kLanes) {
    const Vec residual = load(dual.residuals + i);
    const Vec coefficient = load(dual.coefficients + i);
    const unsigned lanes = bits(((coefficient < load(dual.upper + i)) & (lowest <= residual)) |
                                ((load(dual.lower + i) < coefficient) & (residual <= highest)));
    PATREC_UNROLL
    for (unsigned lane = 0; lane < kLanes; ++lane) {
      rows[count] = i + lane;
      count += (lanes >> lane) & 1U;
    }
  }
  return count;
}

template <class V, int kVectors, class RowAt>
PATREC_INLINE void add_strip(const RowAt& row_at, const double* weights, Index count, Index first,
                             double* sums) {
  V totals[kVectors];
  PATREC_UNROLL
  for (int v = 0; v < kVectors; ++v) totals[v] = load_as<V>(sums + first + v * kLanesOf<V>);
  for (Index i = 0; i < count; ++i) {
    const V weight = splat<V>(weights[i]);
    const auto* const row = row_at(i) + first;
    PATREC_UNROLL
    for (int v = 0; v < kVectors; ++v) totals[v] = fma(weight, load_as<V>(row + v * kLanesOf<V>), totals[v]);
  }
  PATREC_UNROLL
  for (int v = 0; v < kVectors; ++v) store(sums + first + v * kLanesOf<V>, totals[v]);
}

template <class RowAt>
PATREC_INLINE void add_strips(const RowAt& row_at, const double* weights, Index count, Index width,
                              double* sums) {
  Index first = 0;
  for (; first + 12 * kWide <= width; first += 12 * kWide)
    add_strip<Doubles, 12>(row_at, weights, count, first, sums);
  for (; first + 4 * kLanes <= width; first += 4 * kLanes)
    add_strip<Vec, 4>(row_at, weights, count, first, sums);
  for (; first < width; first += kLanes) add_strip<Vec, 1>(row_at, weights, count, first, sums);
}

template <class T>
void add_rows(const T* const* rows, const double* weights, Index count, Index width, double* sums) {
  add_strips([rows](Index i) { return rows[i]; }, weights, count, width, sums);
}

void round_row(const double* values, Index width, float* out) {
  Index r = 0;
  for (; r + kWide <= width; r += kWide) store_narrowed(out + r, load_wide(values + r));
  for (; r < width; r += kLanes) store_narrowed(out + r, load(values + r));
}

/// Calls `add(row_at, weights, count, sums)` for each run.
template <class Add>
PATREC_INLINE void for_each_run(const Terms terms, const double* values, double* outputs, Index stride,
                                const Add& add) {
  Index first = 0;
  for (Index n = 0; n < terms.n_runs; ++n) {
    const Run run = terms.runs[n];
    const std::uint8_t* const rows = terms.rows + first;
    add([=](Index i) { return values + rows[i] * kTileRows; }, terms.weights + first, run.count,
        outputs + run.machine * stride);
    first += run.count;
  }
}

void add_terms(const Terms& terms, const double* values, Index width, double* outputs, Index stride) {
  if (width > 1) {
    return for_each_run(terms, values, outputs, stride,
                        [width](const auto& row_at, const double* weights, Index count, double* sums) {
                          add_strips(row_at, weights, count, width, sums);
                        });
  }
  for_each_run(terms, values, outputs, stride,
               [](const auto& row_at, const double* weights, Index count, double* sum) {
                 // In a vector all the same, so that it rounds as it would beside other rows.
                 Vec total = broadcast(*sum);
                 for (Index i = 0; i < count; ++i)
                   total = fma(broadcast(weights[i]), broadcast(*row_at(i)), total);
                 double lanes[kLanes];
                 store(lanes, total);
                 *sum = lanes[0];
               });
}

template <class V, int kVectors>
PATREC_INLINE void gaussian_strip(double* values, double row_norm, const double* column_norms, double gamma) {
  V exponents[kVectors];
  PATREC_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    const V squared = fnma(splat<V>(2.0), load_as<V>(values + v * kLanesOf<V>),
                           splat<V>(row_norm) + load_as<V>(column_norms + v * kLanesOf<V>));
    // Rounding may go below zero, and a row so far away that it overflows gives NaN.
    exponents[v] = max(min(squared, splat<V>(1e308)), splat<V>(0.0)) * splat<V>(-gamma);
  }
  exp_each(exponents);
  PATREC_UNROLL
  for (int v = 0; v < kVectors; ++v) store(values + v * kLanesOf<V>, exponents[v]);
}

void gaussian(double* values, Index rows, Index width, const double* row_norms, const double* column_norms,
              double gamma) {
  constexpr int kVectors = kWide == kLanes ? 8 : 6;
  for (Index i = 0; i < rows; ++i, values += kTileRows) {
    Index r = 0;
    for (; r + kVectors * kWide <= width; r += kVectors * kWide)
      gaussian_strip<Doubles, kVectors>(values + r, row_norms[i], column_norms + r, gamma);
    for (; r < width; r += kLanes) gaussian_strip<Vec, 1>(values + r, row_norms[i], column_norms + r, gamma);
  }
}

template <class Function>
PATREC_INLINE void map_affine(double* values, Index rows, Index width, double gamma, double coef0,
                              const Function& function) {
  for (Index i = 0; i < rows; ++i, values += kTileRows) {
    for (Index r = 0; r < width; r += kLanes) {
      store(values + r, function(fma(broadcast(gamma), load(values + r), broadcast(coef0))));
    }
  }
}

void polynomial(double* values, Index rows, Index width, double gamma, double coef0, Index degree) {
  map_affine(values, rows, width, gamma, coef0, [degree](Vec base) {
    Vec power = broadcast(1.0);
    for (Index left = degree; left > 0; left /= 2, base *= base) {
      if (left % 2 == 1) power *= base;
    }
    return power;
  });
}

void sigmoid(double* values, Index rows, Index width, double gamma, double coef0) {
  map_affine(values, rows, width, gamma, coef0, [](Vec x) {
    const Vec one = broadcast(1.0);
    const Vec decay = exp(abs(x) * broadcast(-2.0));
    return select(x < broadcast(0.0), decay - one, one - decay) / (one + decay);
  });
}

}  // namespace

const SvmKernels svm_table = {optimise_pairs, survey,    list_unsettled, add_rows<double>, add_rows<float>,
                              round_row,      add_terms, gaussian,       polynomial,       sigmoid};

}  // namespace patrec::kernels::PATREC_ISA
