#pragma once

#include "patrec/data_view.hpp"

namespace patrec::em {

/// Rows in which each sequence lies together, in its own order.
struct Sequences {
  /// Rows of one group are a sequence, and sequences ascend by group. Without groups all rows are one.
  Sequences(const DataView& x, Span<const std::int32_t> groups);

  Index count() const { return length(starts) - 1; }
  /// Where a row stands in the table that was given.
  Index given_row(Index row) const { return order.empty() ? row : order[row]; }
  /// Stretches from all over the rows, each a sequence, of about so many rows in all.
  Sequences excerpts(Index wanted_rows) const;

  DataView rows;
  std::vector<Index> starts;  ///< of each sequence, and then the number of rows
  std::vector<Index> order;   ///< empty if no row moved
};

}  // namespace patrec::em
