#pragma once

#include "patrec/context.hpp"

namespace patrec::mixture {

/// What each column shows by itself, in a small sample of the rows.
struct Survey {
  Survey(const DataView& x, const FitContext& context);
  /// The variances that a component with this mean needs, so as to owe nothing to a heap.
  Vector least_variances(const double* mean) const;

  /// Values that far more rows share than share their neighbours, each with the variance of the rows around.
  std::vector<std::vector<std::pair<double, double>>> heaps;
  Vector plainness;  ///< near 1 for one mode, and small for deep valleys or wild values
};

}  // namespace patrec::mixture
