#pragma once

#include "neighbors/panels.hpp"
#include "patrec/neighbors.hpp"

namespace patrec {

/// The linear map under which a Mahalanobis, standardised or weighted metric is a plain Minkowski one.
/// Rows are centred first, so that an offset in the data costs no accuracy.
class ColumnMap {
 public:
  static bool is_needed(const SearchOptions& options) {
    return options.metric == Metric::mahalanobis || !options.variances.empty() ||
           !options.column_weights.empty();
  }

  ColumnMap(const SearchOptions& options, const DataView& training_rows);
  ColumnMap(const SearchOptions& options, Index n_features, const State& state);
  void write_to(State& state) const;

  const double* centre() const { return centre_.data(); }
  /// Maps centred row-major rows in place.
  void apply(double* rows, Index count) const;
  /// -infinity if the map is singular.
  double log_determinant() const;
  /// The length of the image of a step of 1 along a column.
  double column_scale(Index col) const;

 private:
  void set_whitening(Matrix whitening);

  Vector centre_;
  /// One of these two is the map.
  Vector factors_;
  std::shared_ptr<const Matrix> whitening_;
  std::shared_ptr<const Panels<double>> whitening_panels_;
};

/// For each column, the median of a few evenly spaced rows: a centre that outliers do not move.
template <class Cell>
Vector sampled_medians(Index rows, Index cols, const Cell& cell) {
  Vector sample(std::min<Index>(rows, 63));
  const auto middle = sample.begin() + length(sample) / 2;
  Vector medians(cols);
  for (Index j = 0; j < cols; ++j) {
    for (Index s = 0; s < length(sample); ++s) sample[s] = cell(s * rows / length(sample), j);
    std::nth_element(sample.begin(), middle, sample.end());
    medians[j] = *middle;
  }
  return medians;
}

}  // namespace patrec
