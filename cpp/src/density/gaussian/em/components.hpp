#pragma once

#include <optional>
#include "density/gaussian/bank.hpp"
#include "density/gaussian/em/noise.hpp"
#include "density/gaussian/moments.hpp"
#include "density/gaussian/rounding.hpp"

namespace patrec::mixture {

/// A mixture made ready for scoring.
struct Components {
  Vector weights;
  GaussianParameters gaussians;
  GaussianBank bank;
  /// The bank's offsets plus the log weights, or plus what a variational E step uses for them.
  Vector offsets;
  Repairs repairs;
  /// The family, if it was named otherwise than its storage.
  std::optional<CovarianceType> named_type;
  /// Takes the weight that the Gaussians leave.
  std::optional<Noise> noise;
  /// Of an E step.
  Precision precision = Precision::full;

  Components() = default;
  /// Throws unless every covariance is positive definite.
  Components(Vector weights, GaussianParameters gaussians);
  /// Regularises the covariances that are degenerate, as GaussianBank::regularised does.
  Components(Vector weights, GaussianParameters gaussians, const FitContext& context,
             const Repairs& earlier = {});

  Index count() const { return gaussians.count(); }
  Index dims() const { return gaussians.dims(); }
  /// The columns that take part in the density.
  Index used_dims() const { return dims() - length(gaussians.ignored); }
  CovarianceType type() const { return named_type.value_or(gaussians.type); }
  /// The noise comes last.
  Index count_with_noise() const { return count() + (noise ? 1 : 0); }
  Index n_parameters() const;

 private:
  void set_offsets();
};

/// The inverse of each covariance, in the same shape; zero in the ignored columns.
Array<double> inverses(const GaussianParameters& gaussians);
/// Upper triangular roots of those inverses.
Array<double> inverse_roots(const GaussianParameters& gaussians);
/// Whether, in matrix k, the other columns explain all but `share` of some column's variance.
bool is_nearly_singular(const GaussianParameters& gaussians, Index k, double share);
/// A floor or a ridge that went as soon as its fault was hidden would come back at every other step.
Repairs lasting_repairs(const GaussianParameters& estimated, Repairs earlier, const FitContext& context);
void add_to_variances(GaussianParameters& gaussians, Index k, double amount);
/// The numbers that hold covariance k.
Span<double> covariance_values(GaussianParameters& gaussians, Index k);
/// `count` copies of a vector, as rows.
Matrix repeated_rows(Span<const double> row, Index count);

/// Scaled to add up to 1.
Vector normalised(Vector weights);
/// Throws unless there are `count` weights that are not negative and add up to 1.
void require_mixing_weights(const char* name, const Vector& weights, Index count);
/// Throws, naming the argument, unless the covariances are symmetric and positive definite.
void require_covariances(const char* name, const GaussianParameters& gaussians);

}  // namespace patrec::mixture
