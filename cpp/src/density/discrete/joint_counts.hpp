#pragma once

#include "patrec/data_view.hpp"

namespace patrec {

/// The most cells that a table of counts may have.
inline constexpr Index kMaxCountCells = 100'000'000;

/// The total weight of each combination of category codes in some dense columns: a row-major table
/// whose axis i belongs to `columns[i]` and has `sizes[i]` codes. A row with a gap (NaN or a negative
/// number) in one of these columns is left out; a fraction or too large a code throws. Narrow integer
/// columns, each contiguous, are the fastest. Parallel, unless called from a parallel loop.
Array<double> joint_counts(const DataView& x, const std::vector<Index>& columns, const Shape& sizes);

}  // namespace patrec
