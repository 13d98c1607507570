#include "density/gaussian/em/fit.hpp"

#include <algorithm>
#include <cmath>

#include "density/gaussian/em/extrapolate.hpp"
#include "density/gaussian/em/scarcity.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"

namespace patrec::mixture {
namespace {

// In nats a row, for each free parameter. Chance alone gives a parameter 1 / (2 N), so this is
// small beside it up to a million rows, whatever the size of the model.
constexpr double kNegligibleGain = 2e-8;
// A step that gains no more than this, in nats a row, has reached the fixed point.
constexpr double kRoundingGain = 1e-14;
constexpr double kStrideGrowth = 4;
// A first step and two quiet cycles: with fewer, an accelerated run could never be seen to converge.
constexpr Index kFewestAcceleratedSteps = 7;

class Run {
 public:
  Run(Data& data, const Update& update, Fit start, Index max_iter)
      : data_(data), update_(update), fit_(std::move(start)), max_iter_(max_iter) {
    fit_.objectives.clear();
    fit_.log_likelihoods.clear();
    fit_.converged = false;
  }

  Fit plain(double tol, double earlier_objective) && {
    for (double before = earlier_objective; has_steps_left() && !fit_.converged; before = fit_.objective()) {
      step();
      fit_.converged = std::abs(fit_.objective() - before) < tol;
    }
    return std::move(fit_);
  }

  double negligible_gain(double small_gain) const {
    return update_.objective_unit() *
           std::max(small_gain, kNegligibleGain * static_cast<double>(fit_.components.n_parameters()));
  }

  // SQUAREM (Varadhan and Roland, 2008) on the moments: two steps show a direction and a rate, and
  // a third is taken from where they lead. It is kept only if it raises the objective.
  Fit accelerated(double small_gain) && {
    const double unit = update_.objective_unit();
    const double negligible = negligible_gain(small_gain);
    double longest = kStrideGrowth;
    int quiet_cycles = 0;
    double last_stride = 1;
    double last_change = kInfinity;
    if (has_steps_left()) step();
    while (has_steps_left() && !fit_.converged) {
      const double before = fit_.objective();
      const Moments first = *fit_.moments;
      step();
      fit_.converged = std::abs(fit_.objective() - before) <= kRoundingGain * unit;
      if (fit_.converged || !has_steps_left()) break;
      const Moments second = *fit_.moments;
      const double middle = fit_.objective();
      step();
      const Extrapolation path(first, second, *fit_.moments, fit_.components.gaussians);
      // Gains that shrink at the rate seen would add up to about this.
      const double change = std::abs(fit_.objective() - middle);
      const double gain_left = change * path.stride();
      // Damped steps do not seek the highest objective, so a stride that raised it may have overshot.
      // Steps that have grown since are the sign of that.
      if (fit_.is_damped && change > last_change) longest = std::max(last_stride / kStrideGrowth, 2.0);
      const double stride = std::min(path.stride(), longest);
      last_stride = stride;
      last_change = change;
      if (stride > 1 && has_steps_left()) {
        // Where regularised steps lower the objective, so may a stride, in proportion.
        const double allowed_loss = kStrideGrowth * stride * std::max(middle - fit_.objective(), 0.0);
        const bool is_kept =
            step_from(update_.maximise(path.at(stride), fit_.components), fit_.objective() - allowed_loss);
        if (!is_kept) longest = std::max(stride / kStrideGrowth, 2.0);
        if (is_kept && stride == longest) longest *= kStrideGrowth;
      }
      const bool is_quiet = std::max(std::abs(fit_.objective() - before), gain_left) < negligible;
      quiet_cycles = is_quiet ? quiet_cycles + 1 : 0;
      fit_.converged = quiet_cycles == 2;
    }
    return std::move(fit_);
  }

 private:
  bool has_steps_left() const { return length(fit_.objectives) < max_iter_; }
  void step() { step_from(fit_.components, std::nullopt); }

  bool step_from(const Components& from, std::optional<double> least_objective) {
    report_progress("EM", length(fit_.objectives), max_iter_);
    Expectation pass = data_.pass(from, update_.form());
    const bool is_damped = update_.is_maximum_likelihood() && remedy_gaps(from, pass);
    Components next = update_.maximise(pass.moments, from);
    const double objective = update_.objective(from, pass, next);
    if (least_objective && !(objective >= *least_objective)) return false;
    fit_.objectives.push_back(objective);
    fit_.log_likelihoods.push_back(pass.log_likelihood / data_.total_weight());
    fit_.components = std::move(next);
    fit_.moments = std::move(pass.moments);
    fit_.is_damped = is_damped;
    return true;
  }

  // Returns whether correlations were damped.
  bool remedy_gaps(const Components& used, Expectation& pass) const {
    if (pass.gaps.empty()) return false;
    const bool chooses_rows = update_.needs_every_component() && used.count() > 1;
    widen_unseen_columns(pass, update_.type(), data_.context(), chooses_rows);
    const bool needs_damping =
        fit_.is_damped || (chooses_rows && has_scarce_rows(used, pass)) || has_drifted(used, pass);
    return needs_damping && damp_correlations(used, pass);
  }

  Data& data_;
  const Update& update_;
  Fit fit_;
  Index max_iter_;
};

}  // namespace

Update::Update(CovarianceType type, const MixtureOptions& options, const FitContext& context)
    : type_(type), context_(context), reg_covar_(options.reg_covar.value_or(0)) {
  if (reg_covar_ == 0) ignored_ = constant_columns(context);
}

Fit run_em(Data& data, const Update& update, Fit start, const Stopping& stopping) {
  Run run(data, update, std::move(start), stopping.max_iter);
  if (stopping.tol) return std::move(run).plain(*stopping.tol, stopping.earlier_objective);
  if (stopping.max_iter < kFewestAcceleratedSteps) {
    const double tol = run.negligible_gain(stopping.small_gain);
    return std::move(run).plain(tol, stopping.earlier_objective);
  }
  return std::move(run).accelerated(stopping.small_gain);
}

State Fit::state() const {
  return State::map()
      .set("damped", is_damped)
      .set("weights", components.weights)
      .set("gaussians", components.gaussians.state())
      .set("moments", moments ? moments->state() : State())
      .set("objectives", objectives)
      .set("log_likelihoods", log_likelihoods)
      .set("converged", converged);
}

Fit Fit::from_state(const State& state, Index dims) {
  GaussianParameters gaussians = GaussianParameters::from_state(state["gaussians"], dims);
  Vector weights = state["weights"].vector();
  require_mixing_weights("weights", weights, gaussians.count());
  Fit fit(Components(std::move(weights), std::move(gaussians)));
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
