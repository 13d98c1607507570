#pragma once

#include <optional>

#include "patrec/array.hpp"
#include "runtime/constants.hpp"

// The EM loop, its stopping rule and its acceleration. It knows no density.
namespace patrec::em {

/// A model on its way to a maximum.
class Climber {
 public:
  Climber() = default;
  Climber(const Climber&) = delete;
  Climber& operator=(const Climber&) = delete;
  virtual ~Climber() = default;

  /// An E step and an M step. Returns the objective.
  virtual double step() = 0;
  /// Keeps the statistics of the last step as point 0 or 1 of a path that the step after both completes.
  virtual void mark_path(int point) = 0;
  /// The stride along that path that would end a geometric approach: 1 / (1 - rate), and at least 1.
  virtual double path_stride() const = 0;
  /// Steps from where a stride leads. If the objective is then below `least`, it undoes that and gives
  /// nothing.
  virtual std::optional<double> leap(double stride, double least) = 0;

  virtual Index n_parameters() const = 0;
  /// The change in the objective that one nat a row makes.
  virtual double objective_unit() const { return 1; }
  /// In the objective's unit, what the parameters would gain by chance alone; 0 to converge all the same.
  virtual double gain_by_chance() const { return 0; }
  /// False while steps are held back from the highest objective, so that a leap which raised it may have
  /// overshot.
  virtual bool seeks_highest_objective() const { return true; }
};

struct Stopping {
  Index max_iter = 0;
  /// Plain EM stops when a step changes the objective by less. Without it, accelerated EM runs until what is
  /// left to gain is negligible.
  std::optional<double> tol;
  /// The objective before the first step, when a run goes on from another.
  double earlier_objective = -kInfinity;
  /// Without `tol`, a gain in nats a row that counts as negligible whatever the size of the model.
  double small_gain = 0;
};

struct Climb {
  Vector objectives;  ///< of each step that was kept
  bool converged = false;
};

Climb climb(Climber& climber, const Stopping& stopping);

}  // namespace patrec::em
