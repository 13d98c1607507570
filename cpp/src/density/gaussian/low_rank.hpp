#pragma once

#include "density/gaussian/linear_map.hpp"
#include "density/gaussian/moments.hpp"
#include "density/gaussian/regularise.hpp"
#include "runtime/function_ref.hpp"

namespace patrec {

/// Gaussians with one covariance, of n rows in far more than n columns, that never form its d x d
/// entries. Shrinkage and repairs only scale a covariance and change its diagonal, so this holds the
/// variances, and n rows from which the entries off the diagonal follow.
class LowRankGaussians {
 public:
  struct Spread {
    Matrix deviations;  ///< as from `scatter_root`
    Vector shares;      ///< what the outer product of each counts for in the covariance
    bool is_principal = false;
  };

  /// Whether so many rows are cheaper to hold than their covariance.
  static bool suits(Index n_rows, Index cols);
  /// Whether these diagonal moments of so many rows are complete, and have no room for a covariance
  /// whose columns are correlated and yet not collinear.
  static bool suits(const Moments& moments, Index n_rows);

  /// `diagonal` has the means, and the same variances for each. Throws InvalidArgument unless those
  /// exceed what the spread accounts for.
  LowRankGaussians(GaussianParameters diagonal, Spread spread);
  /// Repairs the variances in place as GaussianBank::regularised would the whole matrix.
  static LowRankGaussians regularised(GaussianParameters& diagonal, Spread spread, const FitContext& context,
                                      Repairs& repairs);

  /// The same Gaussians, with the spread turned onto axes that the covariance alone determines.
  LowRankGaussians on_principal_axes() const;
  bool is_principal() const { return spread_.is_principal; }

  Matrix covariance() const;
  const Spread& spread() const { return spread_; }

  /// W v and W' v for each row v, where W' W is the inverse of the covariance.
  Matrix whiten(Matrix rows) const { return factor_.whiten(std::move(rows)); }
  Matrix whiten_transposed(Matrix rows) const;

  double row_cost() const;
  Index scratch_size() const;
  /// Of at most kTileRows rows: Gaussian k and row r go to `out[k * stride + r]`. Each pattern of gaps costs
  /// a factorisation.
  void log_densities(const DataView& rows, double* out, Index stride, double* scratch) const;
  /// A copy of the rows with each gap's conditional mean, under the mixture of these log weights.
  Matrix impute(const DataView& x, const Vector& log_weights) const;

  State state() const;
  static LowRankGaussians from_state(GaussianParameters diagonal, const State& state);

 private:
  // In units of `scales` the covariance is I + V' V. With L L' = I + V V', which is n x n, it is
  // whitened by I - V' (L + I)'^-1 L^-1 V (Andrews's square root of Woodbury's identity).
  struct Factor {
    Vector scales;         ///< zero in the columns that are left out
    Matrix loadings;       ///< V
    Matrix inverse_root;   ///< L^-1
    Matrix inverse_shift;  ///< (L + I)^-1
    double log_normaliser = 0;

    void scale(Matrix& rows) const;
    /// Takes row V' first' second V from each row.
    void deflate(Matrix& rows, const Matrix& first, const Matrix& second) const;
    Matrix whiten(Matrix rows) const;
  };
  // A squared distance is that under the diagonal, less that between the projections L^-1 V of row and mean.
  struct Projection {
    LinearMap map;  ///< about the first mean, as are the two below
    Matrix means;
    Matrix projected_means;
  };
  using PatternUse = FunctionRef<void(const Factor&, const std::vector<Index>& numbers, const Matrix& rows)>;

  Factor factor_without(const std::vector<Index>& gaps) const;
  std::optional<Projection> projection() const;
  /// Leaves out the complete rows unless they are wanted.
  void for_each_pattern(const DataView& x, bool wants_complete, PatternUse use) const;
  /// A row for each row, and a column for each Gaussian.
  Matrix log_densities(const Factor& factor, const Matrix& rows) const;
  Matrix conditional_means(const Factor& factor, const Matrix& rows, const Vector& log_weights) const;

  GaussianParameters diagonal_;
  Spread spread_;
  Vector unexplained_;  ///< the variances less those of the spread
  Vector log_unexplained_;
  Factor factor_;
  std::optional<Projection> projection_;  ///< absent where that difference would cancel
};

}  // namespace patrec
