// Decomposition on two levels. A working set of some hundred rows is solved by pairwise steps on
// its own kernel block, which stays in the processor's cache; the residuals of all rows then follow
// in one matrix product.
#include "svm/dual_solver.hpp"

#include <cmath>
#include <numeric>
#include <utility>

#include "kernels/svm.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"
#include "svm/active_set.hpp"
#include "svm/float_products.hpp"
#include "svm/kernel_matrix.hpp"

namespace patrec::svm {
namespace {

constexpr Index kLeastWorkingRows = 2 * kTileRows;
constexpr Index kMostWorkingRows = KernelMatrix::kMostRows;
// A working set is solved to this share of the whole problem's violation.
constexpr double kInnerShare = 0.1;
constexpr Index kInnerSteps = 50 * kMostWorkingRows;
constexpr Index kPairStepsPerRow = 30;
// The cache that the decision to shrink assumes, so that the real one never changes a result.
constexpr Index kTypicalCache = 16'000'000;

/// Maximise side'c - c'Kc / 2 over lower <= c <= upper, with sum(c) held. The vectors are padded to
/// whole tiles with coefficients that cannot move.
struct Problem {
  DataView rows;
  Vector lower;
  Vector upper;
  Vector coefficients;
  Vector residuals;  ///< the gradient, side - Kc

  Index size() const { return rows.rows(); }
  bool is_one_block() const { return size() <= kMostWorkingRows; }
  bool can_rise(Index i) const { return coefficients[i] < upper[i]; }
  bool can_fall(Index i) const { return coefficients[i] > lower[i]; }
  bool is_free(Index i) const { return can_rise(i) && can_fall(i); }
  kernels::DualVariables variables() {
    return {round_up(size(), 8), lower.data(), upper.data(), coefficients.data(), residuals.data()};
  }

  Problem subset(const std::vector<Index>& members) const {
    const auto gather = [&](const Vector& values) {
      Vector part(round_up(length(members), kTileRows));
      for (Index k = 0; k < length(members); ++k) part[k] = values[members[k]];
      return part;
    };
    return {rows.select_rows(members), gather(lower), gather(upper), gather(coefficients), gather(residuals)};
  }
};

kernels::DualSurvey survey_of(Problem& problem) {
  const kernels::DualSurvey survey = kernels::svm().survey(problem.variables());
  if (!survey.is_finite)
    fail("the kernel overflows on this data; scale the columns, or lower gamma, degree or C");
  return survey;
}

double squared_length(const Vector& values) {
  return std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
}

double violation_of(const kernels::DualSurvey& survey) {
  return survey.highest_rising - survey.lowest_falling;
}

/// Takes the solution of a subset into the whole, whose residuals are then out of date.
Changes take_coefficients(Problem& whole, const Problem& part, const std::vector<Index>& members) {
  Changes changes;
  for (Index k = 0; k < length(members); ++k) {
    double& coefficient = whole.coefficients[members[k]];
    if (part.coefficients[k] == coefficient) continue;
    changes.rows.push_back(members[k]);
    changes.amounts.push_back(part.coefficients[k] - coefficient);
    coefficient = part.coefficients[k];
  }
  return changes;
}

std::vector<Index> unsettled_rows(Problem& problem, const kernels::DualSurvey& survey) {
  std::vector<Index> rows(problem.residuals.size());
  rows.resize(kernels::svm().list_unsettled(problem.variables(), survey, rows.data()));
  return rows;
}

/// The `count` candidates that are furthest from optimal, among those that can move one way.
std::vector<Index> worst_violators(const Problem& problem, const kernels::DualSurvey& survey, bool rising,
                                   const std::vector<Index>& candidates, const std::vector<bool>& is_taken,
                                   Index count) {
  std::vector<std::pair<double, Index>> ranked;
  double cutoff = 0;
  const auto keep_worst = [&] {
    if (length(ranked) <= count) return;
    std::nth_element(ranked.begin(), ranked.begin() + count, ranked.end());
    cutoff = ranked[count].first;
    ranked.resize(count);
  };
  for (const Index i : candidates) {
    const double residual = problem.residuals[i];
    const double slack = rising ? survey.lowest_falling - residual : residual - survey.highest_rising;
    const bool can_move = rising ? problem.can_rise(i) : problem.can_fall(i);
    // One test, which is mostly false: each half alone could not be predicted.
    if (!(slack < (can_move ? cutoff : -kInfinity)) || is_taken[i]) continue;
    ranked.emplace_back(slack, i);
    if (length(ranked) > 3 * count) keep_worst();
  }
  keep_worst();
  std::sort(ranked.begin(), ranked.end());
  std::vector<Index> rows(ranked.size());
  for (Index k = 0; k < length(rows); ++k) rows[k] = ranked[k].second;
  return rows;
}

/// The worst violators on both sides, and the newest free rows of the last set, without which
/// successive sets undo each other's work.
std::vector<Index> next_working_set(const Problem& problem, const kernels::DualSurvey& survey,
                                    const std::vector<Index>& candidates, const std::vector<Index>& last) {
  const Index size = std::clamp(round_up(survey.free, kTileRows), kLeastWorkingRows, kMostWorkingRows);
  std::vector<Index> members;
  if (problem.is_one_block()) {
    members.resize(problem.size());
    std::iota(members.begin(), members.end(), 0);
    return members;
  }
  std::vector<bool> is_taken(problem.size());
  std::vector<Index> kept;
  for (const Index i : last) {
    if (length(kept) == size / 2 || !problem.is_free(i)) continue;
    kept.push_back(i);
    is_taken[i] = true;
  }
  for (const bool rising : {true, false}) {
    const Index room = size - length(kept) - length(members);
    for (const Index i :
         worst_violators(problem, survey, rising, candidates, is_taken, rising ? room / 2 : room)) {
      members.push_back(i);
      is_taken[i] = true;
    }
  }
  members.insert(members.end(), kept.begin(), kept.end());
  return members;
}

class Solver {
 public:
  Solver(const KernelSpace& space, Index rows, const DualSettings& settings, KernelMatrix::Memory& memory)
      : space_(space),
        settings_(settings),
        matrix_(space, memory),
        block_(memory.block),
        pair_steps_(kInnerSteps + kPairStepsPerRow * rows) {}

