#pragma once

#include "patrec/data_view.hpp"
#include "patrec/state.hpp"

namespace patrec {

enum class Missing : std::uint8_t { reject, allow };

/// Evenly spaced values, from `low` to `high`, that hold all those of a column. The step is 0 while there is
/// one value, and if the column is continuous; then the ends are infinite.
struct Grid {
  double low;
  double high;
  double anchor;  ///< a value near zero, where rounding is least
  double step;
};

/// What only all the rows together can tell about each column. A classifier works it out once and
/// hands it to the fit of each class. The vectors are empty when nothing was measured (sparse data,
/// or a model whose traits ask for no context); they are NaN where a column has no observed value.
struct PATREC_API FitContext {
  double total_weight = 0;
  bool has_missing = false;
  Vector observed_weight;
  Vector minimum;
  Vector maximum;
  Vector mean;
  Vector variance;  ///< weighted, divided by the observed weight
  /// The least and the greatest value of each class, as columns x classes; empty unless the traits ask.
  Matrix class_minimum = {};
  Matrix class_maximum = {};
  /// The widest of those ranges in each column, which is all that a class's own density is told.
  Vector class_range = {};
  /// Empty if every column is continuous. The traits may ask for these alone.
  std::vector<Grid> grids = {};
  double rows = 0;  ///< their number, whatever their weights
  /// The variances within the classes, and the rows beyond one a class that show them; empty unless a class
  /// may be scarce. Merged batches count as if their classes were different ones.
  Vector within_variance = {};
  double within_rows = 0;
  /// Empty unless a class is scarce. Then small classes borrow rows that have these variances.
  Vector lent_variance = {};

  /// One parallel pass. Throws at infinity, and at NaN unless it is allowed.
  static FitContext describe(const DataView& x, Missing missing);
  void measure_classes(const DataView& x, Span<const std::int32_t> classes, Index n_classes);
  /// Adds a class of this weight, whose variances are NaN where it observes nothing, to `within_variance`.
  void pool_class(double weight, const Vector& variances);
  /// Whether some class has too few rows for so many full covariances.
  bool has_scarce_class(const Vector& class_weights, Index covariances) const;
  void lend_variances();
  /// Class c becomes what class `sources[c]` was, or an empty one at -1, and `share` of the weight is left.
  /// Ranges follow if those of the classes are known; means and variances stay.
  void renumber_classes(Span<const std::int32_t> sources, double share);
  FitContext for_one_class() const;
  /// Becomes the context of both sets of rows.
  void merge(const FitContext& other);

  bool is_measured() const { return !mean.empty(); }
  /// Small weights are shares, and say nothing of how many rows there are.
  double rows_per_weight() const { return rows > total_weight ? rows / total_weight : 1; }
  double range(Index col) const { return maximum[col] - minimum[col]; }
  /// The step in which a column was recorded, or 0.
  double step(Index col) const { return grids.empty() ? 0 : grids[col].step; }
  /// A column with one value, or none, says nothing about the class.
  bool is_constant(Index col) const { return !(maximum[col] > minimum[col]); }
  FitContext select_columns(const std::vector<Index>& columns) const;

  State state() const;
  static FitContext from_state(const State& state, Index cols);
};

inline constexpr const char* kBorrowingNote =
    "a class has too few rows for a full covariance, so the small classes borrowed uncorrelated rows with "
    "the variances within all the classes";

}  // namespace patrec
