#include <cmath>
#include <functional>
#include <numeric>

#include "runtime/constants.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"
#include "svm/linear_solvers.hpp"

namespace patrec::svm {
namespace {

constexpr Index kBlockRows = 256;
// The preconditioner is mostly the identity: the Hessian's diagonal alone is worse on correlated columns.
constexpr double kDiagonalShare = 0.01;
// Conjugate gradients end when a step adds less than this share of the average gain so far.
constexpr double kTruncation = 0.3;
constexpr Index kMostConjugateSteps = 500;

double dot(const Vector& first, const Vector& second) {
  return kernels::linear_svm().dot(first.data(), second.data(), length(first));
}

void add_scaled(const Vector& from, double factor, Vector& into) {
  kernels::linear_svm().add_scaled(from.data(), factor, length(from), into.data());
}

/// Minimises |w|^2 / 2 + sum of cost * max(0, slack)^2, where slack = 1 - side * w'x. Only rows with
/// a positive slack enter the gradient and the Hessian.
class NewtonSolver {
 public:
  NewtonSolver(const LinearRows& rows, const Vector& signed_costs)
      : rows_(rows), signed_costs_(signed_costs), weights_(rows.size()), slacks_(rows.rows(), 1.0) {}

  LinearSolution solve(const LinearSettings& settings) {
    linearise();
    require(std::isfinite(gradient_norm()), "the loss overflows on this data; scale the columns or lower C");
    const double goal = relative_goal(signed_costs_, settings.tolerance) * gradient_norm();
    Index iterations = 0;
    bool has_moved = true;
    for (; has_moved && gradient_norm() > goal && iterations < settings.max_iter; ++iterations) {
      has_moved = move_along(newton_direction());
      linearise();
    }
    return {weights_, iterations, !has_moved || gradient_norm() <= goal};
  }

 private:
  double gradient_norm() const { return std::sqrt(dot(gradient_, gradient_)); }
  double curvature(Index i) const { return 2 * std::abs(signed_costs_[i]); }

  /// The sum of what `add(row, sums)` adds for each active row.
  template <class Add>
  Vector sum_over_active(Index size, const Add& add) const {
    if (active_.empty()) return Vector(size);
    check_interrupt();
    return parallel_reduce(
        length(active_), kBlockRows, 2 * rows_.row_cost(), size * Index{sizeof(double)},
        [&] { return Vector(size); },
        [&](Vector& sums, Index begin, Index count, int) {
          for (Index k = begin; k < begin + count; ++k) {
            if (k + 1 < begin + count) rows_.fetch_ahead(active_[k + 1]);
            add(active_[k], sums.data());
          }
        },
        [](Vector& into, const Vector& from) { add_scaled(from, 1, into); });
  }

  void linearise() {
    // Here and in the line search, a branch on the slack would be mispredicted half the time.
    active_.resize(rows_.rows());
    Index count = 0;
    for (Index i = 0; i < rows_.rows(); ++i) {
      active_[count] = i;
      count += static_cast<Index>(std::min(slacks_[i], curvature(i)) > 0);
    }
    active_.resize(count);
    const Index size = rows_.size();
    const Vector both = sum_over_active(2 * size, [&](Index i, double* sums) {
      rows_.add(i, -2 * signed_costs_[i] * slacks_[i], sums);
      rows_.add_squares(i, curvature(i), sums + size);
    });
    gradient_ = weights_;
    preconditioner_.resize(size);
    for (Index j = 0; j < size; ++j) {
      gradient_[j] += both[j];
      preconditioner_[j] = 1 / (1 + kDiagonalShare * both[size + j]);
    }
  }

  Vector hessian_times(const Vector& direction) const {
    Vector product = sum_over_active(rows_.size(), [&](Index i, double* sums) {
      rows_.add(i, curvature(i) * rows_.dot(i, direction.data()), sums);
    });
    add_scaled(direction, 1, product);
    return product;
  }

  Vector newton_direction() const {
    const Index size = rows_.size();
    Vector solution(size);
    Vector remainder = gradient_;
    Vector search(size);
    Vector scaled(size);
    double last_energy = kInfinity;
    double total_gain = 0;
    for (Index step = 1; step <= kMostConjugateSteps; ++step) {
      std::transform(remainder.begin(), remainder.end(), preconditioner_.begin(), scaled.begin(),
                     std::multiplies<>());
      const double energy = dot(scaled, remainder);
      if (!(energy > 0)) break;
      const double carried = energy / last_energy;
      for (Index j = 0; j < size; ++j) search[j] = carried * search[j] - scaled[j];
      last_energy = energy;
      const Vector product = hessian_times(search);
      const double distance = energy / dot(search, product);
      add_scaled(search, distance, solution);
      add_scaled(product, distance, remainder);
      total_gain += distance * energy;
      if (static_cast<double>(step) * distance * energy < kTruncation * total_gain) break;
    }
    return solution;
  }

  /// Goes to the minimum along a line. False if rounding leaves the weights where they were.
  bool move_along(const Vector& direction) {
    Vector rates(rows_.rows());  // at which the slacks fall
    parallel_blocks(rows_.rows(), kBlockRows, rows_.row_cost(), [&](Index begin, Index count, int) {
      for (Index i = begin; i < begin + count; ++i) {
        rates[i] = std::copysign(1.0, signed_costs_[i]) * rows_.dot(i, direction.data());
      }
    });
    const double distance = line_minimum(direction, rates);
    if (!(distance * distance * dot(direction, direction) > kEpsilon * kEpsilon * dot(weights_, weights_))) {
      return false;
    }
    add_scaled(direction, distance, weights_);
    add_scaled(rates, -distance, slacks_);
    return true;
  }

  /// The slope along a line is piecewise linear, so bracketed Newton steps soon land on its zero.
  double line_minimum(const Vector& direction, const Vector& rates) const {
    const double along = dot(weights_, direction);
    const double squared_length = dot(direction, direction);
    double low = 0;
    double high = kInfinity;
    double distance = 1;
    for (int attempt = 0; attempt < 60; ++attempt) {
      double slope = along + distance * squared_length;
      double bend = squared_length;
      for (Index i = 0; i < rows_.rows(); ++i) {
        const double slack = slacks_[i] - distance * rates[i];
        const double pull = static_cast<double>(static_cast<int>(slack > 0)) * curvature(i) * rates[i];
        slope -= pull * slack;
        bend += pull * rates[i];
      }
      const double next = distance - slope / bend;
      if (std::abs(next - distance) <= 1e-3 * distance) return next;
      (slope < 0 ? low : high) = distance;
      distance = next > low && next < high ? next : (low + high) / 2;
    }
    return low;
  }

  const LinearRows& rows_;
  const Vector& signed_costs_;
  Vector weights_;
  Vector slacks_;
  Vector gradient_;
  Vector preconditioner_;
  std::vector<Index> active_;
};

}  // namespace

double relative_goal(const Vector& signed_costs, double tolerance) {
  double positive = 0;
  double negative = 0;
  for (const double cost : signed_costs) (cost > 0 ? positive : negative) += std::abs(cost);
  return tolerance * std::min(positive, negative) / (positive + negative);
}

LinearSolution solve_by_newton(const LinearRows& rows, const Vector& signed_costs,
                               const LinearSettings& settings) {
  return NewtonSolver(rows, signed_costs).solve(settings);
}

}  // namespace patrec::svm
