#pragma once

#include <algorithm>

#include "model/pack.hpp"

namespace patrec {

/// `pack_tile` for the kernels that score, which read only the first cache line of each column for one row.
/// Clearing the rest would take longer than scoring it.
inline bool pack_tile_to_score(const DataView& rows, const double* centre, double* tile, Missing missing) {
  constexpr Index kLine = 8;
  const Index cols = rows.cols();
  double* const row = tile + cols * (kTileRows - 1);
  if (rows.rows() != 1 || pack_rows(rows, centre, row, cols, missing))
    return pack_tile(rows, centre, tile, missing);
  for (Index j = 0; j < cols; ++j) {
    std::fill_n(tile + j * kTileRows, kLine, 0.0);
    tile[j * kTileRows] = row[j];
  }
  return false;
}

}  // namespace patrec
