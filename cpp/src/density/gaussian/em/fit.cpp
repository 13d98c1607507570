#include "density/gaussian/em/fit.hpp"

#include "density/gaussian/em/extrapolate.hpp"
#include "density/gaussian/em/remedies.hpp"
#include "density/gaussian/regularise.hpp"
#include "runtime/fail.hpp"

namespace patrec::mixture {
namespace {

class GaussianClimber final : public em::Climber {
 public:
  GaussianClimber(Data& data, const Update& update, Fit& fit, Precision precision)
      : data_(data), update_(update), fit_(fit), precision_(precision) {}

  double step() override { return *step_from(fit_.components, std::nullopt); }
  void mark_path(int point) override { path_[point] = *fit_.moments; }
  double path_stride() const override { return path().stride(); }
  std::optional<double> leap(double stride, double least) override {
    Components ahead = update_.maximise(path().at(stride), fit_.components);
    return step_from(ahead, least);
  }

  Index n_parameters() const override { return fit_.components.n_parameters(); }
  double objective_unit() const override { return update_.objective_unit(); }
  double gain_by_chance() const override {
    const double rows = data_.total_weight() * fit_.rows_per_weight;
    return chooses_rows() ? static_cast<double>(n_parameters()) / (2 * rows) : 0;
  }
  bool seeks_highest_objective() const override { return !fit_.is_damped; }

 private:
  bool chooses_rows() const { return update_.needs_every_component() && fit_.components.count() > 1; }
  Extrapolation path() const { return {path_[0], path_[1], *fit_.moments, fit_.components.gaussians}; }

  std::optional<double> step_from(Components& from, std::optional<double> least_objective) {
    from.precision = precision_;
    Expectation pass = data_.pass(from, update_.form());
    const bool is_damped =
        update_.is_maximum_likelihood() && !pass.gaps.empty() &&
        fill_in_for_scarce_rows(from, pass, data_.context(), chooses_rows(), fit_.is_damped);
    Components next = update_.maximise(pass.moments, from);
    const double objective = update_.objective(from, pass, next);
    if (least_objective && !(objective >= *least_objective)) return std::nullopt;
    fit_.log_likelihoods.push_back(pass.log_likelihood / data_.total_weight());
    fit_.rows_per_weight = rows_per_weight(pass.rows, data_.total_weight());
    fit_.components = std::move(next);
    fit_.moments = std::move(pass.moments);
    fit_.is_damped = is_damped;
    return objective;
  }

  Data& data_;
  const Update& update_;
  Fit& fit_;
  Precision precision_;
  Moments path_[2];
};

}  // namespace

Update::Update(CovarianceType type, std::optional<double> reg_covar, const FitContext& context)
    : type_(storage_of(type)), context_(context), reg_covar_(reg_covar) {
  if (reg_covar.value_or(0) == 0) ignored_ = constant_columns(context);
}

Vector Update::floor_by_default(GaussianParameters& gaussians) const {
  return reg_covar_ ? Vector() : floor_at_steps(gaussians, context_);
}

Fit run_em(Data& data, const Update& update, Fit start, const Stopping& stopping) {
  start.log_likelihoods.clear();
  // Float32 leaves noise of about 1e-7 in the objective. A tolerance of zero asks for a number of steps.
  const bool is_fine = stopping.tol && *stopping.tol > 0 && *stopping.tol < 1e-5;
  GaussianClimber climber(data, update, start, is_fine ? Precision::full : Precision::of_rows);
  em::Climb climb = em::climb(climber, stopping);
  start.objectives = std::move(climb.objectives);
  start.converged = climb.converged;
  return start;
}

State Fit::state() const {
  return State::map()
      .set("damped", is_damped)
      .set("weights", components.weights)
      .set("gaussians", components.gaussians.state())
      .set("family", components.named_type ? State(to_string(*components.named_type)) : State())
      .set("noise", components.noise ? components.noise->state() : State())
      .set("moments", moments ? moments->state() : State())
      .set("objectives", objectives)
      .set("log_likelihoods", log_likelihoods)
      .set("converged", converged);
}

Fit Fit::from_state(const State& state, Index dims) {
  GaussianParameters gaussians = GaussianParameters::from_state(state["gaussians"], dims);
  Vector weights = state["weights"].vector();
  Vector shares = weights;
  if (state.has("noise")) shares.push_back(state["noise"]["weight"].real());
  require_mixing_weights("weights", shares, gaussians.count() + (state.has("noise") ? 1 : 0));
  Fit fit(Components(std::move(weights), std::move(gaussians)));
  if (state.has("noise")) fit.components.noise = Noise::from_state(state["noise"], dims);
  if (state.has("family")) fit.components.named_type = covariance_type_from(state["family"]);
  if (storage_of(fit.components.type()) != fit.components.gaussians.type)
    state["family"].reject("that of the covariances");
  if (state.has("moments")) {
    const Moments& moments = fit.moments.emplace(Moments::from_state(state["moments"], dims));
    const bool suits = moments.count() == fit.components.count() && moments.total_weight() > 0 &&
                       moments.form == scatter_for(fit.components.gaussians.type) && !moments.has_gaps();
    if (!suits) state["moments"].reject("those of the mixture's components");
  }
  fit.objectives = state["objectives"].vector();
  fit.log_likelihoods = state["log_likelihoods"].vector(length(fit.objectives));
  fit.converged = state["converged"].boolean();
  fit.is_damped = state["damped"].boolean();
  return fit;
}

}  // namespace patrec::mixture
