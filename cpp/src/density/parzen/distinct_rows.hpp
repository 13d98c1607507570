#pragma once

#include "patrec/data_view.hpp"

namespace patrec {

/// Rows in lexicographic order, each once, with the total weight of its copies. Whatever is worked
/// out from them cannot tell repeated rows from weights, nor one order of the rows from another.
struct DistinctRows {
  Matrix rows;
  Vector weights;
  std::vector<std::int32_t> groups = {};  ///< of one of its copies, if rows have groups

  static DistinctRows of(const DataView& x, Span<const std::int32_t> groups = {});

  Index size() const { return rows.rows(); }
  double total_weight() const;
  /// How many observations the weights stand for: their total, unless they are too small for counts.
  double effective_size() const;
  /// The weighted variance of each column; exactly 0 for a constant one.
  Vector variances() const;
  /// About the median of each column's entries, without weights.
  Vector medians() const;
  /// The number of the row equal to `row`, or -1.
  Index find(const double* row) const;
};

/// Writes the values of a table of one column. Throws at NaN and infinity.
void copy_column(const DataView& column, double* out);

}  // namespace patrec
