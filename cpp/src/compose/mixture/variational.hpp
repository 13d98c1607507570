#pragma once

#include "density/gaussian/em/fit.hpp"
#include "patrec/mixture.hpp"

// The variational treatment of Bishop (2006), section 10.2, with scikit-learn's conventions: a
// component's "covariance" is the inverse of its expected precision.
namespace patrec::mixture {

const char* name_of(WeightPriorType weight_prior);
WeightPriorType weight_prior_from(const State& name);

/// The part of the posterior that follows from the prior and the components' counts.
struct Concentrations {
  Matrix weights;  ///< one row of Dirichlet parameters, or two of beta parameters
  Vector mean_precision;
  Vector degrees_of_freedom;

  Concentrations(const MixturePrior& prior, WeightPriorType weight_prior, CovarianceType type,
                 const Vector& counts);

  Vector expected_weights() const;
  /// Makes the components' offsets give expected log joint densities, as the E step needs.
  void set_offsets(Components& components) const;
  /// The evidence lower bound just after an M step, less the entropy and its constant terms.
  double bound(const Components& components) const;
};

class VariationalUpdate final : public Update {
 public:
  /// `overall` gives the moments of all the rows, and is called only if the prior needs them.
  VariationalUpdate(const BayesianGaussianMixtureOptions& options, Index count, const FitContext& context,
                    double total_weight, FunctionRef<Moments()> overall);

  const MixturePrior& prior() const { return prior_; }
  Components maximise(const Moments& moments, const Components& previous) const override;
  double objective(const Components& used, const Expectation& pass, const Components& next) const override;
  double objective_unit() const override { return total_weight_; }

 private:
  MixturePrior prior_;
  WeightPriorType weight_prior_;
  Moments prior_rows_;
  double total_weight_;
};

/// A component of the predictive density: its Gaussian's deviations from the mean, times the root
/// of `spread` over a chi-square variable, which diagonal covariances draw anew for each column.
struct Student {
  double freedom = 0;
  double spread = 0;
  double power = 0;   ///< of the reciprocal of 1 + (squared distance) / spread, in the density
  double offset = 0;  ///< the log of its weight times its normalising constant
};

struct Posterior {
  MixturePrior prior;
  WeightPriorType weight_prior;
  Concentrations concentrations;
  std::vector<Student> students;
  /// The offset of component k's marginal in so many columns, but for the volume of the others.
  Matrix marginal_offsets;
  Matrix column_scales;  ///< for diagonal covariances: 1 / (spread * variance)
  Vector no_offsets;

  Posterior(const MixturePrior& prior, WeightPriorType weight_prior, const Fit& fit);

  /// The predictive log densities of at most kTileRows rows.
  void score(const Components& components, const DataView& rows, double* out, double* scratch) const;

 private:
  void score_complete(const Components& components, Index rows, const TileScratch& tile) const;
  /// Replaces the scores of the rows that have gaps.
  void score_gaps(const Components& components, Index rows, const TileScratch& tile) const;
};

}  // namespace patrec::mixture
