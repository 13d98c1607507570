#pragma once

#include "density/gaussian/bank.hpp"
#include "density/gaussian/moments.hpp"
#include "kernels/gaps.hpp"
#include "runtime/function_ref.hpp"

namespace patrec {

/// A packed tile in which some cells are NaN, under the Gaussians of a bank. It lives in the bank's
/// scratch, and allocates only the first time that the bank meets a gap.
class GappedTile {
 public:
  /// What this adds to a bank's scratch.
  static Index scratch_size(const GaussianBank& bank);
  /// The further scratch that `expect` needs.
  static Index pass_scratch_size(const GaussianBank& bank);
  GappedTile(const GaussianBank& bank, const double* tile, Index rows, double* scratch,
             double* pass_scratch = nullptr);

  /// Of row r, those in ignored columns included.
  Index gaps(Index r) const { return static_cast<Index>(counts_[r]); }

  /// As the bank's, with the gaps integrated out. A row without gaps gets the bank's own bits.
  void log_densities(const double* offsets, double* out, Index stride) const;
  /// The same for the rows that have gaps; the others keep what `out` holds.
  void replace_log_densities(const double* offsets, double* out, Index stride) const;
  /// Calls `use(k, exponents, volumes)` for each Gaussian, with each row's -(squared Mahalanobis
  /// distance in the observed columns) / 2, and the volume of its gaps as in kernels/gaps.hpp.
  void for_each_exponent(
      FunctionRef<void(Index k, const double* exponents, const double* volumes)> use) const;

  /// The tile with Gaussian k's conditional means in the gaps of each row that has weight, until
  /// the next call.
  const double* completed(Index k, const double* weights) const;

  /// The same, after `log_densities`. Also adds to group k what the completed rows lack, their
  /// conditional covariances, and to `gap_weights` as SpreadSums says.
  const double* expect(Index k, const double* weights, MomentSums& sums, double* gap_weights) const;

 private:
  template <class Use>
  void for_each_gaussian(const double* offsets, const Use& use) const;
  void list_gaps(const double* signatures, double* memory);
  kernels::GapSystems systems(Index k) const;
  const double* expect(Index k, const double* weights, const kernels::SpreadSums& spread) const;

  const GaussianBank* bank_;
  const GaussianBank::GapTables* tables_;
  const double* tile_;
  Index rows_;
  double* bank_scratch_;
  double* counts_;
  double* completed_;
  double* solving_;
  double* inverting_;
  /// Whether each Gaussian has a completed tile of its own, which scoring leaves for `expect`.
  bool keeps_tiles_;
  double* by_row_ = nullptr;
  Index n_quads_ = 0;
  const kernels::GapQuad* quads_ = nullptr;
};

/// Packs at most kTileRows rows into `tile` and scores them as GaussianBank::log_densities does,
/// gaps or not. Returns the gaps, if there are any.
std::optional<GappedTile> score_rows(const GaussianBank& bank, const double* offsets, const DataView& rows,
                                     double* tile, double* out, Index stride, double* scratch);

/// Writes -(squared Mahalanobis distance) / 2 in the columns that each row observes, kTileRows
/// apart. `no_offsets` holds a zero for each Gaussian.
void score_distances(const GaussianBank& bank, const double* no_offsets, const DataView& rows, double* tile,
                     double* out, double* scratch);

/// A copy of the rows with each gap's conditional mean, under the mixture that `offsets` make of
/// the Gaussians.
Matrix impute_rows(const GaussianBank& bank, const Vector& offsets, const DataView& x);

}  // namespace patrec
