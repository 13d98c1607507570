#include "kernels/decision.hpp"

#include "kernels/math.hpp"
#include "kernels/strips.hpp"

namespace patrec::kernels::PATREC_ISA {
namespace {

// Several vectors at once hide each other's latency.
constexpr int kStripVecs = 4;

template <class V>
PATREC_INLINE void store_labels(V labels, Index count, std::int32_t* out) {
  double lanes[kLanesOf<V>];
  store(lanes, labels);
  for (Index i = 0; i < lesser(count, kLanesOf<V>); ++i) out[i] = static_cast<std::int32_t>(lanes[i]);
}

/// Two running values for each row. They start at `start`; `step(cell, class, row, first, second)` is called
/// for each class in turn, and then `finish(row, first, second)`.
template <class Step, class Finish>
PATREC_INLINE void scan(const ClassTile& given, double start, const Step& step, const Finish& finish) {
  const ClassTile tile = given;
  for_each_strip<kStripVecs>(tile.rows, [&](auto strip, Index r) PATREC_INLINE_LAMBDA {
    using S = decltype(strip);
    using V = typename S::V;
    V first[S::kVecs];
    V second[S::kVecs];
    PATREC_UNROLL
    for (int v = 0; v < S::kVecs; ++v) first[v] = second[v] = splat<V>(start);
    for (Index c = 0; c < tile.classes; ++c) {
      PATREC_UNROLL
      for (int v = 0; v < S::kVecs; ++v)
        step(tile.values + c * tile.stride + r + v * S::kStep, c, r + v * S::kStep, first[v], second[v]);
    }
    PATREC_UNROLL
    for (int v = 0; v < S::kVecs; ++v) finish(r + v * S::kStep, first[v], second[v]);
  });
}

/// Replaces each value by `change(value, class, row)`.
template <class Change>
PATREC_INLINE void transform(const ClassTile& given, const Change& change) {
  const ClassTile tile = given;
  for (Index c = 0; c < tile.classes; ++c) {
    for_each_vector(tile.rows, [&](auto lanes, Index r) PATREC_INLINE_LAMBDA {
      double* cell = tile.values + c * tile.stride + r;
      store(cell, change(load_as<decltype(lanes)>(cell), c, r));
    });
  }
}

// A score that overflowed to NaN belongs to a row too far away to have any density.
template <class V>
PATREC_INLINE V with_offset(V value, V offset) {
  return max(value + offset, splat<V>(-kInfinity));
}
template <class V>
PATREC_INLINE V with_offset(V value, double offset) {
  return with_offset(value, splat<V>(offset));
}

void weigh(const ClassTile& tile, double scale, const double* offsets, double* top) {
  scan(
      tile, -kInfinity,
      [=](double* cell, Index c, Index, auto& largest, auto) PATREC_INLINE_LAMBDA {
        using V = std::decay_t<decltype(largest)>;
        const V value = with_offset(load_as<V>(cell) * splat<V>(scale), offsets[c]);
        store(cell, value);
        largest = max(value, largest);
      },
      [=](Index r, auto largest, auto) PATREC_INLINE_LAMBDA { store(top + r, largest); });
}

void standardise(const ClassTile& tile, const double* centres, const double* spreads) {
  for (Index c = 0; c < tile.classes; ++c) {
    transform({tile.values + c * tile.stride, 0, 1, tile.rows},
              [centre = centres[c], scale = 1 / spreads[c]](auto value, Index, Index) PATREC_INLINE_LAMBDA {
                return (value - splat<decltype(value)>(centre)) * splat<decltype(value)>(scale);
              });
  }
}

void best_two(const ClassTile& tile, const double* offsets, double* best, double* next) {
  scan(
      tile, -kInfinity,
      [=](const double* cell, Index c, Index, auto& first, auto& second) PATREC_INLINE_LAMBDA {
        const auto value =
            with_offset(load_as<std::decay_t<decltype(first)>>(cell), offsets != nullptr ? offsets[c] : 0);
        second = max(min(value, first), second);
        first = max(value, first);
      },
      [=](Index r, auto first, auto second) PATREC_INLINE_LAMBDA {
        store(best + r, first);
        store(next + r, second);
      });
}

void best_class(const ClassTile& tile, const double* top, std::int32_t* label) {
  scan(
      tile, kInfinity,
      [=](const double* cell, Index c, Index r, auto& best, auto) PATREC_INLINE_LAMBDA {
        using V = std::decay_t<decltype(best)>;
        best = min(select(load_as<V>(cell) == load_as<V>(top + r), splat<V>(static_cast<double>(c)),
                          splat<V>(kInfinity)),
                   best);
      },
      [&](Index r, auto best, auto none)
          PATREC_INLINE_LAMBDA { store_labels(zero_where(best == none, best), tile.rows - r, label + r); });
}

/// A single row would leave all lanes but one idle, so its classes take their place. Gives the values of
/// classes `first` onwards, which lie `step` apart; the last class fills the lanes that are left.
PATREC_INLINE Wide<double> across_classes(const double* values, Index step, Index first, Index classes) {
  const auto at = [&](Index i) PATREC_INLINE_LAMBDA { return values[lesser(first + i, classes - 1) * step]; };
#if defined(PATREC_ISA_AVX512)
  return {_mm512_setr_pd(at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(7))};
#else
  return from_lanes(at(0), at(1), at(2), at(3));
#endif
}

/// Calls `use(class, value)` for each lane that holds a class.
template <class Use>
PATREC_INLINE void for_each_class(Wide<double> values, Index first, Index classes, const Use& use) {
  double lanes[kWideLanes<double>];
  store(lanes, values);
  for (Index c = first; c < lesser(first + kWideLanes<double>, classes); ++c)
    use(c, broadcast(lanes[c - first]));
}

/// Each row's sum of exp(value + offsets[class] - top). `keep(cell, power)` sees every term.
template <class Keep>
PATREC_INLINE void sum_exponentials(const ClassTile& given, const double* offsets, const double* top,
                                    double* totals, const Keep& keep) {
  const ClassTile tile = given;
  if (tile.rows == 1) {
    Vec total = broadcast(0.0);
    for (Index first = 0; first < tile.classes; first += kWideLanes<double>) {
      Wide<double> values = across_classes(tile.values, tile.stride, first, tile.classes);
      if (offsets != nullptr) values = with_offset(values, across_classes(offsets, 1, first, tile.classes));
      for_each_class(exp(values - broadcast_wide(*top)), first, tile.classes,
                     [&](Index c, Vec power) PATREC_INLINE_LAMBDA {
                       total += power;
                       keep(tile.values + c * tile.stride, power);
                     });
    }
    return store(totals, total);
  }
  for_each_strip<kStripVecs>(tile.rows, [&](auto strip, Index r) PATREC_INLINE_LAMBDA {
    using S = decltype(strip);
    using V = typename S::V;
    V total[S::kVecs] = {};
    for (Index c = 0; c < tile.classes; ++c) {
      double* cells = tile.values + c * tile.stride + r;
      V powers[S::kVecs];
      PATREC_UNROLL
      for (int v = 0; v < S::kVecs; ++v) {
        powers[v] = load_as<V>(cells + v * S::kStep);
        if (offsets != nullptr) powers[v] = with_offset(powers[v], offsets[c]);
        powers[v] -= load_as<V>(top + r + v * S::kStep);
      }
      exp_each(powers);
      PATREC_UNROLL
      for (int v = 0; v < S::kVecs; ++v) {
        total[v] += powers[v];
        keep(cells + v * S::kStep, powers[v]);
      }
    }
    PATREC_UNROLL
    for (int v = 0; v < S::kVecs; ++v) store(totals + r + v * S::kStep, total[v]);
  });
}

void normalise(const ClassTile& tile, const double* top, bool logarithms) {
  alignas(64) double totals[kTileRows];
  sum_exponentials(tile, nullptr, top, totals, [=](double* cell, auto power) PATREC_INLINE_LAMBDA {
    if (!logarithms) store(cell, power);
  });
  for_each_vector(tile.rows, [&](auto lanes, Index r) {
    using V = decltype(lanes);
    store(totals + r, logarithms ? log(load_as<V>(totals + r)) : splat<V>(1) / load_as<V>(totals + r));
  });
  transform(tile, [&](auto value, Index, Index r) PATREC_INLINE_LAMBDA {
    using V = decltype(value);
    return logarithms ? value - load_as<V>(top + r) - load_as<V>(totals + r) : value * load_as<V>(totals + r);
  });
}

void log_sum_exp(const ClassTile& tile, const double* offsets, double* out) {
  alignas(64) double top[kTileRows];
  best_two(tile, offsets, top, out);
  for (Index r = 0; r < tile.rows; r += kLanes)
    store(top + r, max(load(top + r), broadcast(-0x1.fffffffffffffp1023)));
  sum_exponentials(tile, offsets, top, out, [](double*, auto) {});
  for_each_vector(tile.rows, [&](auto lanes, Index r) {
    using V = decltype(lanes);
    store(out + r, load_as<V>(top + r) + log(load_as<V>(out + r)));
  });
}

void mix(const ClassTile& tile, const Mixing& mixing, double* total, double* top) {
  scan(
      tile, 0,
      [mixing](double* cell, Index c, Index r, auto& sum, auto& largest) PATREC_INLINE_LAMBDA {
        using V = std::decay_t<decltype(sum)>;
        const V mixed = fma(load_as<V>(mixing.kept + r), load_as<V>(cell),
                            load_as<V>(mixing.shares + r) * splat<V>(mixing.bases[c]));
        const V value =
            max(mixed, splat<V>(mixing.floor)) * splat<V>(mixing.factors != nullptr ? mixing.factors[c] : 1);
        store(cell, value);
        sum += value;
        largest = max(value, largest);
      },
      [=](Index r, auto sum, auto largest) PATREC_INLINE_LAMBDA {
        store(total + r, sum);
        store(top + r, largest);
      });
}

void sum_others(const ClassTile& tile, const std::int32_t* label, double* out) {
  for (Index r = 0; r < round_up(tile.rows, kPadding); ++r) out[r] = r < tile.rows ? label[r] : 0;
  scan(
      tile, 0,
      [=](const double* cell, Index c, Index r, auto& sum, auto) PATREC_INLINE_LAMBDA {
        using V = std::decay_t<decltype(sum)>;
        sum += zero_where(load_as<V>(out + r) == splat<V>(static_cast<double>(c)), load_as<V>(cell));
      },
      [=](Index r, auto sum, auto) PATREC_INLINE_LAMBDA { store(out + r, sum); });
}

void least_risk(const ClassTile& tile, const double* loss, Index decisions, std::int32_t* label,
                double* risk) {
  constexpr Index kBlock = 8;
  for_each_vector(tile.rows, [&](auto best, Index r) {
    using V = decltype(best);
    V least = splat<V>(kInfinity);
    for (Index first = 0; first < decisions; first += kBlock) {
      Index choice[kBlock];
      V expected[kBlock];
      PATREC_UNROLL
      for (Index i = 0; i < kBlock; ++i) {
        choice[i] = lesser(first + i, decisions - 1);
        expected[i] = splat<V>(0);
      }
      for (Index truth = 0; truth < tile.classes; ++truth) {
        const V posterior = load_as<V>(tile.values + truth * tile.stride + r);
        PATREC_UNROLL
        for (Index i = 0; i < kBlock; ++i) {
          expected[i] = fma(posterior, splat<V>(loss[truth * decisions + choice[i]]), expected[i]);
        }
      }
      PATREC_UNROLL
      for (Index i = 0; i < kBlock; ++i) {
        best = select(expected[i] < least, splat<V>(static_cast<double>(choice[i])), best);
        least = min(expected[i], least);
      }
    }
    store(risk + r, least);
    store_labels(best, tile.rows - r, label + r);
  });
}

void copy_to_rows(const ClassTile& tile, double* out) {
  const auto [values, stride, classes, rows] = tile;
  for (Index r = 0; r < rows; r += kLanes) {
    const Index count = lesser(rows - r, kLanes);
    Index c = 0;
    for (; count == kLanes && c + kLanes <= classes; c += kLanes) {
      Vec block[kLanes];
      PATREC_UNROLL
      for (Index i = 0; i < kLanes; ++i) block[i] = load(values + (c + i) * stride + r);
      transpose(block[0], block[1], block[2], block[3]);
      PATREC_UNROLL
      for (Index i = 0; i < kLanes; ++i) store(out + (r + i) * classes + c, block[i]);
    }
    for (; c < classes; ++c) {
      for (Index i = r; i < r + count; ++i) out[i * classes + c] = values[c * stride + i];
    }
  }
}

void reshape(const ClassTile& tile, const double* offsets, const ScoreShape* shapes, Index n_shapes) {
  constexpr double kLimit = 1e100;
  alignas(64) double highest[kTileRows];
  alignas(64) double lowest[kTileRows];
  scan(
      tile, -kLimit,
      [=](const double* cell, Index c, Index, auto& high, auto& minus_low) PATREC_INLINE_LAMBDA {
        using V = std::decay_t<decltype(high)>;
        const V value = with_offset(load_as<V>(cell), offsets[c]);
        high = max(value, high);
        minus_low = select(value < splat<V>(-kLimit), minus_low, max(splat<V>(0) - value, minus_low));
      },
      [&](Index r, auto high, auto minus_low) PATREC_INLINE_LAMBDA {
        using V = decltype(high);
        store(highest + r, min(high, splat<V>(kLimit)));
        store(lowest + r, splat<V>(0) - minus_low);
      });
  // `of_class` and `of_row` fetch what an array has for each lane.
  const auto reshaped = [&](auto score, const auto& of_class, const auto& of_row) PATREC_INLINE_LAMBDA {
    using V = decltype(score);
    const V value = with_offset(score, of_class(offsets));
    const V shortfall = max(of_row(highest) - max(value, of_row(lowest)), splat<V>(0));
    V sum = splat<V>(0);
    for (const ScoreShape* shape = shapes; shape != shapes + n_shapes; ++shape) {
      const V base =
          of_class(shape->biases) - select(value < splat<V>(-kLimit), splat<V>(shape->veto), splat<V>(0));
      const V term = fnma(splat<V>(shape->strength),
                          log(fma(shortfall, splat<V>(shape->inverse_knee), splat<V>(1))), base);
      sum += shape->shares != nullptr ? term * of_row(shape->shares) : term;
    }
    return sum;
  };
  if (tile.rows == 1) {
    for (Index first = 0; first < tile.classes; first += kWideLanes<double>) {
      const Wide<double> results = reshaped(
          across_classes(tile.values, tile.stride, first, tile.classes),
          [&](const double* values)
              PATREC_INLINE_LAMBDA { return across_classes(values, 1, first, tile.classes); },
          [](const double* values) PATREC_INLINE_LAMBDA { return broadcast_wide(*values); });
      for_each_class(results, first, tile.classes, [&](Index c, Vec result) PATREC_INLINE_LAMBDA {
        store(tile.values + c * tile.stride, result);
      });
    }
    return;
  }
  transform(tile, [&](auto score, Index c, Index r) PATREC_INLINE_LAMBDA {
    using V = decltype(score);
    return reshaped(
        score, [&](const double* values) PATREC_INLINE_LAMBDA { return splat<V>(values[c]); },
        [&](const double* values) PATREC_INLINE_LAMBDA { return load_as<V>(values + r); });
  });
}

}  // namespace

const DecisionKernels decision_table = {weigh, standardise, best_two,   best_class,   normalise, log_sum_exp,
                                        mix,   sum_others,  least_risk, copy_to_rows, reshape};

}  // namespace patrec::kernels::PATREC_ISA
