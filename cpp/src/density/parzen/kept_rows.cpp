#include "density/parzen/kept_rows.hpp"

#include <utility>

#include "runtime/huge_pages.hpp"

namespace patrec {

KeptRows::KeptRows(DistinctRows rows) {
  const DistinctRows& kept = distinct_.get([&] { return std::move(rows); });
  view_ = kept.rows;
  values_ = kept.rows.data();
  weights_ = kept.weights.data();
  total_weight_ = kept.total_weight();
}

KeptRows::KeptRows(const DataView& column)
    : unsorted_(column.rows()),
      view_(unsorted_.data(), column.rows(), 1),
      values_(unsorted_.data()),
      total_weight_(static_cast<double>(column.rows())) {
  prefer_huge_pages(unsorted_.data(), column.rows() * Index{sizeof(double)});
  copy_column(column, unsorted_.data());
}

const DistinctRows& KeptRows::distinct() const {
  return distinct_.get([&] { return DistinctRows::of(view_); });
}

}  // namespace patrec
