#pragma once

#include <memory>
#include <string>
#include <vector>

#include "patrec/array.hpp"

namespace patrec {

/// One column in memory. `stride` is in bytes.
struct Column {
  const void* data = nullptr;
  DType dtype = DType::f64;
  Index stride = 0;
};

/// Compressed sparse rows (CSR) or columns (CSC), as scipy and Eigen lay them out.
struct SparseLayout {
  const void* values = nullptr;
  const void* indices = nullptr;
  const void* offsets = nullptr;
  DType value_dtype = DType::f64;
  DType index_dtype = DType::i32;  ///< i32 or i64, for both indices and offsets
  Index stored = 0;                ///< the length of values and of indices
  bool by_rows = true;
};

/// Rows of numbers that the caller owns, in any numeric type and layout, with optional weights.
/// NaN is a missing value. Copies are cheap, and selections never copy the numbers.
class PATREC_API DataView {
 public:
  DataView() = default;
  /// A contiguous row-major block.
  template <class T>
  DataView(const T* data, Index rows, Index cols)
      : DataView(strided(data, dtype_of<T>(), rows, cols, cols * Index{sizeof(T)}, sizeof(T))) {}
  /// A matrix, or one column if the array has one axis.
  template <class T>
  DataView(const Array<T>& array)
      : DataView(array.data(), array.rows(), array.rows() ? array.size() / array.rows() : array.cols()) {}

  /// Strides are in bytes and may be zero or negative.
  static DataView strided(const void* data, DType dtype, Index rows, Index cols, Index row_stride,
                          Index col_stride);
  /// Columns that lie apart and may differ in type, as in a data frame.
  static DataView of_columns(std::vector<Column> columns, Index rows);
  /// Checks every offset and index once. Indices need not be sorted; repeated ones add up.
  static DataView sparse(const SparseLayout& layout, Index rows, Index cols);

  Index rows() const { return rows_; }
  Index cols() const { return cols_; }

  /// One non-negative weight for each row of a view that has not been narrowed. Not copied.
  DataView with_weights(Span<const double> weights) const;
  DataView with_weights(Vector&& temporary) const = delete;
  /// Names for error messages, one for each column of the source. Not copied.
  DataView with_column_names(const std::vector<std::string>& names) const;
  DataView with_column_names(std::vector<std::string>&& temporary) const = delete;
  DataView slice(Index begin, Index count) const;
  DataView select_rows(std::vector<Index> rows) const;
  /// The same with a new weight for each, which is not checked. A row may come more than once.
  DataView select_rows(std::vector<Index> rows, Vector weights) const;
  /// Dense data only.
  DataView select_columns(const std::vector<Index>& columns) const;
  DataView without_weightless_rows() const;
  /// The same view, but compressed columns become a copy in compressed rows, which the result owns.
  DataView with_compressed_rows() const;

  bool is_weighted() const { return weights_ != nullptr; }
  double weight(Index row) const {
    return weights_ ? weights_[selected_weights_ ? first_ + row : source_row(row)] : 1.0;
  }
  double total_weight() const;
  /// One dense cell. Loops should pack blocks instead.
  double at(Index row, Index col) const;
  /// "column 3" or "column 3 ('age')", numbered as in the source.
  std::string column_label(Index col) const;

  // The layout, for code that reads the memory itself. Positions there are source rows.
  Index source_row(Index row) const { return selected_ ? (*selected_)[first_ + row] : first_ + row; }
  Index source_column(Index col) const { return column_numbers_ ? (*column_numbers_)[col] : col; }
  Index source_rows() const { return source_rows_; }
  /// Where this slice of `whole` begins in it.
  Index place_in(const DataView& whole) const { return first_ - whole.first_; }
  bool has_row_selection() const { return selected_ != nullptr; }
  bool is_sparse() const { return is_sparse_; }
  /// Whether column j is column 0 moved by j * col_stride().
  bool is_strided() const { return !is_sparse_ && !columns_; }
  Index col_stride() const { return col_stride_; }
  Column column(Index col) const {
    if (columns_) return (*columns_)[col];
    return {static_cast<const char*>(origin_.data) + col * col_stride_, origin_.dtype, origin_.stride};
  }
  const SparseLayout& sparse_layout() const { return sparse_; }

 private:
  void hold_weights(Vector weights);

  Index rows_ = 0;
  Index cols_ = 0;
  Index first_ = 0;
  Index source_rows_ = 0;
  Column origin_;
  Index col_stride_ = 0;
  SparseLayout sparse_;
  bool is_sparse_ = false;
  const double* weights_ = nullptr;
  const std::vector<std::string>* names_ = nullptr;
  std::shared_ptr<const std::vector<Column>> columns_;
  std::shared_ptr<const std::vector<Index>> column_numbers_;
  std::shared_ptr<const std::vector<Index>> selected_;
  std::shared_ptr<const Vector>
      selected_weights_;  ///< what `weights_` points to, if they go with `selected_`
  std::shared_ptr<const void> owned_rows_;
};

}  // namespace patrec
