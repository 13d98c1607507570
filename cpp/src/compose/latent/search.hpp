#pragma once

#include "em/ascent.hpp"
#include "patrec/latent.hpp"

// Where EM begins, for densities of any kind.
namespace patrec::latent {

/// How many rows the short runs see.
inline Index sample_rows(Index count) { return std::max<Index>(4096, 64 * count); }

/// The number of different rows, counted up to `most`.
Index distinct_rows(const DataView& x, Index most);
/// Throws unless there are `count` different rows. `option` is the name of that number.
void require_distinct_rows(const DataView& x, Index count, const char* option);

/// The family after an M step in which each row belongs to one member.
std::shared_ptr<const em::Family> from_partition(const LatentOptions& options, const DataView& x,
                                                 const FitContext& context, Index count,
                                                 const std::vector<Index>& owners);

/// Tries short runs on a sample, and runs EM on all the rows from the best. The short runs take each of
/// `first_chances` in turn.
em::Ascent search(const LatentOptions& options, const em::Assignment& all, const em::Assignment& sample,
                  const FitContext& context, const std::vector<Matrix>& first_chances);

}  // namespace patrec::latent
