// The squared hinge with the l1 penalty. A pass over all the columns finds those that matter, and passes
// over these alone, sped up by momentum, then do most of the work.
#include <cmath>
#include <numeric>

#include "runtime/constants.hpp"
#include "runtime/fail.hpp"
#include "runtime/huge_pages.hpp"
#include "runtime/parallel.hpp"
#include "runtime/random.hpp"
#include "svm/linear_solvers.hpp"

namespace patrec::svm {
namespace {

// The columns that matter are improved until their violations are this share of the last full pass's.
constexpr double kInnerLassoShare = 0.1;
constexpr Index kPassesBetweenRenewals = 20;
constexpr Index kEntriesBetweenInterrupts = 1'000'000;

/// The minimum of a parabola plus |weight + step|.
double step_for(double weight, double slope, double bend) {
  if (slope + 1 < bend * weight) return -(slope + 1) / bend;
  if (slope - 1 > bend * weight) return -(slope - 1) / bend;
  return -weight;
}

/// The least size of a subgradient along one weight.
double violation_of(double weight, double slope) {
  return weight == 0 ? std::max(std::abs(slope) - 1, 0.0) : std::abs(slope + std::copysign(1.0, weight));
}

/// Nesterov's growing factor. Between passes of coordinate descent it can be unstable, so it lasts only
/// while they set records, and is otherwise zero.
class Momentum {
 public:
  double next(double objective, double violation) {
    // Near the optimum the objective's changes are lost in rounding, and the less steady violation must tell.
    const bool is_resolved = std::abs(objective - least_objective_) > 1e-13 * objective;
    const bool is_better = is_resolved ? objective < least_objective_ : violation < least_violation_;
    streak_ = is_better ? streak_ + 1 : 1;
    least_objective_ = std::min(least_objective_, objective);
    least_violation_ = std::min(least_violation_, violation);
    return (streak_ - 1) / (streak_ + 2);
  }

 private:
  double least_objective_ = kInfinity;
  double least_violation_ = kInfinity;
  double streak_ = 0;
};

class LassoSolver {
 public:
  LassoSolver(const LinearColumns& columns, const Vector& signed_costs, const LinearSettings& settings)
      : columns_(columns),
        signed_costs_(signed_costs),
        settings_(settings),
        weights_(columns.size()),
        rows_(signed_costs.size() + 1) {
    set_residuals({});
  }

  LinearSolution solve() {
    double first_violation = 0;
    for (Index j = 0; j < columns_.size(); ++j) first_violation += violation_of(0, derivatives(j).slope);
    require(std::isfinite(first_violation), "the loss overflows on this data; scale the columns or lower C");
    const double goal = relative_goal(signed_costs_, settings_.tolerance) * first_violation;
    Random random(settings_.random_state);
    bool converged = false;
    while (!converged && passes_ < settings_.max_iter) {
      ++passes_;
      double violation = 0;
      std::vector<Index> used;
      // The constant column goes first, or every common one would be drawn in to stand for it.
      for (Index j = columns_.size() - 1; j >= 0; --j) {
        violation += improve(j);
        if (weights_[j] != 0) used.push_back(j);
      }
      converged = violation <= goal;
      random.shuffle(used);
      if (converged) break;
      const Index before = passes_;
      refine(used, std::max(goal / 2, kInnerLassoShare * violation));
      // Momentum also piles up the rounding errors of the residuals.
      if (passes_ - before > kPassesBetweenRenewals) set_residuals(used);
    }
    return {std::move(weights_), passes_, converged};
  }

 private:
  void set_residuals(const std::vector<Index>& used) {
    for (Index i = 0; i < length(signed_costs_); ++i) {
      rows_[i] = {std::copysign(1.0, signed_costs_[i]), signed_costs_[i]};
    }
    for (const Index j : used) {
      count_work(columns_[j].size);
      kernels_.move_weight(columns_[j], weights_[j], rows_.data());
    }
  }

  /// Passes over some columns in one order. Between passes the weights carry on in the direction that
  /// they came from, by a factor that `Momentum` sets.
  void refine(const std::vector<Index>& used, double goal) {
    Vector last_weights(used.size());
    Vector last_residuals(rows_.size());
    Momentum schedule;
    while (passes_ < settings_.max_iter) {
      ++passes_;
      double violation = 0;
      for (const Index j : used) violation += improve(j);
      // Only a pass leaves exact zeros, so it comes last.
      if (violation <= goal || passes_ == settings_.max_iter) return;
      const double momentum = schedule.next(objective_over(used), violation);
      const auto carry_on = [momentum](double& value, double& last) {
        const double change = value - std::exchange(last, value);
        value += momentum * change;
      };
      for (Index k = 0; k < length(used); ++k) carry_on(weights_[used[k]], last_weights[k]);
      for (Index i = 0; i < length(rows_); ++i) carry_on(rows_[i].residual, last_residuals[i]);
      count_work(length(rows_));
    }
  }

