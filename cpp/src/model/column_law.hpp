#pragma once

#include "model/bounds.hpp"

namespace patrec {

/// The distribution function of a density over one column, and its inverse.
class ColumnLaw {
 public:
  ColumnLaw() = default;
  ColumnLaw(const ColumnLaw&) = delete;
  ColumnLaw& operator=(const ColumnLaw&) = delete;
  virtual ~ColumnLaw() = default;

  double cdf(double value) const;
  double quantile(double probability) const;

  /// The probability of a finite value or less. It keeps its relative precision in the lower tail.
  virtual double mass_below(double value) const = 0;
  /// The narrowest interval that holds all the probability.
  virtual Interval support() const = 0;
  /// A finite interval that holds most of it.
  virtual Interval body() const = 0;
  /// The rough arithmetic operations of `mass_below`.
  virtual double cost() const = 0;
};

/// Student's law, or with infinite freedom the normal one. A scale of 0 makes it one value.
struct Bell {
  double weight = 1;
  double centre = 0;
  double scale = 1;
  double freedom = kInfinity;
};

/// Bells whose weights sum to 1.
class BellMixture final : public ColumnLaw {
 public:
  explicit BellMixture(std::vector<Bell> bells) : bells_(std::move(bells)) {}

  double mass_below(double value) const override;
  Interval support() const override;
  Interval body() const override;
  double cost() const override { return 200 * static_cast<double>(bells_.size()); }

 private:
  std::vector<Bell> bells_;
};

/// The probability that a standard normal exceeds `z`.
double normal_tail(double z);

}  // namespace patrec
