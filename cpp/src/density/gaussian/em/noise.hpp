#pragma once

#include <vector>

#include "patrec/context.hpp"
#include "runtime/random.hpp"

namespace patrec::mixture {

/// A component for the rows that belong to no cluster: uniform over the box of the training rows, and falling
/// off exponentially beyond it, so that it takes far rows too. A column without a range takes no part.
struct Noise {
  double weight = 0;
  Vector low;
  Vector high;

  static Noise over(const FitContext& context, const std::vector<Index>& ignored, double weight);
  Noise marginal(const std::vector<Index>& columns) const;
  /// Writes the joint log density of each of a tile's kTileRows rows, in the columns that it observes.
  void score(const double* tile, double* out) const;
  void draw(Random& random, double* row) const;

  State state() const;
  static Noise from_state(const State& state, Index dims);
};

}  // namespace patrec::mixture
