#pragma once

#include "patrec/data_view.hpp"

// Which rows are held out together. Nothing here depends on the order of the rows, on the units of their
// columns or on the names of their classes.
namespace patrec::held_out {

using Codes = Span<const std::int32_t>;

/// A smaller share of the rows than this changes no claim.
inline constexpr double kFewRows = 0.05;

/// The rows that must not vouch for one another: copies of a row, and the rows of a group. Equal rows are
/// copies unless their values are so common that chance would repeat them, as on a rating scale. So are rows
/// that all but agree, if the table has many such.
struct Units {
  /// `table_rows` is the size of the table of which `x` may be a sample. Codes may be empty.
  Units(const DataView& x, Codes classes, Codes groups, double table_rows);

  Index count = 0;
  std::vector<Index> of_row;      ///< numbered in the lexicographic order of their rows
  std::vector<Index> first_copy;  ///< of each row; the row itself if it is no copy
  std::vector<bool> is_repeated;  ///< whether another row equals it, by chance or as a copy
  std::vector<bool> recurs;       ///< whether it does by chance
  double share_by_chance = 0;
  double share_of_copies = 0;
  bool copies_differ = false;  ///< whether some are only near
};

struct Fold {
  std::vector<Index> training;
  std::vector<Index> held_out;
  Index units = 0;  ///< that are held out
};

/// Deals the units of each class out in turn; `classes` may be empty. A unit that holds all of a class is
/// never held out, and folds that would hold out nothing are left away.
std::vector<Fold> deal_folds(const Units& units, Codes classes, Index n_folds);

}  // namespace patrec::held_out
