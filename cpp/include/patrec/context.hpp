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

/// Counts the rows of a class, and the different ones until they are ample.
struct RowCensus {
  Index ample = 0;
  Index rows = 0;
  std::vector<std::size_t> hashes = {};  ///< ascending

  void add(std::size_t hash);
  double different_rows() const;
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
  // The rest is empty unless the classes have full covariances that only their rows hold.
  /// The different rows of each class, unless their weight is negligible. Copies count for a little.
  Vector class_rows = {};
  /// What those were counted from. It could confirm a guessed row, so it is never stored.
  std::vector<RowCensus> censuses = {};
  /// The weights, means and variances of each class alone.
  std::vector<FitContext> classes = {};
  /// Empty unless a class is scarce. Then small classes borrow rows that have these variances.
  Vector lent_variance = {};

  /// One parallel pass. Throws at infinity, and at NaN unless it is allowed.
  static FitContext describe(const DataView& x, Missing missing);
  void measure_classes(const DataView& x, Span<const std::int32_t> classes, Index n_classes);
  /// Fills `class_rows` for so many covariances a class, and `classes` if the columns are measured.
  void count_classes(const DataView& x, Span<const std::int32_t> codes, Index n_classes, Index covariances);
  /// Drops what would show single rows.
  void keep_only_moments();
  /// Fills `lent_variance` from `classes`, if one has too few rows for so many covariances, each of at most
  /// `widest` columns unless that is 0.
  void lend_if_scarce(Index covariances, Index widest);
  /// Class c becomes what class `sources[c]` was, or an empty one at -1, and `share` of the weight is left.
  /// Ranges follow if those of the classes are known; means and variances stay.
  void renumber_classes(Span<const std::int32_t> sources, double share);
  FitContext for_class(Index class_number) const;
  /// Becomes the context of both sets of rows.
  void merge(const FitContext& other);

  bool is_measured() const { return !mean.empty(); }
  double range(Index col) const { return maximum[col] - minimum[col]; }
  /// The step in which a column was recorded, or 0.
  double step(Index col) const { return grids.empty() ? 0 : grids[col].step; }
  /// A column with one value, or none, says nothing about the class.
  bool is_constant(Index col) const { return !(maximum[col] > minimum[col]); }
  FitContext select_columns(const std::vector<Index>& columns) const;

  State state() const;
  static FitContext from_state(const State& state, Index cols);

 private:
  void merge_class_rows(const FitContext& other);
};

inline constexpr const char* kBorrowingNote =
    "a class has too few rows for a full covariance, so the small classes borrowed uncorrelated rows with "
    "the variances within all the classes";

}  // namespace patrec
