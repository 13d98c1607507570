#include "compose/mixture/labelled_rows.hpp"

#include <set>
#include <utility>

#include "density/gaussian/incomplete.hpp"
#include "runtime/fail.hpp"

namespace patrec::mixture {

LabelledRows::LabelledRows(const DataView& x, Span<const std::int32_t> labels, const FitContext& context)
    : RowsInMemory(x.without_weightless_rows(), context) {
  require(labels.size() == x.rows(), "initial_labels has ", labels.size(), " entries, but X has ", x.rows(),
          " rows");
  std::vector<Index> rows;
  for (Index row = 0; row < x.rows(); ++row) {
    if (labels[row] < 0 || x.weight(row) == 0) continue;
    rows.push_back(row);
    labels_.push_back(labels[row]);
  }
  labelled_ = x.select_rows(std::move(rows));
  const std::set<std::int32_t> used(labels_.begin(), labels_.end());
  count_ = length(used);
  require(count_ > 0 && *used.rbegin() == count_ - 1,
          "initial_labels must give every component a row of positive weight, and number them from 0");
}

std::optional<Moments> LabelledRows::initial_moments(Scatter form) const {
  const Moments moments = group_moments(labelled_, labels_, count_, form, Missing::allow);
  return moments.has_gaps() ? pilot_moments({labelled_, labels_, moments, context()}, form) : moments;
}

}  // namespace patrec::mixture
