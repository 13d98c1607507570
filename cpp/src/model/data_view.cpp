#include "patrec/data_view.hpp"

#include <cmath>
#include <cstring>

#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

template <class Integer>
void check_sparse_structure(const SparseLayout& layout, Index outer, Index inner) {
  const auto* offsets = static_cast<const Integer*>(layout.offsets);
  const auto* indices = static_cast<const Integer*>(layout.indices);
  bool is_ordered = offsets[0] >= 0 && offsets[outer] <= layout.stored;
  for (Index i = 0; i < outer; ++i) is_ordered = is_ordered && offsets[i] <= offsets[i + 1];
  require(is_ordered,
          "the sparse matrix X is damaged: its offsets (indptr) are out of order or out of range");

  using Unsigned = std::make_unsigned_t<Integer>;
  parallel_blocks(offsets[outer] - offsets[0], Index{1} << 16, 2, [&](Index begin, Index count, int) {
    const Integer* block = indices + offsets[0] + begin;
    // Fixed-length inner loops let the compiler use vector instructions.
    constexpr Index kStep = 16;
    Unsigned largest[kStep] = {};
    Index i = 0;
    for (; i + kStep <= count; i += kStep) {
      for (Index lane = 0; lane < kStep; ++lane)
        largest[lane] = std::max(largest[lane], static_cast<Unsigned>(block[i + lane]));
    }
    for (; i < count; ++i) largest[0] = std::max(largest[0], static_cast<Unsigned>(block[i]));
    const Index worst = static_cast<Integer>(*std::max_element(largest, largest + kStep));
    if (worst < 0 || worst >= inner)
      fail("the sparse matrix X is damaged: index ", worst, " is outside its shape");
  });
}

}  // namespace

Index element_count(const Shape& shape) {
  constexpr Index kMost = Index{1} << 56;
  Index count = 1;
  for (const Index extent : shape) {
    if (extent < 0) fail("an array cannot have a negative size; got ", extent);
    if (static_cast<double>(count) * static_cast<double>(extent) > kMost || extent > kMost)
      throw std::bad_alloc();
    count *= extent;
  }
  return count;
}

DataView DataView::strided(const void* data, DType dtype, Index rows, Index cols, Index row_stride,
                           Index col_stride) {
  if (rows < 0 || cols < 0) fail("X cannot have ", rows, " rows and ", cols, " columns");
  if (data == nullptr && rows > 0 && cols > 0) fail("X has rows, but its data pointer is null");
  DataView view;
  view.rows_ = view.source_rows_ = rows;
  view.cols_ = cols;
  view.origin_ = {data, dtype, row_stride};
  view.col_stride_ = col_stride;
  return view;
}

DataView DataView::of_columns(std::vector<Column> columns, Index rows) {
  DataView view = strided(nullptr, DType::f64, rows, 0, 0, 0);
  view.cols_ = length(columns);
  view.columns_ = std::make_shared<const std::vector<Column>>(std::move(columns));
  return view;
}

DataView DataView::sparse(const SparseLayout& layout, Index rows, Index cols) {
  DataView view = strided(layout.offsets, layout.value_dtype, rows, cols, 0, 0);
  const Index outer = layout.by_rows ? rows : cols;
  const Index inner = layout.by_rows ? cols : rows;
  if (layout.index_dtype == DType::i32) {
    check_sparse_structure<std::int32_t>(layout, outer, inner);
  } else {
    require(layout.index_dtype == DType::i64, "the indices of a sparse matrix must be int32 or int64");
    check_sparse_structure<std::int64_t>(layout, outer, inner);
  }
  view.sparse_ = layout;
  view.is_sparse_ = true;
  return view;
}

DataView DataView::with_weights(Span<const double> weights) const {
  require(weights.size() == source_rows_, "sample_weight has ", weights.size(), " entries, but X has ",
          source_rows_, " rows; give one weight for each row");
  for (Index row = 0; row < weights.size(); ++row) {
    if (!(weights[row] >= 0) || std::isinf(weights[row])) {
      fail("sample_weight is ", weights[row], " at row ", row, "; weights must be finite and not negative");
    }
  }
  DataView view = *this;
  view.weights_ = weights.data();
  view.selected_weights_ = nullptr;
  return view;
}

