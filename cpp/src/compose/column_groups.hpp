#pragma once

#include "patrec/data_view.hpp"
#include "patrec/model.hpp"

namespace patrec {

/// Calls `score(view)` with some columns of `rows`. A single row is gathered into `room`, which holds a
/// double for each of those columns, so that it allocates nothing.
template <class Score>
void score_columns(const DataView& rows, const std::vector<Index>& columns, double* room,
                   const Score& score) {
  if (rows.rows() != 1) return score(rows.select_columns(columns));
  for (Index j = 0; j < length(columns); ++j) room[j] = rows.at(0, columns[j]);
  try {
    score(DataView(room, 1, length(columns)));
  } catch (const InvalidArgument&) {
    score(rows.select_columns(columns));  // This view names the bad cell as the caller knows it.
    throw;
  }
}

/// Adds what a part says of its columns' categories to what is known of the whole's.
inline void add_category_counts(const Model& part, const std::vector<Index>& columns, Index cols,
                                std::vector<Index>& counts) {
  const std::vector<Index> own = part.category_counts();
  if (!own.empty()) counts.resize(cols);
  for (Index j = 0; j < length(own); ++j) counts[columns[j]] = std::max(counts[columns[j]], own[j]);
}

}  // namespace patrec
