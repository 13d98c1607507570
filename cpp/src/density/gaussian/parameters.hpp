#pragma once

#include "patrec/context.hpp"
#include "patrec/covariance_type.hpp"

namespace patrec {

/// The means and covariances of K Gaussians.
struct GaussianParameters {
  CovarianceType type = CovarianceType::full;
  Matrix means;               ///< (K, d)
  Array<double> covariances;  ///< of covariance_shape(type, K, d); matrices are symmetric
  /// Ascending columns that take no part in a density, and that a sample holds at the mean.
  std::vector<Index> ignored;

  Index count() const { return means.rows(); }
  Index dims() const { return means.cols(); }
  Index n_covariances() const { return type == CovarianceType::tied ? 1 : count(); }
  bool has_matrices() const { return type == CovarianceType::full || type == CovarianceType::tied; }
  /// Where the covariance of Gaussian k starts: d x d, d or 1 numbers.
  const double* covariance(Index k) const {
    return type == CovarianceType::tied ? covariances.data() : covariances.row(k);
  }
  /// Whatever the type, and zero in the ignored columns.
  Vector variances(Index k) const;
  Matrix covariance_matrix(Index k) const;
  /// Gaussian k alone; tied becomes full.
  GaussianParameters select(Index k) const;
  /// For parameters that a user gave: throws unless shapes agree, values are finite and matrices
  /// are symmetric. A GaussianBank finds out whether they are positive definite.
  void validate() const;
  /// Ignores each column that is as a fit leaves a constant one: the same mean and no variance in
  /// every Gaussian. If that is all of them, ignores none, so that a GaussianBank refuses them.
  void ignore_constant_columns();

  State state() const;
  static GaussianParameters from_state(const State& state, Index dims);
};

/// The columns that hold one value in all the rows of a context, which a fit ignores.
std::vector<Index> constant_columns(const FitContext& context);

/// Symmetric matrices, (K, d, d) or (d, d), are stored as their lower triangles, row by row.
State triangles_state(const Array<double>& matrices);
Array<double> triangles_from_state(const State& state, const Shape& shape);

}  // namespace patrec
