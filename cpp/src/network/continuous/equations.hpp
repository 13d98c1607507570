#pragma once

#include "network/continuous/log_product.hpp"
#include "network/graph/lists.hpp"

// A Gaussian factor is a set of equations `coefficients . x = constant + noise`, with independent noises.
// Eliminating by rotations without square roots only ever adds variances and multiplies them, so they may be
// zero or differ by any factor. Precision matrices allow neither, and covariances would cancel.
namespace patrec::network {

/// One equation over the variables of a clique, in memory that it does not own.
class Equation {
 public:
  static constexpr Index size(Index n_variables) { return n_variables + 3; }

  explicit Equation(double* numbers) : numbers_(numbers) {}

  /// Infinite if the equation says nothing.
  double& variance() const { return numbers_[0]; }
  double& constant() const { return numbers_[1]; }
  /// The size of the terms that went into the constant, which bounds its rounding error.
  double& magnitude() const { return numbers_[2]; }
  double& operator[](Index position) const { return numbers_[3 + position]; }
  void reset(Index n_variables, double variance, double constant, double magnitude) const;

 private:
  double* numbers_;
};

/// The density of observations, from the equations that are left without a variable.
class Likelihood {
 public:
  void add_residual(double residual, double variance, double magnitude);
  /// For an equation that was divided by this number.
  void add_divisor(double divisor) { scales_.multiply(std::abs(divisor)); }

  /// -infinity if an exact equation fails. One that holds counts as 1.
  double log_density() const;
  /// The exact equations among the residuals. Each that holds outweighs any density.
  Index n_point_masses() const { return n_point_masses_; }

 private:
  LogProduct scales_;
  LogProduct variances_;
  double squares_ = 0;
  Index n_point_masses_ = 0;
};

/// An equation for each of n variables, with a 1 for that variable and nothing for earlier ones: its law
/// given the later ones.
class Triangle {
 public:
  static constexpr Index size(Index n) { return n * Equation::size(n); }

  Triangle(double* numbers, Index n) : numbers_(numbers), n_(n) {}

  Equation operator[](Index position) const { return Equation(numbers_ + position * Equation::size(n_)); }
  void clear() const;
  bool is_empty(Index position) const;
  /// Multiplies in one more equation, which is used up.
  void absorb(Equation equation, Likelihood& likelihood) const;
  /// Multiplies the equations of this triangle's last variables into another, which has them at `positions`.
  void pass_up(Scope positions, Triangle parent, Equation scratch, Likelihood& likelihood) const;
  /// The reverse: they become the parent's marginal over those variables. `scratch` has the parent's size.
  void take_marginal(Scope positions, Triangle parent, double* scratch) const;
  /// Returns a variable's mean, and writes how much of each equation's noise it holds.
  double expand(Index position, double* loadings) const;
  /// Of two variables, from their loadings.
  double covariance(const double* first, const double* second) const;

 private:
  double* numbers_;
  Index n_;
};

}  // namespace patrec::network
