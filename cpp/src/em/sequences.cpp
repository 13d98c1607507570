#include "em/sequences.hpp"

#include <algorithm>

#include "runtime/fail.hpp"
#include "runtime/order.hpp"
#include "runtime/random.hpp"

namespace patrec::em {

Sequences::Sequences(const DataView& x, Span<const std::int32_t> groups) : rows(x), starts{0} {
  require(groups.empty() || groups.size() == x.rows(), "groups has ", groups.size(),
          " entries, but there are ", x.rows(), " rows");
  if (!std::is_sorted(groups.begin(), groups.end())) {
    order = stable_order(x.rows(), [&](Index a, Index b) { return groups[a] < groups[b]; });
    rows = x.select_rows(order);
  }
  for (Index row = 1; row < groups.size(); ++row) {
    if (groups[given_row(row)] != groups[given_row(row - 1)]) starts.push_back(row);
  }
  if (x.rows() > 0) starts.push_back(x.rows());
}

Sequences Sequences::excerpts(Index wanted_rows) const {
  constexpr Index kExcerptRows = 32;
  if (rows.rows() <= wanted_rows) return *this;
  const Index n_excerpts = wanted_rows / kExcerptRows;
  std::vector<Index> chosen;
  std::vector<std::int32_t> groups;
  std::int32_t group = 0;
  Random random(0);
  for (Index excerpt = 0; excerpt < n_excerpts; ++excerpt) {
    // Even strides would meet the same part of every sequence, if those are equally long.
    const Index stride = rows.rows() / n_excerpts;
    const Index first = rows.rows() * excerpt / n_excerpts + random.below(stride - kExcerptRows + 1);
    for (Index row = first; row < first + kExcerptRows; ++row) {
      group += row == first || std::binary_search(starts.begin(), starts.end(), row) ? 1 : 0;
      chosen.push_back(row);
      groups.push_back(group);
    }
  }
  return {rows.select_rows(std::move(chosen)), groups};
}

}  // namespace patrec::em