DataView DataView::with_column_names(const std::vector<std::string>& names) const {
  DataView view = *this;
  view.names_ = &names;
  return view;
}

DataView DataView::slice(Index begin, Index count) const {
  if (begin < 0 || count < 0 || count > rows_ - begin)
    fail("X has ", rows_, " rows; cannot take ", count, " from row ", begin);
  DataView view = *this;
  view.first_ += begin;
  view.rows_ = count;
  return view;
}

DataView DataView::select_rows(std::vector<Index> rows) const {
  Vector weights;
  weights.reserve(selected_weights_ ? rows.size() : 0);
  for (Index& row : rows) {
    if (row < 0 || row >= rows_) fail("X has ", rows_, " rows, so there is no row ", row);
    if (selected_weights_) weights.push_back(weight(row));
    row = source_row(row);
  }
  DataView view = *this;
  view.first_ = 0;
  view.rows_ = length(rows);
  view.selected_ = std::make_shared<const std::vector<Index>>(std::move(rows));
  if (selected_weights_) view.hold_weights(std::move(weights));
  return view;
}

DataView DataView::select_rows(std::vector<Index> rows, Vector weights) const {
  require(weights.size() == rows.size(), "there are ", weights.size(), " weights for ", rows.size(), " rows");
  DataView view = select_rows(std::move(rows));
  view.hold_weights(std::move(weights));
  return view;
}

void DataView::hold_weights(Vector weights) {
  selected_weights_ = std::make_shared<const Vector>(std::move(weights));
  weights_ = selected_weights_->data();
}

DataView DataView::select_columns(const std::vector<Index>& columns) const {
  require(!is_sparse_, "columns of sparse data cannot be selected; pass dense data");
  std::vector<Column> chosen;
  std::vector<Index> numbers;
  bool is_run = is_strided() && !columns.empty();
  for (const Index col : columns) {
    if (col < 0 || col >= cols_) fail("X has ", cols_, " columns, so there is no column ", col);
    is_run = is_run && col == columns[0] + length(chosen);
    chosen.push_back(column(col));
    numbers.push_back(source_column(col));
  }
  DataView view = *this;
  view.cols_ = length(columns);
  view.column_numbers_ = std::make_shared<const std::vector<Index>>(std::move(numbers));
  if (is_run) {
    view.origin_ = chosen[0];
  } else {
    view.columns_ = std::make_shared<const std::vector<Column>>(std::move(chosen));
  }
  return view;
}

DataView DataView::without_weightless_rows() const {
  if (!is_weighted()) return *this;
  Index count = 0;
  for (Index row = 0; row < rows_; ++row) count += weight(row) > 0 ? 1 : 0;
  if (count == rows_) return *this;
  std::vector<Index> kept;
  kept.reserve(count);
  for (Index row = 0; row < rows_; ++row) {
    if (weight(row) > 0) kept.push_back(row);
  }
  return select_rows(std::move(kept));
}

double DataView::total_weight() const {
  if (!is_weighted()) return static_cast<double>(rows_);
  double total = 0;
  for (Index row = 0; row < rows_; ++row) total += weight(row);
  return total;
}

double DataView::at(Index row, Index col) const {
  if (is_sparse_ || row < 0 || row >= rows_ || col < 0 || col >= cols_)
    fail("X has no dense cell at row ", row, ", column ", col);
  const Column cells = column(col);
  return visit_dtype(cells.dtype, [&](auto value) {
    std::memcpy(&value, static_cast<const char*>(cells.data) + source_row(row) * cells.stride, sizeof value);
    return static_cast<double>(value);
  });
}

std::string DataView::column_label(Index col) const {
  const Index number = source_column(col);
  if (names_ == nullptr || number >= length(*names_)) return concat("column ", number);
  return concat("column ", number, " ('", (*names_)[number], "')");
}

}  // namespace patrec
