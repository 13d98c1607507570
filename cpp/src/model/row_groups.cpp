#include "model/row_groups.hpp"

#include <algorithm>

#include "runtime/fail.hpp"

namespace patrec {

std::vector<std::int32_t> groups_with_weight(const DataView& x, Span<const std::int32_t> groups) {
  require(groups.empty() || groups.size() == x.rows(), "groups has ", groups.size(),
          " entries, but there are ", x.rows(), " rows");
  std::vector<std::int32_t> kept;
  for (Index row = 0; row < groups.size(); ++row) {
    if (x.weight(row) > 0) kept.push_back(groups[row]);
  }
  std::vector<std::int32_t> numbers = kept;
  std::sort(numbers.begin(), numbers.end());
  numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
  for (std::int32_t& group : kept)
    group =
        static_cast<std::int32_t>(std::lower_bound(numbers.begin(), numbers.end(), group) - numbers.begin());
  return kept;
}

std::vector<std::int32_t> groups_at(Span<const std::int32_t> groups, const std::vector<Index>& rows) {
  std::vector<std::int32_t> own(groups.empty() ? 0 : rows.size());
  for (Index i = 0; i < length(own); ++i) own[i] = groups[rows[i]];
  return own;
}

}  // namespace patrec
