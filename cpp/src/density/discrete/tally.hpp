#pragma once

#include "patrec/data_view.hpp"
#include "patrec/discrete.hpp"
#include "patrec/state.hpp"

namespace patrec {

/// The sufficient statistics of every discrete family: weighted totals, a row of them for each class.
/// A density has one class.
struct Tally {
  Vector weights;  ///< of the rows of each class
  /// A cell for each column or, with `n_categories`, for each category of each column in turn.
  Matrix counts;
  std::vector<Index> n_categories;
  /// The weight of each column's gaps. Empty if there were none, and with categories.
  Matrix gaps;
  /// A column of codes that held a fraction. They were rounded down, as in scikit-learn, and so will be
  /// those of queries; a model that met none refuses them.
  std::optional<Index> fraction_column{};

  /// Zeros. Throws if they would be more than kMaxCountCells.
  static Tally of_columns(Index n_classes, Index cols);
  static Tally of_categories(Index n_classes, std::vector<Index> n_categories);

  Index n_classes() const { return length(weights); }
  Index cols() const { return n_categories.empty() ? counts.cols() : length(n_categories); }
  double observed_weight(Index class_number, Index col) const;

  /// Gives each column at least this many categories.
  void widen(const std::vector<Index>& least_categories);
  void merge(const Tally& other);
  Tally of_class(Index class_number) const;

  /// What a fit must say if there is a `fraction_column`.
  std::string fraction_warning() const;

  State state() const;
  static Tally from_state(const State& state);
  static State merge_states(const State& first, const State& second);
};

/// The first cell of each column's categories, and then the number of cells.
std::vector<Index> first_cells(const std::vector<Index>& n_categories);

}  // namespace patrec
