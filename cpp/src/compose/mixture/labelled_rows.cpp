#include "compose/mixture/labelled_rows.hpp"

#include <set>
#include <utility>

#include "density/gaussian/incomplete.hpp"
#include "runtime/fail.hpp"

namespace patrec::mixture {

Moments labelled_moments(const DataView& x, Span<const std::int32_t> labels, Index count, Scatter form,
                         const FitContext& context) {
  std::vector<Index> kept;
  std::vector<std::int32_t> groups;
  for (Index row = 0; row < x.rows(); ++row) {
    if (labels[row] < 0 || labels[row] >= count || x.weight(row) == 0) continue;
    kept.push_back(row);
    groups.push_back(labels[row]);
  }
  const DataView rows = x.select_rows(std::move(kept));
  const Moments moments = group_moments(rows, groups, count, form, Missing::allow);
  return moments.has_gaps() ? pilot_moments({rows, groups, moments, context}, form) : moments;
}

LabelledRows::LabelledRows(const DataView& x, Span<const std::int32_t> labels, const FitContext& context)
    : RowsInMemory(x.without_weightless_rows(), context), given_(x), labels_(labels.begin(), labels.end()) {
  require(labels.size() == x.rows(), "initial_labels has ", labels.size(), " entries, but X has ", x.rows(),
          " rows");
  std::set<std::int32_t> used;
  for (Index row = 0; row < x.rows(); ++row) {
    if (labels[row] >= 0 && x.weight(row) > 0) used.insert(labels[row]);
  }
  count_ = length(used);
  require(count_ > 0 && *used.rbegin() == count_ - 1,
          "initial_labels must give every component a row of positive weight, and number them from 0");
}

std::optional<Moments> LabelledRows::initial_moments(Scatter form) const {
  return labelled_moments(given_, labels_, count_, form, context());
}

}  // namespace patrec::mixture
