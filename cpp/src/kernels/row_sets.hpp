#pragma once

#include <cstdint>

#include "kernels/dispatch.hpp"

// Sets of rows, with a bit for each row.
namespace patrec::kernels {

/// A set has a multiple of this many words.
inline constexpr Index kSetWords = 8;

struct RowSetKernels {
  /// Writes the rows that both sets hold, and returns their number.
  Index (*intersect)(const std::uint64_t* first, const std::uint64_t* second, Index words,
                     std::uint64_t* both);
  /// Adds to each count the rows that one of the `others`, which follow one another, shares with `set`.
  void (*add_shared)(const std::uint64_t* set, const std::uint64_t* others, Index n_others, Index words,
                     Index* counts);
  /// The time that a word takes, in that of adding a row to a count in memory.
  double word_cost;
};

PATREC_KERNEL_TABLE(RowSetKernels, row_sets)

}  // namespace patrec::kernels
