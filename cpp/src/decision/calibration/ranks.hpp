#pragma once

#include "decision/calibration/log_linear.hpp"
#include "model/class_change.hpp"

namespace patrec::calibration {

/// Where some number lay for each held-out case, from which conformal p-values and thresholds follow: a new
/// case counts as one more, the lowest. The low end is kept whole, and the rest thinned.
class Ranks {
 public:
  Ranks() = default;
  Ranks(const Vector& values, const Truths& truths);

  /// The least rate that so few cases can vouch for.
  double least_rate() const { return shares_.empty() ? 1 : unit_; }
  /// The share of new cases that lie at or below a value, or more if that is so in some class beyond chance.
  double p_value(double value) const;
  /// The highest value that at most `rate` of new cases lie below, if class c is `factors[c]` times as common
  /// as it was. It is -infinity if the cases are too few.
  double threshold(double rate, const Vector& factors) const;

  Ranks shifted(double offset) const;
  /// With more cases. Each of these counts as `share` of one.
  Ranks joined(double share, const Ranks& later, const Vector& frequencies) const;

  /// Without the cases of the classes that have gone.
  Ranks renumbered(const ClassChange& change) const;

  State state() const;
  static Ranks from_state(const State& state, Index n_classes);

 private:
  // An entry stands for the cases above the one before it, up to its own value.
  Vector values_;
  Vector shares_;
  std::vector<std::int32_t> classes_;
  Vector p_values_;
  double unit_ = 1;  ///< the share of one case
};

}  // namespace patrec::calibration
