#pragma once

#include <vector>

#include "patrec/array.hpp"

namespace patrec {

/// Several covariances, seen in one frame that can be turned to suit them all (Flury and Gautschi, 1986).
class CommonAxes {
 public:
  /// The axes are the rows of an orthogonal matrix.
  CommonAxes(Matrix axes, const std::vector<Matrix>& covariances);

  const Matrix& axes() const { return axes_; }
  /// For each covariance, one row of its variances along the axes.
  std::vector<Matrix> variances() const;
  /// Turns each pair of axes to where the groups' rows are likeliest under Gaussians with these variances.
  /// Returns twice the gain, in nats a row.
  double turn_towards(const std::vector<Matrix>& variances, const Vector& weights);

 private:
  void turn(Index i, Index j, double cosine, double sine);

  Matrix axes_;
  Index count_;
  /// Entry (i, j) of covariance k is at (i, j * count_ + k), so that a turn runs over them all at once.
  Matrix seen_;
};

}  // namespace patrec
