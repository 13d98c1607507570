#pragma once

#include <cstdint>
#include <vector>

#include "patrec/data_view.hpp"

namespace patrec {

/// The groups of the rows that have weight, numbered from 0 without holes. There may be none.
std::vector<std::int32_t> groups_with_weight(const DataView& x, Span<const std::int32_t> groups);

/// The groups of some rows, if there are any.
std::vector<std::int32_t> groups_at(Span<const std::int32_t> groups, const std::vector<Index>& rows);

}  // namespace patrec
