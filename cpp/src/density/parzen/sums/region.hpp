#pragma once

#include "density/parzen/sums/boxes.hpp"

namespace patrec {

/// A set of boxes, held as runs along the strips, and numbered in the order of their places.
class Region {
 public:
  /// Adds `count` boxes from a place that is not before any earlier run's.
  void add(BoxPlace first, Index count = 1);
  /// With every box that is up to so many strips and steps from one of these.
  Region widened(Index strips, Index steps) const;

  Index size() const { return runs_.empty() ? 0 : runs_.back().number + runs_.back().count; }
  BoxPlace at(Index number) const;
  /// The number of a box, or -1.
  Index find(BoxPlace place) const {
    if (runs_.empty()) return -1;
    // Without a branch, which queries in random order would mispredict.
    const Run* run = runs_.data();
    for (Index left = length(runs_); left > 1; left -= left / 2)
      run += place < run[left / 2].first ? 0 : left / 2;
    const Index step = place.step - run->first.step;
    return run->first.strip == place.strip && step >= 0 && step < run->count ? run->number + step : -1;
  }
  /// Whether it has every box that is up to `reach` strips and steps from this one.
  bool holds_square(BoxPlace middle, Index reach) const;

 private:
  struct Run {
    BoxPlace first;
    Index count;
    Index number;
  };

  std::vector<Run> runs_;
};

}  // namespace patrec
