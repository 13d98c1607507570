#pragma once

#include "patrec/context.hpp"

namespace patrec::bayesian {

/// What rows of a known covariance say about their mean m, gaps or none. Their log-likelihood is
/// pull' (m - centre) - (m - centre)' precision (m - centre) / 2, and a constant. All three are zero
/// in a column that was never observed.
struct Evidence {
  Matrix precision;
  Vector centre;  ///< among the rows, so that nothing cancels
  Vector pull;

  static Evidence of_rows(const DataView& x, const Matrix& covariance);
  /// A normal prior is worth one complete row of its own covariance.
  static Evidence of_prior(Vector mean, const Matrix& covariance);

  /// Becomes the evidence of both.
  void merge(const Evidence& other);

  State state() const;
  static Evidence from_state(const State& state);
};

/// The inverse of a positive definite matrix without the `absent` columns, which are zero in it.
Matrix inverse_of(const Matrix& matrix, const std::vector<Index>& absent = {});

/// Adds `matrix` times `vector` to `sum`.
void add_product(Vector& sum, const Matrix& matrix, const Vector& vector);

}  // namespace patrec::bayesian
