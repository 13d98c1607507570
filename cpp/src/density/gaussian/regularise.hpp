#pragma once

#include <optional>

#include "density/gaussian/parameters.hpp"

// Degenerate covariances are found and repaired relative to each column's own scale, so that no
// result depends on units. GaussianBank::regularised applies this to a set of Gaussians.
namespace patrec {

/// The share of a column's variance over all rows that stands in for a variance of zero.
inline constexpr double kVarianceFloor = 1e-6;

/// A column is collinear with the others if they explain all but this share of its variance.
inline constexpr double kCollinearShare = 1e-11;

/// What was done to covariances. Both lists are ascending.
struct Repairs {
  std::vector<Index> floored;   ///< covariances in which a column did not vary
  std::vector<Index> singular;  ///< those with collinear columns or too few rows, given a ridge

  Vector lacked = {};  ///< what floor_at_steps returned

  bool lacks(Index k) const { return k < length(lacked) && lacked[k] > 0; }
  bool is_singular(Index k) const;
  /// Whether anything was done to covariance k.
  bool concern(Index k) const;
  /// Whether all were sound. A step is no fault.
  bool empty() const { return floored.empty() && singular.empty(); }
};

/// W, lower triangular, such that W' W is the inverse of a covariance. It is zero in the rows and
/// columns that are ignored.
struct WhiteningFactor {
  Matrix inverse_root;
  double log_determinant = 0;  ///< of the covariance
};

/// Nothing if the d x d matrix, without the ignored columns, is not positive definite.
std::optional<WhiteningFactor> whitening_factor(const double* covariance, Index dims,
                                                const std::vector<Index>& ignored);

/// Whether the other columns explain all but `share` of some column's variance.
bool has_collinear_column(const WhiteningFactor& factor, const double* covariance,
                          double share = kCollinearShare);

/// A value recorded in steps of s could have been anywhere within a step, so no Gaussian has less variance
/// than s^2 / 12, in any direction. Returns nothing if none was raised, and otherwise the share of its new
/// variance that each lacked, summed over the directions: twice the log-likelihood of lying on the grid.
Vector floor_at_steps(GaussianParameters& gaussians, const FitContext& context);

/// Floors each of the variances, `step` apart, that is nothing beside its column's variance over
/// all rows. Returns whether there was one. If `was_floored`, so is each that lies below the floor.
bool floor_variances(double* variances, Index step, const FitContext& context,
                     const std::vector<Index>& ignored, bool was_floored = false);
/// The same for one variance that stands for every column.
bool floor_spherical_variance(double& variance, const FitContext& context, bool was_floored = false);

/// Adds a small ridge, times `strength`, to positive variances that lie `step` apart.
void add_ridge(double* variances, Index step, const FitContext& context, const std::vector<Index>& ignored,
               double strength = 1);

/// Factors a covariance whose variances are positive. If it has a collinear column, or if
/// `was_singular` is already set, a small ridge is first added in place and `was_singular` is set.
WhiteningFactor factor_with_ridge(double* covariance, const FitContext& context,
                                  const std::vector<Index>& ignored, bool& was_singular);

/// Sentences for Model::add_note, none if nothing was done. `names` has one for each covariance,
/// such as "component 2".
std::vector<std::string> describe_repairs(const Repairs& repairs, const std::vector<Index>& ignored,
                                          const std::vector<std::string>& names);

}  // namespace patrec
