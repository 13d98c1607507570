#include "kernels/decision.hpp"

#include "kernels/math.hpp"

namespace patrec::kernels::PATREC_ISA {
namespace {

void store_labels(Vec labels, Index count, std::int32_t* out) {
  double lanes[kLanes];
  store(lanes, labels);
  for (Index i = 0; i < lesser(count, kLanes); ++i) out[i] = static_cast<std::int32_t>(lanes[i]);
}

void weigh(const ClassTile& tile, double scale, const double* offsets, double* top) {
  const auto [values, stride, classes, rows] = tile;
  for (Index r = 0; r < rows; r += kLanes) {
    Vec largest = broadcast(-kInfinity);
    for (Index c = 0; c < classes; ++c) {
      // A score that overflowed to NaN belongs to a row too far away to have any density.
      const Vec value = max(fma(load(values + c * stride + r), broadcast(scale), broadcast(offsets[c])),
                            broadcast(-kInfinity));
      store(values + c * stride + r, value);
      largest = max(value, largest);
    }
    store(top + r, largest);
  }
}

void best_class(const ClassTile& tile, const double* top, std::int32_t* label) {
  for (Index r = 0; r < tile.rows; r += kLanes) {
    Vec best = broadcast(0.0);
    for (Index c = tile.classes - 1; c >= 0; --c) {
      best = select(load(tile.values + c * tile.stride + r) == load(top + r),
                    broadcast(static_cast<double>(c)), best);
    }
    store_labels(best, tile.rows - r, label + r);
  }
}

// Subtracts each row's top, and writes what then divides its weights or is taken from their logarithms.
template <int kVectors>
PATREC_INLINE void exponentiate(const ClassTile& tile, Index first, const double* top, bool logarithms,
                                double* totals) {
  Vec total[kVectors];
  PATREC_UNROLL
  for (int v = 0; v < kVectors; ++v) total[v] = broadcast(0.0);
  for (Index c = 0; c < tile.classes; ++c) {
    double* cells = tile.values + c * tile.stride + first;
    Vec weights[kVectors];
    PATREC_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      weights[v] = load(cells + v * kLanes) - load(top + first + v * kLanes);
      if (logarithms) store(cells + v * kLanes, weights[v]);
    }
    exp_each(weights);
    PATREC_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      total[v] += weights[v];
      if (!logarithms) store(cells + v * kLanes, weights[v]);
    }
  }
  for (int v = 0; v < kVectors; ++v)
    store(totals + first + v * kLanes, logarithms ? log(total[v]) : broadcast(1.0) / total[v]);
}

void normalise(const ClassTile& tile, const double* top, bool logarithms) {
  const auto [values, stride, classes, rows] = tile;
  double totals[kTileRows];
  // Several exponentials at once hide each other's latency.
  constexpr int kVectors = 4;
  Index first = 0;
  for (; first + kVectors * kLanes <= rows; first += kVectors * kLanes)
    exponentiate<kVectors>(tile, first, top, logarithms, totals);
  for (; first < rows; first += kLanes) exponentiate<1>(tile, first, top, logarithms, totals);
  for (Index c = 0; c < classes; ++c) {
    for (Index r = 0; r < rows; r += kLanes) {
      double* cell = values + c * stride + r;
      store(cell, logarithms ? load(cell) - load(totals + r) : load(cell) * load(totals + r));
    }
  }
}

void log_sum_exp(const ClassTile& tile, const double* offsets, double* out) {
  for (Index r = 0; r < tile.rows; r += kLanes) {
    const auto term = [&](Index c) {
      return max(load(tile.values + c * tile.stride + r) + broadcast(offsets[c]), broadcast(-kInfinity));
    };
    Vec largest = broadcast(-0x1.fffffffffffffp1023);
    for (Index c = 0; c < tile.classes; ++c) largest = max(term(c), largest);
    Vec total = broadcast(0.0);
    for (Index c = 0; c < tile.classes; ++c) total += exp(term(c) - largest);
    store(out + r, largest + log(total));
  }
}

void least_risk(const ClassTile& tile, const double* loss, Index decisions, std::int32_t* label,
                double* risk) {
  constexpr Index kBlock = 4;
  for (Index r = 0; r < tile.rows; r += kLanes) {
    Vec least = broadcast(kInfinity);
    Vec best = broadcast(0.0);
    for (Index first = 0; first < decisions; first += kBlock) {
      Index choice[kBlock];
      Vec expected[kBlock];
      PATREC_UNROLL
      for (Index i = 0; i < kBlock; ++i) {
        choice[i] = lesser(first + i, decisions - 1);
        expected[i] = broadcast(0.0);
      }
      for (Index truth = 0; truth < tile.classes; ++truth) {
        const Vec posterior = load(tile.values + truth * tile.stride + r);
        PATREC_UNROLL
        for (Index i = 0; i < kBlock; ++i) {
          expected[i] = fma(posterior, broadcast(loss[truth * decisions + choice[i]]), expected[i]);
        }
      }
      PATREC_UNROLL
      for (Index i = 0; i < kBlock; ++i) {
        best = select(expected[i] < least, broadcast(static_cast<double>(choice[i])), best);
        least = min(expected[i], least);
      }
    }
    store(risk + r, least);
    store_labels(best, tile.rows - r, label + r);
  }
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
  const Vec limit = broadcast(1e100);
  const Vec floor = broadcast(-1e100);
  for (Index r = 0; r < tile.rows; r += kLanes) {
    const auto value_of = [&](Index c) {
      return max(load(tile.values + c * tile.stride + r) + broadcast(offsets[c]), broadcast(-kInfinity));
    };
    Vec highest = floor;
    Vec lowest = limit;
    for (Index c = 0; c < tile.classes; ++c) {
      const Vec value = value_of(c);
      highest = max(value, highest);
      lowest = select(value < floor, lowest, min(value, lowest));
    }
    highest = min(highest, limit);
    for (Index c = 0; c < tile.classes; ++c) {
      const Vec value = value_of(c);
      const Vec shortfall = max(highest - max(value, lowest), broadcast(0.0));
      Vec sum = broadcast(0.0);
      for (const ScoreShape* shape = shapes; shape != shapes + n_shapes; ++shape) {
        const Vec base =
            broadcast(shape->biases[c]) - select(value < floor, broadcast(shape->veto), broadcast(0.0));
        const Vec term = fnma(broadcast(shape->strength),
                              log(fma(shortfall, broadcast(shape->inverse_knee), broadcast(1.0))), base);
        sum += shape->shares != nullptr ? term * load(shape->shares + r) : term;
      }
      store(tile.values + c * tile.stride + r, sum);
    }
  }
}

}  // namespace

const DecisionKernels decision_table = {weigh,      best_class,   normalise, log_sum_exp,
                                        least_risk, copy_to_rows, reshape};

}  // namespace patrec::kernels::PATREC_ISA
