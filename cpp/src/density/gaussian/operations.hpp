#pragma once

#include "density/gaussian/parameters.hpp"
#include "runtime/random.hpp"

// What follows in closed form from Gaussians' parameters. Columns are checked here.
namespace patrec {

/// The columns that are not among `columns`, which must be distinct and exist.
std::vector<Index> other_columns(const std::vector<Index>& columns, Index dims);

/// These rows and columns of a square matrix.
Matrix submatrix(const double* matrix, Index dims, const std::vector<Index>& rows,
                 const std::vector<Index>& columns);

/// Each row less the centre.
Matrix centred(Matrix rows, const double* centre);

/// The law of these columns, in this order, under each Gaussian.
GaussianParameters marginal_of(const GaussianParameters& parameters, const std::vector<Index>& columns);

/// The law of the other columns, in their order, under each Gaussian, given the values of these.
GaussianParameters conditional_of(const GaussianParameters& parameters, const std::vector<Index>& columns,
                                  const Vector& values);

/// Draws rows from any of K Gaussians. Many threads may share one, each with its own Random.
class GaussianSampler {
 public:
  explicit GaussianSampler(const GaussianParameters& parameters);

  /// Writes the d numbers of one draw from Gaussian k.
  void draw(Index k, Random& random, double* row) const;
  double row_cost() const;

 private:
  CovarianceType type_;
  Matrix means_;
  Matrix roots_;  ///< a row for each covariance: its transposed Cholesky factor, or its deviations
};

}  // namespace patrec
