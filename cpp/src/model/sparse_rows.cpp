#include "model/sparse_rows.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/pack.hpp"
#include "runtime/fail.hpp"
#include "runtime/huge_pages.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

void append_dense(const DataView& x, Missing missing, SparseRows& out) {
  Vector row(x.cols());
  for (Index i = 0; i < x.rows(); ++i) {
    if (i % 1024 == 1023) check_interrupt();
    pack_rows(x.slice(i, 1), nullptr, row.data(), x.cols(), missing);
    for (Index j = 0; j < x.cols(); ++j) {
      if (row[j] == 0) continue;
      out.indices.push_back(j);
      out.values.push_back(row[j]);
    }
    out.offsets.push_back(length(out.values));
  }
}

/// Sorts the entries from `first` on by column, and adds up those of one column.
void tidy_last_row(SparseRows& out, Index first) {
  const auto begin = out.indices.begin() + first;
  if (std::adjacent_find(begin, out.indices.end(), std::greater_equal<>()) == out.indices.end()) return;
  std::vector<std::pair<Index, double>> entries;
  for (Index k = first; k < length(out.values); ++k) entries.emplace_back(out.indices[k], out.values[k]);
  std::sort(entries.begin(), entries.end());
  out.indices.resize(first);
  out.values.resize(first);
  for (const auto& [column, value] : entries) {
    if (length(out.indices) > first && out.indices.back() == column) {
      out.values.back() += value;
    } else {
      out.indices.push_back(column);
      out.values.push_back(value);
    }
  }
}

Index index_at(const SparseLayout& layout, const void* array, Index position) {
  return layout.index_dtype == DType::i32 ? static_cast<const std::int32_t*>(array)[position]
                                          : static_cast<const std::int64_t*>(array)[position];
}

void append_row(const SparseLayout& layout, Index row, Missing missing, SparseRows& out) {
  if (out.rows() % 1024 == 1023) check_interrupt();
  const Index first = length(out.values);
  const Index end = index_at(layout, layout.offsets, row + 1);
  visit_dtype(layout.value_dtype, [&](auto element) {
    const auto* const values = static_cast<const decltype(element)*>(layout.values);
    for (Index k = index_at(layout, layout.offsets, row); k < end; ++k) {
      const auto value = static_cast<double>(values[k]);
      const Index column = index_at(layout, layout.indices, k);
      if (!std::isfinite(value) && (std::isinf(value) || missing == Missing::reject)) {
        fail("X contains ", std::isnan(value) ? "NaN" : "infinity", " at row ", row, ", column ", column,
             "; drop the row or fill in the value");
      }
      out.indices.push_back(column);
      out.values.push_back(value);
    }
  });
  tidy_last_row(out, first);
  out.offsets.push_back(length(out.values));
}

}  // namespace

SparseRows SparseRows::of(const DataView& x, Missing missing) {
  SparseRows out{x.cols(), {0}, {}, {}};
  if (x.is_sparse()) {
    const DataView by_rows = x.with_compressed_rows();
    const SparseLayout& layout = by_rows.sparse_layout();
    Index stored = 0;
    for (Index i = 0; i < x.rows(); ++i) {
      stored += index_at(layout, layout.offsets, x.source_row(i) + 1) -
                index_at(layout, layout.offsets, x.source_row(i));
    }
    out.indices.reserve(stored);
    out.values.reserve(stored);
    claim_pages(out.indices.data(), stored * Index{sizeof(Index)});
    claim_pages(out.values.data(), stored * Index{sizeof(double)});
    for (Index i = 0; i < x.rows(); ++i) append_row(layout, x.source_row(i), missing, out);
  } else {
    append_dense(x, missing, out);
  }
  return out;
}

SparseRows SparseRows::transposed() const {
  SparseRows out{rows(), std::vector<Index>(cols + 1), std::vector<Index>(indices.size()),
                 Vector(values.size())};
  for (const Index column : indices) ++out.offsets[column + 1];
  std::partial_sum(out.offsets.begin(), out.offsets.end(), out.offsets.begin());
  std::vector<Index> next = out.offsets;
  for (Index i = 0; i < rows(); ++i) {
    if (i % 1024 == 1023) check_interrupt();
    for (Index k = offsets[i]; k < offsets[i + 1]; ++k) {
      const Index place = next[indices[k]]++;
      out.indices[place] = i;
      out.values[place] = values[k];
    }
  }
  return out;
}

DataView SparseRows::view() const { return compressed_view(offsets, indices, values, cols); }

DataView compressed_view(const std::vector<Index>& offsets, const std::vector<Index>& indices,
                         const Vector& values, Index cols) {
  const SparseLayout layout{
      values.data(), indices.data(), offsets.data(), DType::f64, DType::i64, length(values), true};
  return DataView::sparse(layout, length(offsets) - 1, cols);
}

FitContext sparse_moments(const DataView& x) {
  const SparseRows columns = SparseRows::of(x).transposed();
  FitContext moments;
  moments.total_weight = x.total_weight();
  for (Index j = 0; j < x.cols(); ++j) {
    const Index begin = columns.offsets[j];
    const Index end = columns.offsets[j + 1];
    // Measured from a value of the column, so that a constant one has a variance of exactly 0.
    const double origin = end - begin == x.rows() ? columns.values[begin] : 0;
    double sum = 0;
    double squares = 0;
    double lowest = origin;
    double highest = origin;
    for (Index k = begin; k < end; ++k) {
      const double share = x.weight(columns.indices[k]) / moments.total_weight;
      const double distance = columns.values[k] - origin;
      lowest = std::min(lowest, columns.values[k]);
      highest = std::max(highest, columns.values[k]);
      sum += share * distance;
      squares += share * distance * distance;
    }
    moments.observed_weight.push_back(moments.total_weight);
    moments.minimum.push_back(lowest);
    moments.maximum.push_back(highest);
    moments.mean.push_back(origin + sum);
    moments.variance.push_back(std::max(squares - sum * sum, 0.0));
  }
  return moments;
}

}  // namespace patrec
