#include "em/loop.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/parallel.hpp"

namespace patrec::em {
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
  Run(Climber& climber, Index max_iter) : climber_(climber), max_iter_(max_iter) {}

  Climb plain(double tol, double earlier_objective) && {
    for (double before = earlier_objective; has_steps_left() && !climb_.converged; before = objective()) {
      step();
      climb_.converged = std::abs(objective() - before) < tol;
    }
    return std::move(climb_);
  }

  // SQUAREM (Varadhan and Roland, 2008) on the statistics: two steps show a direction and a rate, and
  // a third is taken from where they lead. It is kept only if it raises the objective.
  Climb accelerated(double negligible) && {
    double longest = kStrideGrowth;
    int quiet_cycles = 0;
    double last_stride = 1;
    double last_change = kInfinity;
    if (has_steps_left()) step();
    while (has_steps_left() && !climb_.converged) {
      const double before = objective();
      climber_.mark_path(0);
      step();
      climb_.converged = std::abs(objective() - before) <= kRoundingGain * climber_.objective_unit();
      if (climb_.converged || !has_steps_left()) break;
      climber_.mark_path(1);
      const double middle = objective();
      step();
      const double path_stride = climber_.path_stride();
      // Gains that shrink at the rate seen would add up to about this.
      const double change = std::abs(objective() - middle);
      const double gain_left = change * path_stride;
      // Steps that have grown since a leap are the sign that it overshot.
      if (!climber_.seeks_highest_objective() && change > last_change)
        longest = std::max(last_stride / kStrideGrowth, 2.0);
      const double stride = std::min(path_stride, longest);
      last_stride = stride;
      last_change = change;
      if (stride > 1 && has_steps_left()) {
        // Where regularised steps lower the objective, so may a leap, in proportion.
        const double allowed_loss = kStrideGrowth * stride * std::max(middle - objective(), 0.0);
        const bool is_kept = leap(stride, objective() - allowed_loss);
        if (!is_kept) longest = std::max(stride / kStrideGrowth, 2.0);
        if (is_kept && stride == longest) longest *= kStrideGrowth;
      }
      const bool is_quiet = std::max(std::abs(objective() - before), gain_left) < negligible;
      quiet_cycles = is_quiet ? quiet_cycles + 1 : 0;
      climb_.converged = quiet_cycles == 2 || fits_only_chance();
    }
    return std::move(climb_);
  }

 private:
  double objective() const { return climb_.objectives.back(); }
  bool has_steps_left() const { return length(climb_.objectives) < max_iter_; }

  // Spare components can wander for a thousand steps among the accidents of a sample.
  bool fits_only_chance() const {
    constexpr Index kStretch = 60;
    return length(climb_.objectives) > kStretch &&
           std::abs(objective() - climb_.objectives.end()[-1 - kStretch]) < climber_.gain_by_chance() / 10;
  }

  void step() {
    report_progress("EM", length(climb_.objectives), max_iter_);
    climb_.objectives.push_back(climber_.step());
  }

  bool leap(double stride, double least) {
    report_progress("EM", length(climb_.objectives), max_iter_);
    const std::optional<double> reached = climber_.leap(stride, least);
    if (reached) climb_.objectives.push_back(*reached);
    return reached.has_value();
  }

  Climber& climber_;
  Index max_iter_;
  Climb climb_;
};

}  // namespace

Climb climb(Climber& climber, const Stopping& stopping) {
  Run run(climber, stopping.max_iter);
  const double negligible =
      climber.objective_unit() *
      std::max(stopping.small_gain, kNegligibleGain * static_cast<double>(climber.n_parameters()));
  if (stopping.tol || stopping.max_iter < kFewestAcceleratedSteps)
    return std::move(run).plain(stopping.tol.value_or(negligible), stopping.earlier_objective);
  return std::move(run).accelerated(negligible);
}

}  // namespace patrec::em
