#include "model/sparse_rows.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <functional>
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

/// Sorts each row's entries by column, and adds up those of one column.
SparseRows tidied(const SparseRows& rows) {
  SparseRows out{rows.cols, {0}, {}, {}};
  std::vector<std::pair<Index, double>> entries;
  for (Index i = 0; i < rows.rows(); ++i) {
    if (i % 1024 == 1023) check_interrupt();
    entries.clear();
    for (Index k = rows.offsets[i]; k < rows.offsets[i + 1]; ++k)
      entries.emplace_back(rows.indices[k], rows.values[k]);
    std::sort(entries.begin(), entries.end());
    for (const auto& [column, value] : entries) {
      if (length(out.indices) > out.offsets.back() && out.indices.back() == column) {
        out.values.back() += value;
      } else {
        out.indices.push_back(column);
        out.values.push_back(value);
      }
    }
    out.offsets.push_back(length(out.values));
  }
  return out;
}

Index index_at(const SparseLayout& layout, const void* array, Index position) {
  return layout.index_dtype == DType::i32 ? static_cast<const std::int32_t*>(array)[position]
                                          : static_cast<const std::int64_t*>(array)[position];
}

/// Returns whether the row's columns ascend.
bool copy_stored_row(const SparseLayout& layout, Index row, Missing missing, Index* indices, double* values) {
  const Index first = index_at(layout, layout.offsets, row);
  const Index count = index_at(layout, layout.offsets, row + 1) - first;
  if (layout.index_dtype == DType::i32) {
    std::copy_n(static_cast<const std::int32_t*>(layout.indices) + first, count, indices);
  } else {
    std::copy_n(static_cast<const std::int64_t*>(layout.indices) + first, count, indices);
  }
  visit_dtype(layout.value_dtype, [&](auto element) {
    const auto* const given = static_cast<const decltype(element)*>(layout.values) + first;
    std::transform(given, given + count, values, [](auto value) { return static_cast<double>(value); });
  });
  for (Index k = 0; k < count; ++k) {
    if (!std::isfinite(values[k]) && (std::isinf(values[k]) || missing == Missing::reject)) {
      fail("X contains ", std::isnan(values[k]) ? "NaN" : "infinity", " at row ", row, ", column ",
           indices[k], "; drop the row or fill in the value");
    }
  }
  return std::adjacent_find(indices, indices + count, std::greater_equal<>()) == indices + count;
}

}  // namespace

SparseRows SparseRows::of(const DataView& x, Missing missing) {
  SparseRows out{x.cols(), {0}, {}, {}};
  if (!x.is_sparse()) {
    append_dense(x, missing, out);
    return out;
  }
  const DataView by_rows = x.with_compressed_rows();
  const SparseLayout& layout = by_rows.sparse_layout();
  for (Index i = 0; i < x.rows(); ++i) {
    out.offsets.push_back(out.offsets.back() + index_at(layout, layout.offsets, x.source_row(i) + 1) -
                          index_at(layout, layout.offsets, x.source_row(i)));
  }
  const Index stored = out.offsets.back();
  out.indices.reserve(stored);
  out.values.reserve(stored);
  claim_pages(out.indices.data(), stored * Index{sizeof(Index)});
  claim_pages(out.values.data(), stored * Index{sizeof(double)});
  out.indices.resize(stored);
  out.values.resize(stored);
  std::atomic<bool> is_tidy{true};
  const double row_cost = 20 * static_cast<double>(stored + 1) / static_cast<double>(x.rows() + 1);
  parallel_blocks(x.rows(), kTileRows, row_cost, [&](Index begin, Index count, int) {
    for (Index i = begin; i < begin + count; ++i) {
      if (!copy_stored_row(layout, x.source_row(i), missing, out.indices.data() + out.offsets[i],
                           out.values.data() + out.offsets[i]))
        is_tidy = false;
    }
  });
  if (!is_tidy) return tidied(out);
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
