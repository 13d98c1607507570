#pragma once

#include <vector>

#include "patrec/context.hpp"

// The step in which a column was recorded is the greatest common divisor of its differences, but for
// rounding. It does not depend on units or on the origin, and those of parts merge.
namespace patrec {

/// Of dense rows. Only the columns that have a step in the first rows are read on.
std::vector<Grid> grids_of(const DataView& x);
std::vector<Grid> joined_grids(std::vector<Grid> first, const std::vector<Grid>& second);

State grids_state(const std::vector<Grid>& grids);
std::vector<Grid> grids_from_state(const State& state, Index cols);

}  // namespace patrec
