#include "kernels/chain.hpp"

#include "kernels/simd.hpp"

namespace patrec::kernels::PATREC_ISA {
namespace {

// Four entries of a vector times a matrix. Two sums, so that each addition need not wait for the last.
PATREC_INLINE Vec times_moves(const Chain& chain, const double* vector, Index step, const double* columns) {
  Vec even = broadcast(0.0);
  Vec odd = even;
  Index i = 0;
  for (; i + 1 < chain.states; i += 2) {
    even = fma(broadcast(vector[i * step]), load(columns + i * chain.width), even);
    odd = fma(broadcast(vector[(i + 1) * step]), load(columns + (i + 1) * chain.width), odd);
  }
  if (i < chain.states) even = fma(broadcast(vector[i * step]), load(columns + i * chain.width), even);
  return even + odd;
}

void chain_forward(const Chain& given, double* cells, Index count, double* predicted, double* scales) {
  const Chain chain = given;
  for (Index r = 0; r < count; ++r, ++cells) {
    double total = 0;
    for (Index k = 0; k < chain.states; ++k) total += cells[k * kTileRows] *= predicted[k];
    scales[r] = total;
    const double inverse = 1 / total;
    for (Index j = 0; j < chain.width; j += kLanes)
      store(predicted + j, times_moves(chain, cells, kTileRows, chain.moves + j) * broadcast(inverse));
    for (Index k = 0; k < chain.states; ++k) cells[k * kTileRows] *= inverse;
  }
}

void chain_backward(const Chain& given, double* tile, Index count, double* later, double* pairs,
                    double* ratios) {
  const Chain chain = given;
  for (Index r = count - 1; r >= 0; --r) {
    double* cells = tile + r;
    for (Index j = 0; j < chain.width; j += kLanes) {
      const Vec predicted = max(times_moves(chain, cells, kTileRows, chain.moves + j), broadcast(1e-300));
      const Vec ratio = load(later + j) * (broadcast(1.0) / predicted);
      store(ratios + j, ratio);
      for (Index i = 0; i < chain.states; ++i) {
        double* own = pairs + i * chain.width + j;
        store(own, fma(broadcast(cells[i * kTileRows]), ratio, load(own)));
      }
    }
    for (Index i = 0; i < chain.width; i += kLanes)
      store(later + i, times_moves(chain, ratios, 1, chain.moves_back + i));
    for (Index k = 0; k < chain.states; ++k) later[k] = cells[k * kTileRows] *= later[k];
  }
}

Index chain_best_paths(const Chain& given, double* cells, Index count, double* best, double* scratch) {
  const Chain chain = given;
  double* origins = scratch + chain.width;
  for (Index r = 0; r < count; ++r, ++cells) {
    for (Index j = 0; j < chain.width; j += kLanes) {
      Vec highest = broadcast(best[0]) + load(chain.moves + j);
      Vec origin = broadcast(0.0);
      for (Index i = 1; i < chain.states; ++i) {
        const Vec score = broadcast(best[i]) + load(chain.moves + i * chain.width + j);
        origin = select(highest < score, broadcast(static_cast<double>(i)), origin);
        highest = max(score, highest);
      }
      store(scratch + j, highest);
      store(origins + j, origin);
    }
    double top = -kInfinity;
    for (Index k = 0; k < chain.states; ++k) {
      best[k] = scratch[k] + cells[k * kTileRows];
      cells[k * kTileRows] = origins[k];
      top = best[k] > top ? best[k] : top;
    }
    if (top == -kInfinity) return r;
    // One wild step must not cost the later ones their digits.
    for (Index k = 0; k < chain.states; ++k) best[k] -= top;
  }
  return count;
}

}  // namespace

const ChainKernels chain_table = {chain_forward, chain_backward, chain_best_paths};

}  // namespace patrec::kernels::PATREC_ISA
