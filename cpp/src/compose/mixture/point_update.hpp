#pragma once

#include "density/gaussian/em/fit.hpp"
#include "patrec/mixture.hpp"

namespace patrec::mixture {

/// Whether the covariances are matrices that nothing but the rows holds.
bool has_free_matrices(const GaussianMixtureOptions& options, CovarianceType type);

/// The M step of maximum likelihood or, with a prior, of MAP, with any parameters held.
class PointUpdate final : public Update {
 public:
  /// `overall` gives the moments of all the rows, and is called only if a prior needs them.
  PointUpdate(const GaussianMixtureOptions& options, Index count, CovarianceType type,
              const FitContext& context, double total_weight, FunctionRef<Moments()> overall);

  Components maximise(const Moments& moments, const Components& previous) const override;
  double objective(const Components& used, const Expectation& pass, const Components& next) const override;
  bool needs_every_component() const override;
  bool is_maximum_likelihood() const override { return !prior_rows_ && held_covariances_.empty(); }
  Moments as_start(Moments moments) const override;
  std::optional<Components> given_start() const override;
  void impose_given(Components& start) const override;

  /// Held parameters that the options do not give keep the values that they have here.
  void hold_from(const Components& fitted);
  /// Throws if a parameter is to be held and has no value.
  void require_held_values() const;

 private:
  void read_given(const GaussianMixtureOptions& options);
  void set_prior(MixturePrior prior, FunctionRef<Moments()> overall);
  GaussianParameters estimate(const Moments& moments, const Components& previous) const;
  Vector hold_to_family(GaussianParameters& gaussians, const Moments& moments,
                        const Components& previous) const;
  Components given_components(Vector weights, GaussianParameters gaussians) const;
  Components in_family(Components components) const;
  Vector next_weights(const Moments& moments) const;
  double log_prior(const Components& components) const;

  CovarianceType family_;
  bool has_noise_;
  bool may_borrow_;
  double total_weight_;
  Index count_;
  Index dims_;
  // What the user gave; each may be empty.
  Vector given_weights_;
  Matrix given_means_;
  Array<double> given_covariances_;
  // The components in which each is held.
  std::vector<Index> held_weights_;
  std::vector<Index> held_means_;
  std::vector<Index> held_covariances_;

  std::optional<Moments> prior_rows_;
  double prior_weight_rows_ = 0;      ///< what the prior adds to each count, for the weights
  double prior_covariance_rows_ = 0;  ///< and for the covariances
};

}  // namespace patrec::mixture
