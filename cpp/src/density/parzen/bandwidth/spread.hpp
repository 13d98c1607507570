#pragma once

#include "density/parzen/distinct_rows.hpp"

namespace patrec {

/// The spread of rows within their classes, unmoved by wild values. A gap in a column that is much wider than
/// all its narrower gaps together is a void, and each value is measured from the median of those that no void
/// parts it from. A wild value then counts for nothing, and nor does the distance between far clusters.
class Spread {
 public:
  /// From a sample of bounded size.
  explicit Spread(Span<const DistinctRows> classes);

  /// The deviation of a normal law with the column's quartiles; if those are equal, of quantiles further out.
  double central_deviation(Index col) const { return central_[col]; }
  /// The lesser of that and the standard deviation, unless it is 0.
  double scale(Index col) const;
  /// Of the rows that are within six central deviations in every column.
  Matrix covariance() const;

 private:
  /// Columns by rows.
  Matrix residuals_;
  /// In observations.
  Vector weights_;
  Vector central_;
};

/// For each column, the gap that parts most neighbouring values, or 0 if there is none. It is the step in
/// which the column was recorded, even if a few values, such as imputed ones, do not keep it.
Vector usual_steps(Span<const DistinctRows> classes);

}  // namespace patrec
