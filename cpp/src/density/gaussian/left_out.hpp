#pragma once

#include "patrec/model.hpp"

// Taking a row out of a full covariance changes it by rank one, so its scores without the row follow from
// those with it (Sherman and Morrison). So do those of a row with gaps, under the marginal law.
namespace patrec {

class LeftOutRow {
 public:
  struct Weights {
    double row;
    double own_mean;    ///< of the rows behind the mean that this one belongs to
    double covariance;  ///< of those behind the covariance
  };

  /// `scatter_share` of the covariance is the rows' own. `distance` is the row's squared one from its own
  /// mean.
  LeftOutRow(Weights weights, double scatter_share, Index observed_columns, double distance);

  /// `at_mean` is the log density at the mean, under the row's gaps.
  double own_log_density(double at_mean) const;
  /// Under another mean with the same covariance, given its squared distances from the row and from the own
  /// mean.
  double other_log_density(double at_mean, double from_row, double from_own_mean) const;

 private:
  double log_density(double at_mean, double distance, double product) const;

  double distance_;
  double stretch_;  ///< of the row's offset, as its mean moves away
  double growth_;   ///< of the covariance, whose weight is less
  double pull_;     ///< the factor on the row's outer product that is taken from it
  double kept_volume_;
  double columns_;
};

/// The formula takes whatever else than the rows makes up a covariance to be a negligible part, or to rest on
/// many.
inline LeaveOut formula_for(bool is_shrunk, double rows_per_covariance, Index dims) {
  if (is_shrunk) return LeaveOut::approximately;
  // Otherwise it is a repair, which decides every score.
  return rows_per_covariance > static_cast<double>(dims + 3) ? LeaveOut::exactly : LeaveOut::never;
}

/// For each row, one of the means with that row's gaps; and how many columns other than `ignored` it
/// observes.
struct MeansLikeRows {
  MeansLikeRows(const DataView& x, const Matrix& means, Span<const std::int32_t> classes,
                const std::vector<Index>& ignored);

  Matrix rows;
  std::vector<Index> observed;
};

}  // namespace patrec
