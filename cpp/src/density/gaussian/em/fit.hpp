#pragma once

#include <algorithm>

#include "density/gaussian/em/pass.hpp"
#include "em/loop.hpp"
#include "runtime/constants.hpp"

// EM for Gaussians. Maximum likelihood, MAP and variational fits differ only in their Update.
namespace patrec::mixture {

class Update {
 public:
  Update(CovarianceType type, std::optional<double> reg_covar, const FitContext& context);
  Update(const Update&) = delete;
  Update& operator=(const Update&) = delete;
  virtual ~Update() = default;

  /// How the covariances are held.
  CovarianceType type() const { return type_; }
  const FitContext& context() const { return context_; }
  Scatter form() const { return scatter_for(type_); }

  /// The M step. Parameters about which the moments say nothing are taken from `previous`.
  virtual Components maximise(const Moments& moments, const Components& previous) const = 0;
  /// What EM raises, given a pass with `used` and the M step that followed it.
  virtual double objective(const Components& used, const Expectation& pass, const Components& next) const = 0;
  /// The change in the objective that one nat a row makes.
  virtual double objective_unit() const { return 1; }
  /// Whether an empty or collapsed component is a fault, to be mended by starting it elsewhere.
  virtual bool needs_every_component() const { return false; }
  /// Whether nothing but the rows holds the covariances: no prior, and no given values.
  virtual bool is_maximum_likelihood() const { return false; }
  /// The moments of a mere partition, made ready for the first M step.
  virtual Moments as_start(Moments moments) const { return moments; }
  /// The start, if the user gave all of it.
  virtual std::optional<Components> given_start() const { return std::nullopt; }
  /// Puts what the user gave in the place of a start's own parameters.
  virtual void impose_given(Components& /*start*/) const {}

 protected:
  double reg_covar() const { return reg_covar_.value_or(0); }
  /// floor_at_steps, unless the user gave a `reg_covar`.
  Vector floor_by_default(GaussianParameters& gaussians) const;
  /// Constant columns, unless `reg_covar` gives them a variance.
  const std::vector<Index>& ignored() const { return ignored_; }
  /// The other columns, but at least 1.
  Index used_dims() const { return std::max<Index>(length(context_.mean) - length(ignored_), 1); }

 private:
  CovarianceType type_;
  const FitContext& context_;
  std::optional<double> reg_covar_;
  std::vector<Index> ignored_;
};

/// A mixture, and how EM came to it.
struct Fit {
  Components components;
  /// What the last M step was given; none for a mixture that was made from parameters.
  std::optional<Moments> moments;
  Vector objectives;
  Vector log_likelihoods;  ///< the mean over the rows
  bool converged = true;
  bool is_damped = false;      ///< whether gaps left too few rows, and correlations were damped
  Index restarted = 0;         ///< components that were started again elsewhere; not stored
  double rows_per_weight = 1;  ///< not stored

  Fit() = default;
  explicit Fit(Components start) : components(std::move(start)) {}

  double objective() const { return objectives.empty() ? -kInfinity : objectives.back(); }
  State state() const;
  static Fit from_state(const State& state, Index dims);
};

inline constexpr const char* kDampingNote =
    "too few rows observe the columns together for a full covariance, so correlations were damped";

using em::Stopping;

/// Runs EM from the components of `start`.
Fit run_em(Data& data, const Update& update, Fit start, const Stopping& stopping);

}  // namespace patrec::mixture
