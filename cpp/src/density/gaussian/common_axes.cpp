#include "density/gaussian/common_axes.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "linalg/linalg.hpp"
#include "runtime/constants.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

void turn_pairs(double* first, double* second, Index count, double cosine, double sine) {
  for (Index at = 0; at < count; ++at) {
    const double own = first[at];
    first[at] = cosine * own + sine * second[at];
    second[at] = cosine * second[at] - sine * own;
  }
}

}  // namespace

CommonAxes::CommonAxes(Matrix axes, const std::vector<Matrix>& covariances)
    : axes_(std::move(axes)), count_(length(covariances)), seen_(axes_.rows(), axes_.rows() * count_) {
  for (Index k = 0; k < count_; ++k) {
    const Matrix own =
        linalg::multiply(linalg::multiply(axes_, covariances[k]), axes_, linalg::Transpose::second);
    for (Index at = 0; at < own.size(); ++at) seen_[at * count_ + k] = own[at];
  }
}

std::vector<Matrix> CommonAxes::variances() const {
  std::vector<Matrix> result(count_, Matrix(1, axes_.rows()));
  for (Index k = 0; k < count_; ++k) {
    for (Index j = 0; j < axes_.rows(); ++j) result[k][j] = seen_(j, j * count_ + k);
    const double rounding = kEpsilon * *std::max_element(result[k].begin(), result[k].end());
    for (double& variance : result[k]) variance = std::max(variance, rounding);
  }
  return result;
}

double CommonAxes::turn_towards(const std::vector<Matrix>& variances, const Vector& weights) {
  const Index dims = axes_.rows();
  Matrix precisions(dims, count_);
  for (Index at = 0; at < precisions.size(); ++at)
    precisions[at] = weights[at % count_] / variances[at % count_][at / count_];
  double gain = 0;
  for (Index i = 0; i < dims; ++i) {
    check_interrupt();
    for (Index j = 0; j < i; ++j) {
      // A turn by t costs a cos 2t + b sin 2t, plus a constant.
      double a = 0;
      double b = 0;
      for (Index k = 0; k < count_; ++k) {
        const double contrast = precisions(i, k) - precisions(j, k);
        a += contrast * (seen_(i, i * count_ + k) - seen_(j, j * count_ + k)) / 2;
        b += contrast * seen_(i, j * count_ + k);
      }
      const double size = std::sqrt(a * a + b * b);
      if (!(size + a > 0 && std::isfinite(size))) continue;
      gain += size + a;
      const double greater = std::sqrt((size + std::abs(a)) / (2 * size));
      const double lesser = -b / (2 * size * greater);
      turn(i, j, a < 0 ? greater : lesser, a < 0 ? lesser : greater);
    }
  }
  return gain / std::accumulate(weights.begin(), weights.end(), 0.0);
}

void CommonAxes::turn(Index i, Index j, double cosine, double sine) {
  turn_pairs(&axes_(i, 0), &axes_(j, 0), axes_.cols(), cosine, sine);
  turn_pairs(&seen_(i, 0), &seen_(j, 0), seen_.cols(), cosine, sine);
  for (Index row = 0; row < seen_.rows(); ++row)
    turn_pairs(&seen_(row, i * count_), &seen_(row, j * count_), count_, cosine, sine);
}

}  // namespace patrec