  Index steps() const { return steps_; }

  /// Whether the multipliers are so large that products in single precision no longer serve.
  bool has_outgrown_floats() const {
    const double allowed = std::min(kOutputError, settings_.tolerance / 8);
    return space_.uses_floats && std::sqrt(squares_) * settings_.float_error > allowed;
  }

  /// False if it stopped for that, at the limit on steps, or where rounding allows no more progress.
  bool solve(Problem& problem) {
    matrix_.start(problem.rows);
    if (problem.is_one_block() && std::exchange(is_first_set_, false) && space_.uses_floats &&
        settings_.classes.first != nullptr)
      matrix_.expect_all_rows(settings_.classes);
    std::vector<Index> members;
    Index rows_applied = 0;
    for (;;) {
      const kernels::DualSurvey survey = survey_of(problem);
      if (violation_of(survey) <= settings_.tolerance) return true;
      if (steps_ >= settings_.max_steps || has_outgrown_floats()) return false;
      const std::vector<Index> unsettled = unsettled_rows(problem, survey);
      if (should_shrink(problem.size(), length(unsettled), survey.free, rows_applied)) {
        if (!solve_shrunk(problem, unsettled)) return false;
        members.clear();
        rows_applied = 0;
        continue;
      }
      members = next_working_set(problem, survey, unsettled, members);
      const Changes changes = solve_working_set(problem, members, violation_of(survey));
      if (changes.rows.empty()) return false;
      if (problem.is_one_block()) {
        subtract_block_rows(changes, problem);
      } else {
        // The first set is a sample. If nearly all of it supports the machine, so will most other rows.
        if (std::exchange(is_first_set_, false) && 10 * changes.rows.size() >= 9 * members.size())
          matrix_.expect_all_rows(settings_.classes);
        matrix_.subtract(changes, problem.residuals.data());
      }
      rows_applied += length(changes.rows);
      check_interrupt();
    }
  }

 private:
  /// Shrinking gives up the cached rows and must bring the rows it left out up to date afterwards,
  /// so it waits until the work on all rows has cost as much as that will.
  bool should_shrink(Index size, Index unsettled, Index free, Index rows_applied) const {
    if (!settings_.shrinking || size <= kMostWorkingRows || 2 * unsettled > size) return false;
    const bool is_recomputing = !matrix_.is_worth_caching() || free * size > kTypicalCache;
    const double row_cost = is_recomputing ? space_.value_cost : KernelMatrix::kFetchCost;
    return static_cast<double>(rows_applied) * row_cost > static_cast<double>(free) * space_.value_cost;
  }

  void subtract_block_rows(const Changes& changes, Problem& problem) const {
    std::vector<const double*> rows(changes.rows.size());
    Vector weights(rows.size());
    for (Index k = 0; k < length(rows); ++k) {
      rows[k] = &block_[changes.rows[k] * round_up(problem.size(), 8)];
      weights[k] = -changes.amounts[k];
    }
    kernels::svm().add_rows(rows.data(), weights.data(), length(rows), problem.size(),
                            problem.residuals.data());
  }

  bool solve_shrunk(Problem& problem, const std::vector<Index>& active) {
    Problem part = problem.subset(active);
    const bool converged = solve(part);
    const Changes changes = take_coefficients(problem, part, active);

    std::vector<Index> settled;
    for (Index i = 0, k = 0; i < problem.size(); ++i) {
      if (k < length(active) && active[k] == i) {
        problem.residuals[i] = part.residuals[k++];
      } else {
        settled.push_back(i);
      }
    }
    Problem rest = problem.subset(settled);
    matrix_.subtract_between(problem.rows, changes, rest.rows, rest.residuals.data());
    for (Index k = 0; k < length(settled); ++k) problem.residuals[settled[k]] = rest.residuals[k];
    matrix_.start(problem.rows);
    return converged;
  }

