#pragma once

#include <memory>

#include "density/gaussian/parameters.hpp"
#include "density/gaussian/regularise.hpp"
#include "runtime/lazy.hpp"

namespace patrec {

class RoundedBank;

/// K Gaussians made ready for scoring: each row is centred on each mean, then whitened by the
/// inverse of a Cholesky factor, so that nothing cancels.
class GaussianBank {
 public:
  GaussianBank() = default;
  /// Throws InvalidArgument if a covariance is not positive definite.
  explicit GaussianBank(const GaussianParameters& parameters);
  /// Regularises the degenerate covariances of `parameters` in place, and no others, and adds what
  /// it did to `repairs`. Each sound matrix is factored only once. The repairs of an `earlier`
  /// step of EM are kept up: they leave a fading trace that would hide the fault until it had to be
  /// repaired again, without end.
  static GaussianBank regularised(GaussianParameters& parameters, const FitContext& context, Repairs& repairs,
                                  const Repairs& earlier = {});

  CovarianceType type() const { return type_; }
  bool has_matrices() const { return type_ == CovarianceType::full || type_ == CovarianceType::tied; }
  Index count() const { return means_.rows(); }
  Index dims() const { return means_.cols(); }
  /// Of covariance k, without the ignored columns.
  double log_determinant(Index k) const { return log_determinants_[k]; }
  /// What is added to -(squared Mahalanobis distance) / 2; at first the log of each normalising
  /// constant. Add log weights to get joint densities, or set -infinity to switch a Gaussian off.
  Vector& offsets() { return offsets_; }
  const Vector& offsets() const { return offsets_; }

  /// Doubles of scratch for `log_densities` or a GappedTile, and the rough operations a row.
  Index scratch_size() const;
  double row_cost() const;

  /// Scores the first `rows` rows of a tile, which is in the coordinates of the means: Gaussian k
  /// and row r go to `out[k * stride + r]`, finite or -infinity. Entries up to the next multiple of
  /// kPadding are written likewise, and others below kTileRows may be. A few rows take little time, and
  /// give the bits that they would in a full tile. Allocates nothing.
  void log_densities(const double* tile, Index rows, double* out, Index stride, double* scratch) const;
  /// The same with the caller's `offsets`, one for each Gaussian.
  void log_densities(const double* tile, Index rows, const double* offsets, double* out, Index stride,
                     double* scratch) const;

  /// The first Gaussian alone.
  GaussianBank first() const;

  /// W v and W' v for each row v, where W' W is the inverse of the first covariance.
  Matrix whiten(const Matrix& rows) const;
  Matrix whiten_transposed(const Matrix& rows) const;

 private:
  friend class GappedTile;
  friend class RoundedBank;

  /// What only rows with gaps need. The first of them fills it in.
  struct GapTables {
    Matrix precisions;      ///< a row for each matrix, laid out for GapSystems
    Matrix padded_means;    ///< beside those
    Matrix column_volumes;  ///< without matrices: half the log of 2 pi times each variance
  };

  const GapTables& gap_tables() const;
  GapTables make_gap_tables() const;
  void set_precision(Index k, double* precision) const;
  Index covariance_of(Index k) const { return type_ == CovarianceType::tied ? 0 : k; }
  double log_normaliser(Index k) const;
  Index whitening_scratch_size() const;
  void allocate(const GaussianParameters& parameters);
  void set_variances(Index k, const Vector& variances, const std::vector<Index>& ignored);
  void set_factor(Index k, const WhiteningFactor& factor);
  void finish(const GaussianParameters& parameters);
  Matrix factor_matrix(Index k) const;
  Vector precision_diagonal(Index k) const;
  Matrix apply_factor(Matrix rows, bool transposed) const;

  CovarianceType type_ = CovarianceType::full;
  Matrix means_;
  Matrix factors_;  ///< a row for each covariance: triangular panels, or reciprocal deviations
  Vector log_determinants_;
  Vector offsets_;
  Index used_dims_ = 0;
  std::shared_ptr<Lazy<GapTables>> gap_tables_;
  Matrix variances_;  ///< a row for each covariance, if there are columns enough for a RoundedBank
  std::shared_ptr<Lazy<RoundedBank>> rounded_;
  // Tied Gaussians whiten a row once, about `centre_`, and then compare it with each whitened mean.
  Vector centre_;
  Matrix whitened_means_;
};

}  // namespace patrec
