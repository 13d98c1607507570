#include "network/continuous/equations.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/constants.hpp"
#include "runtime/parallel.hpp"

namespace patrec::network {
namespace {

/// Between exact equations, what is less than this share of the terms behind it is rounding error.
constexpr double kRoundingShare = 1e-10;
/// An equation that would leave a variable more variance than this says nothing of it.
constexpr double kLargestVariance = 1e250;
/// A triangle this large can keep a thread busy for a tenth of a second.
constexpr Index kLargeTriangle = 128;

/// Clears `equation` at `position`, where `pivot` has a 1, and leaves the product of their densities as it
/// was. Both are zero outside [first, end).
void rotate(Equation pivot, Equation equation, Index position, Index first, Index end) {
  const double factor = equation[position];
  const double variance = equation.variance() + factor * factor * pivot.variance();
  const double keep = variance > 0 ? equation.variance() / variance : 1;
  const double take = variance > 0 ? factor * pivot.variance() / variance : 0;
  const auto turn = [&](double& own, double& other) {
    const double rest = other - factor * own;
    own = keep * own + take * other;
    other = rest;
  };
  for (Index j = first; j < end; ++j) turn(pivot[j], equation[j]);
  turn(pivot.constant(), equation.constant());
  // A coefficient that is only rounding error would be taken for an exact constraint.
  for (Index j = first; variance == 0 && j < end; ++j) {
    if (std::abs(equation[j]) < kRoundingShare * std::abs(factor * pivot[j])) equation[j] = 0;
  }
  const double magnitude = equation.magnitude() + std::abs(factor) * pivot.magnitude();
  pivot.magnitude() = keep * pivot.magnitude() + std::abs(take) * equation.magnitude();
  equation.magnitude() = magnitude;
  pivot.variance() *= keep;
  equation.variance() = variance;
  pivot[position] = 1;
  equation[position] = 0;
}

}  // namespace

void Equation::reset(Index n_variables, double variance, double constant, double magnitude) const {
  numbers_[0] = variance;
  numbers_[1] = constant;
  numbers_[2] = magnitude;
  std::fill_n(numbers_ + 3, n_variables, 0.0);
}

void Likelihood::add_residual(double residual, double variance, double magnitude) {
  if (variance > 0) {
    variances_.multiply(variance);
    squares_ += residual * (residual / variance) + kLogTwoPi;
  } else {
    ++n_point_masses_;
    if (std::abs(residual) > kRoundingShare * magnitude) squares_ = kInfinity;
  }
}

double Likelihood::log_density() const {
  return squares_ < kInfinity ? -0.5 * (squares_ + variances_.log()) - scales_.log() : -kInfinity;
}

void Triangle::clear() const {
  for (Index i = 0; i < n_; ++i) (*this)[i].variance() = kInfinity;
}

bool Triangle::is_empty(Index position) const { return (*this)[position].variance() == kInfinity; }

void Triangle::absorb(Equation equation, Likelihood& likelihood) const {
  if (n_ >= kLargeTriangle) check_interrupt();
  for (Index i = 0; i < n_; ++i) {
    const double lead = equation[i];
    if (lead == 0) continue;
    const Equation pivot = (*this)[i];
    if (!is_empty(i)) {
      rotate(pivot, equation, i, i + 1, n_);
    } else if (equation.variance() < kLargestVariance * lead * lead) {
      const double scale = 1 / lead;
      pivot.variance() = equation.variance() * scale * scale;
      pivot.constant() = equation.constant() * scale;
      pivot.magnitude() = equation.magnitude() * std::abs(scale);
      for (Index j = 0; j < n_; ++j) pivot[j] = j > i ? equation[j] * scale : double(j == i);
      likelihood.add_divisor(lead);
      return;
    }
  }
  likelihood.add_residual(equation.constant(), equation.variance(), equation.magnitude());
}

void Triangle::pass_up(Scope positions, Triangle parent, Equation scratch, Likelihood& likelihood) const {
  const Index first = n_ - positions.size();
  for (Index i = first; i < n_; ++i) {
    if (is_empty(i)) continue;
    const Equation own = (*this)[i];
    scratch.reset(parent.n_, own.variance(), own.constant(), own.magnitude());
    for (Index j = i; j < n_; ++j) scratch[positions[j - first]] = own[j];
    parent.absorb(scratch, likelihood);
  }
}

// Each variable that is not wanted is rotated out of the equations before its own, which then integrates
// to 1.
void Triangle::take_marginal(Scope positions, Triangle parent, double* scratch) const {
  if (positions.empty()) return;
  const Triangle copy(scratch, parent.n_);
  const Index skipped = positions[0] * Equation::size(parent.n_);
  std::copy(parent.numbers_ + skipped, parent.numbers_ + size(parent.n_), scratch + skipped);
  if (parent.n_ >= kLargeTriangle) check_interrupt();
  for (Index j = positions[0], n_before = 0; j < parent.n_; ++j) {
    if (n_before < positions.size() && positions[n_before] == j) {
      ++n_before;
      continue;
    }
    for (Index k = n_before - 1; k >= 0; --k) {
      const Index i = positions[k];
      if (copy[i][j] != 0) rotate(copy[j], copy[i], j, i, parent.n_);
    }
  }
  const Index first = n_ - positions.size();
  for (Index i = first; i < n_; ++i) {
    const Equation marginal = copy[positions[i - first]];
    const Equation own = (*this)[i];
    own.reset(n_, marginal.variance(), marginal.constant(), marginal.magnitude());
    for (Index j = i; j < n_; ++j) own[j] = marginal[positions[j - first]];
  }
}

double Triangle::expand(Index position, double* loadings) const {
  if (n_ >= kLargeTriangle) check_interrupt();
  std::fill_n(loadings, n_, 0.0);
  loadings[position] = 1;
  double mean = 0;
  for (Index i = position; i < n_; ++i) {
    const double loading = loadings[i];
    if (loading == 0) continue;
    const Equation own = (*this)[i];
    mean += loading * own.constant();
    for (Index j = i + 1; j < n_; ++j) loadings[j] -= loading * own[j];
  }
  return mean;
}

double Triangle::covariance(const double* first, const double* second) const {
  double sum = 0;
  for (Index i = 0; i < n_; ++i) sum += first[i] * second[i] * (*this)[i].variance();
  return sum;
}

}  // namespace patrec::network
