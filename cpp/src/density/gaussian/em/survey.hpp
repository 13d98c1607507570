#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "patrec/context.hpp"

namespace patrec::mixture {

/// A value that far more rows share than share its neighbours, such as the 0 of those who bought nothing.
struct Heap {
  Index column;
  double value;
  double spread;  ///< the variance of the rows around it

  /// What a component needs so as not to owe its likelihood to the heap.
  double least_variance(double mean) const { return spread - (mean - value) * (mean - value); }
};

/// What each column shows by itself, in a small sample of the rows.
class Survey {
 public:
  Survey(const DataView& x, const FitContext& context);

  const std::vector<Heap>& heaps() const { return heaps_; }
  /// By how much a column's variance shrinks, beyond that of a uniform column, when it is cut into at most
  /// `count` parts: 1 for one mode, and more for clusters or wild values.
  double clumping(Index column, Index count) const {
    return clumping_[column][std::min(count, kMostParts) - 1];
  }

 private:
  static constexpr Index kMostParts = 8;

  std::vector<Heap> heaps_;
  std::vector<Vector> clumping_;
};

}  // namespace patrec::mixture
