#pragma once

#include "model/bounds.hpp"
#include "patrec/max_entropy.hpp"

namespace patrec::maxent {

/// The features of some points, a row for each: the user's, or if there are none `count` powers.
/// Throws at NaN.
Matrix evaluate(const FeatureFunctions* features, Index count, Span<const double> points);

struct Problem {
  const FeatureFunctions* features = nullptr;  ///< null for powers
  Vector targets;                              ///< the means of the first features
  Interval domain;
  Vector support;  ///< unless it is empty, the finite set that replaces the domain
  /// Roughly where the mass lies.
  double centre = 0;
  double scale = 1;
  Vector start;  ///< multipliers that spread the mass over many points
};

struct Solution {
  enum class Outcome : std::uint8_t {
    solved,
    unmatched,  ///< nothing was found that has the means
    unattained  ///< the entropy keeps growing as mass escapes to infinity
  };
  Outcome outcome = Outcome::unmatched;
  Vector multipliers;
  double entropy = 0;
  Vector edges;  ///< of panels that hold all the mass, and on each of which the density is smooth
};

/// Solves the dual on a quadrature, which it refines and extends until that no longer matters.
Solution solve(const Problem& problem);

}  // namespace patrec::maxent
