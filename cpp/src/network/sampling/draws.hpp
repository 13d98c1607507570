#pragma once

#include "network/inference/inference.hpp"

namespace patrec::network {

/// Samples that share a stream of random numbers.
inline constexpr Index kBlockSamples = 256;
/// The rough arithmetic of drawing one variable.
inline constexpr double kDrawCost = 20;

/// Where this many draws are expected, there is none one time in twenty.
inline constexpr double kMissableDraws = 3;

/// `share_of(i)` is not negative, and `total` is their positive sum.
template <class ShareOf>
Index pick_by_share(Random& random, Index count, double total, const ShareOf& share_of) {
  double rest = random.uniform() * total;
  Index chosen = 0;
  for (Index i = 0; i + 1 < count; ++i) {
    rest -= share_of(i);
    chosen += rest >= 0 ? 1 : 0;
  }
  // Rounding can carry a draw past the last possible one.
  while (share_of(chosen) == 0) --chosen;
  return chosen;
}

/// Draws the ancestors of the evidence from their posterior, into a case that holds the evidence.
void draw_posterior(const Answers& answers, Random& random, Code* states, double* values);

/// Draws from their own laws those of `variables`, parents first, that the case does not have yet. Density
/// leaves are left out.
void draw_forward(const Graph& graph, Scope variables, Random& random, Code* states, double* values);

}  // namespace patrec::network