  Changes solve_working_set(Problem& problem, const std::vector<Index>& members, double violation) {
    Problem part = problem.subset(members);
    const Index size = round_up(part.size(), 8);
    matrix_.fill_block(members, block_.data(), size);
    Vector diagonal(size);
    for (Index k = 0; k < part.size(); ++k) {
      double* const row = block_.data() + k * size;
      std::fill(row + part.size(), row + size, 0.0);
      diagonal[k] = row[k];
    }
    if (!std::all_of(diagonal.begin(), diagonal.end(), [](double value) { return std::isfinite(value); })) {
      fail("the kernel overflows on this data; scale the columns, or lower gamma or degree");
    }
    // One unit in the last place of a coefficient moves a residual this far, so no less can be reached.
    double resolution = 0;
    for (Index k = 0; k < part.size(); ++k) {
      resolution = std::max(resolution, kEpsilon * (1 + std::abs(part.coefficients[k] * diagonal[k])));
    }
    const double share = part.size() == problem.size() ? 0 : kInnerShare;
    const double tolerance = std::max({settings_.tolerance, share * violation, 64 * resolution});
    Vector bars(2 * size);
    const kernels::DualBlock block{part.variables(), block_.data(), diagonal.data(), bars.data()};
    squares_ -= squared_length(part.coefficients);
    optimise(block, tolerance);
    squares_ += squared_length(part.coefficients);
    return take_coefficients(problem, part, members);
  }

  /// Pairs zigzag on a badly conditioned kernel. Once they have had the steps that suffice elsewhere, each
  /// block is solved exactly.
  void optimise(const kernels::DualBlock& block, double tolerance) {
    const auto allowed = [&](Index steps) { return std::min(steps, settings_.max_steps - steps_); };
    if (steps_ < pair_steps_) {
      const Index taken = kernels::svm().optimise_pairs(block, tolerance, allowed(kInnerSteps));
      steps_ += taken;
      if (taken < kInnerSteps) return;
      pair_steps_ = 0;
    }
    steps_ += optimise_free_set(block, tolerance, settings_.max_steps - steps_);
    steps_ += kernels::svm().optimise_pairs(block, tolerance, allowed(block.size));
  }

  const KernelSpace& space_;
  DualSettings settings_;
  KernelMatrix matrix_;
  const Buffer<>& block_;
  bool is_first_set_ = true;
  Index steps_ = 0;
  Index pair_steps_;
  double squares_ = 0;  ///< of all the coefficients
};

/// Free rows lie on the margin, where the residual is the intercept. Without any, it is only bracketed.
double intercept_of(Problem& problem) {
  const kernels::DualSurvey survey = survey_of(problem);
  if (survey.free == 0) return (survey.highest_rising + survey.lowest_falling) / 2;
  double sum = 0;
  for (Index i = 0; i < problem.size(); ++i) sum += problem.is_free(i) ? problem.residuals[i] : 0;
  return sum / static_cast<double>(survey.free);
}

/// Empty if the space uses floats, and they turned out not to serve.
std::optional<DualSolution> solve_in(const KernelSpace& space, const DataView& rows,
                                     const Vector& signed_costs, const DualSettings& settings,
                                     KernelMatrix::Memory& memory) {
  const Index size = rows.rows();
  const Vector zeros(round_up(size, kTileRows));
  Problem problem{rows, zeros, zeros, zeros, zeros};
  const auto side = [&](Index i) { return std::copysign(1.0, signed_costs[i]); };
  for (Index i = 0; i < size; ++i) {
    problem.lower[i] = std::min(signed_costs[i], 0.0);
    problem.upper[i] = std::max(signed_costs[i], 0.0);
    problem.residuals[i] = side(i);
  }
  Solver solver(space, size, settings, memory);
  DualSolution solution;
  solution.converged = solver.solve(problem);
  if (solver.has_outgrown_floats()) return {};
  solution.steps = solver.steps();
  solution.intercept = intercept_of(problem);
  for (Index i = 0; i < size; ++i) {
    solution.squared_norm += problem.coefficients[i] * (side(i) - problem.residuals[i]);
  }
  solution.coefficients.assign(problem.coefficients.begin(), problem.coefficients.begin() + size);
  return solution;
}

}  // namespace

DualSolution solve_dual(const KernelSpace& space, const DataView& rows, const Vector& signed_costs,
                        const DualSettings& settings, KernelMatrix::Memory& memory) {
  std::optional<DualSolution> solution;
  if (settings.float_error < kOutputError)
    solution = solve_in(with_floats(space), rows, signed_costs, settings, memory);
  if (!solution) solution = solve_in(space, rows, signed_costs, settings, memory);
  return std::move(solution).value_or(DualSolution());
}

}  // namespace patrec::svm
