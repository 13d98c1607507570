#include "density/gaussian/left_out.hpp"

#include <algorithm>
#include <cmath>

#include "density/gaussian/regularise.hpp"
#include "model/pack.hpp"
#include "runtime/constants.hpp"

namespace patrec {

LeftOutRow::LeftOutRow(Weights weights, double scatter_share, Index observed_columns, double distance)
    : distance_(distance), columns_(static_cast<double>(observed_columns)) {
  // An estimate of the weight of a row's copies may exceed what there is.
  const double row = std::min(weights.row, 0.99 * weights.own_mean);
  stretch_ = weights.own_mean / (weights.own_mean - row);
  growth_ = weights.covariance / (weights.covariance - row);
  pull_ = scatter_share * row * stretch_ / weights.covariance;
  // A direction that only this row spans would get a floor.
  kept_volume_ = std::max(1 - pull_ * distance, kVarianceFloor);
}

double LeftOutRow::log_density(double at_mean, double distance, double product) const {
  if (!std::isfinite(distance)) return -kInfinity;
  const double moved = (distance + pull_ * product * product / kept_volume_) / growth_;
  return at_mean - (columns_ * std::log(growth_) + std::log(kept_volume_) + moved) / 2;
}

double LeftOutRow::own_log_density(double at_mean) const {
  return log_density(at_mean, stretch_ * stretch_ * distance_, stretch_ * distance_);
}

double LeftOutRow::other_log_density(double at_mean, double from_row, double from_own_mean) const {
  return log_density(at_mean, from_row, (from_row + distance_ - from_own_mean) / 2);
}

MeansLikeRows::MeansLikeRows(const DataView& x, const Matrix& means, Span<const std::int32_t> classes,
                             const std::vector<Index>& ignored)
    : rows(copy_rows(x, Missing::allow)), observed(x.rows()) {
  for (Index r = 0; r < x.rows(); ++r) {
    for (Index j = 0; j < x.cols(); ++j) {
      if (std::isnan(rows(r, j))) continue;
      rows(r, j) = means(classes.empty() ? 0 : classes[r], j);
      ++observed[r];
    }
    for (const Index j : ignored) observed[r] -= std::isnan(rows(r, j)) ? 0 : 1;
  }
}

}  // namespace patrec
