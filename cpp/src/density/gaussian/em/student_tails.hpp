#pragma once

#include "density/gaussian/em/components.hpp"
#include "density/gaussian/gapped_tile.hpp"

namespace patrec::mixture {

/// Where the rows of a tile lie under one Gaussian.
struct Distances {
  Index rows;
  const double* exponents;  ///< -(squared Mahalanobis distance) / 2
  const double* volumes;    ///< of the gaps; null if there are none
  const double* observed;   ///< how many of the columns in use each row has
};

/// A packed tile under the Gaussians of a bank, gaps or not.
class MeasuredTile {
 public:
  static Index scratch_size(const GaussianBank& bank);
  /// `pass_scratch` is a GappedTile's.
  MeasuredTile(const Components& components, const DataView& rows, double* scratch,
               double* pass_scratch = nullptr);

  const double* tile() const { return tile_; }
  const std::optional<GappedTile>& gaps() const { return gaps_; }
  void for_each(FunctionRef<void(Index k, const Distances& distances)> use) const;

 private:
  const GaussianBank& bank_;
  Index rows_;
  double* tile_;
  double* exponents_;
  double* observed_;
  double* no_offsets_;
  double* bank_scratch_;
  std::optional<GappedTile> gaps_;
};

/// Makes Student's density of one of the components, whose covariance becomes its scale matrix.
class StudentTails {
 public:
  StudentTails(const Components& components, Index k, double freedom);

  double freedom() const { return freedom_; }
  void score(const Distances& distances, double* out) const;

 private:
  double freedom_;
  Vector offsets_;  ///< by the number of observed columns
};

}  // namespace patrec::mixture
