#pragma once

#include "decision/held_out/folds.hpp"

namespace patrec::held_out {

/// Sets among some different `rows` that agree to a fiftieth of the columns' spread, and lie
/// `isolation` times as far from every other: a row and its rounding, say. Each set ascends.
std::vector<std::vector<Index>> near_copies(const DataView& x, const std::vector<Index>& rows,
                                            double isolation);

}  // namespace patrec::held_out
