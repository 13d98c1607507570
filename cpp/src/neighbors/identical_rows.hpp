#pragma once

#include "neighbors/stored_rows.hpp"

namespace patrec {

/// Row numbers with identical rows side by side, and where each run of them starts.
struct IdenticalRows {
  std::vector<Index> rows;
  std::vector<Index> starts;
};

IdenticalRows group_identical_rows(Index rows, Index cols, RowSource source);

}  // namespace patrec