  double objective_over(const std::vector<Index>& used) const {
    double sum = 0;
    for (const Index j : used) sum += std::abs(weights_[j]);
    for (const kernels::HingeRow& row : rows_) {
      const double pull = row.residual * row.signed_cost;
      sum += (pull + std::abs(pull)) / 2 * std::abs(row.residual);
    }
    return sum;
  }

  /// Moves weight j towards its best value, and returns how far from optimal it was.
  double improve(Index j) {
    const kernels::HingeDerivatives here = derivatives(j);
    const double weight = weights_[j];
    const double violation = violation_of(weight, here.slope);
    if (violation == 0) return 0;
    // Newton's step can overshoot where it brings rows inside the margin; the cautious one cannot.
    const double cautious = step_for(weight, here.slope, here.greatest_bend);
    double step = here.bend > 0 ? step_for(weight, here.slope, here.bend) : -weight;
    double rise = kernels_.move_weight(columns_[j], step, rows_.data());
    while (step != cautious) {
      const double penalty = weight * (weight + step) > 0 ? std::copysign(1.0, weight) * step
                                                          : std::abs(weight + step) - std::abs(weight);
      if (!(rise + penalty > 0.01 * (here.slope * step + penalty))) break;
      const double shorter = std::abs(step) > 2 * std::abs(cautious) ? step / 2 : cautious;
      rise += kernels_.move_weight(columns_[j], shorter - step, rows_.data());
      step = shorter;
    }
    weights_[j] += step;
    return violation;
  }

  kernels::HingeDerivatives derivatives(Index j) {
    count_work(columns_[j].size + 1);
    return kernels_.hinge_derivatives(columns_[j], rows_.data());
  }

  void count_work(Index entries) {
    unchecked_entries_ += entries;
    if (unchecked_entries_ < kEntriesBetweenInterrupts) return;
    unchecked_entries_ = 0;
    check_interrupt();
  }

  const kernels::LinearSvmKernels& kernels_ = kernels::linear_svm();
  const LinearColumns& columns_;
  const Vector& signed_costs_;
  const LinearSettings& settings_;
  Vector weights_;
  std::vector<kernels::HingeRow> rows_;  ///< and one that costs nothing, for the padding
  Index passes_ = 0;
  Index unchecked_entries_ = 0;
};

}  // namespace

LinearColumns::LinearColumns(const LinearRows& rows) : offsets_(rows.size() + 1) {
  require(rows.rows() < INT32_MAX, "penalty='l1' takes fewer than ", INT32_MAX, " rows; X has ", rows.rows());
  const auto for_each_entry = [&](const auto& visit) {
    for (std::int32_t i = 0; i < rows.rows(); ++i) {
      if (i % 256 == 255) check_interrupt();
      rows.for_each_entry(i, [&](Index j, double value) { visit(i, j, value); });
    }
  };
  for_each_entry([&](std::int32_t, Index j, double) { ++offsets_[j + 1]; });
  for (Index j = 0; j < size(); ++j)
    offsets_[j + 1] = offsets_[j] + round_up(offsets_[j + 1], kernels::kPadding);
  rows_ = Buffer<std::int32_t>(offsets_.back());
  values_ = Buffer<>(offsets_.back());
  prefer_huge_pages(rows_.data(), offsets_.back() * Index{sizeof(std::int32_t)});
  prefer_huge_pages(values_.data(), offsets_.back() * Index{sizeof(double)});
  struct End {
    Index place;
    std::int32_t last_row;
  };
  std::vector<End> ends(size());
  for (Index j = 0; j < size(); ++j) ends[j] = {offsets_[j], -1};
  for_each_entry([&](std::int32_t i, Index j, double value) {
    End& end = ends[j];
    if (std::exchange(end.last_row, i) == i) {
      values_[end.place - 1] += value;
    } else {
      rows_[end.place] = i;
      values_[end.place++] = value;
    }
  });
  for (Index j = 0; j < size(); ++j) {
    std::fill(rows_.data() + ends[j].place, rows_.data() + offsets_[j + 1],
              static_cast<std::int32_t>(rows.rows()));
    std::fill(values_.data() + ends[j].place, values_.data() + offsets_[j + 1], 0.0);
  }
}

LinearSolution solve_with_l1_penalty(const LinearColumns& columns, const Vector& signed_costs,
                                     const LinearSettings& settings) {
  return LassoSolver(columns, signed_costs, settings).solve();
}

}  // namespace patrec::svm
