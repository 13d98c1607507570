#pragma once

#include "decision/held_out/trials.hpp"

namespace patrec::held_out {

/// How much each column of dense rows counts for when it is a gap: mostly what it alone tells of the class.
/// The shares add up to 1. `category_counts` is empty, or 0 for a column of numbers.
Vector column_shares(const Trials& trials, const std::vector<Index>& category_counts);

}  // namespace patrec::held_out
