#pragma once

#include "kernels/counts.hpp"
#include "svm/sparse_lines.hpp"

namespace patrec::svm {

/// Starts to bring one line into the cache, without the cost of calling a kernel.
inline void fetch_line([[maybe_unused]] const void* address) {
#if defined(__GNUC__)
  __builtin_prefetch(address);
#endif
}

/// Training rows for the linear solvers, each with one more column of the constant `bias`. Dense
/// rows of doubles or floats that are contiguous are read in place; other dense ones are copied.
class LinearRows {
 public:
  LinearRows(const DataView& x, double bias);

  Index rows() const { return length(squared_norms_); }
  /// The length of a weight vector.
  Index size() const { return cols_ + 1; }
  bool is_sparse() const { return dense_.empty(); }
  /// The entries of all the sparse rows.
  Index stored() const { return sparse_.stored(); }
  double bias() const { return bias_; }
  double squared_norm(Index i) const { return squared_norms_[i]; }
  /// Rough operations in a product with one row.
  double row_cost() const { return row_cost_; }

  /// Says that row i will be read some time after those that are being fetched.
  void fetch_place(Index i) const {
    fetch_line(&squared_norms_[i]);
    fetch_line(is_sparse() ? static_cast<const void*>(&sparse_[i]) : static_cast<const void*>(&dense_[i]));
  }
  /// Says that row i is about to be read. Its start is enough for the processor to carry on by itself.
  void fetch_ahead(Index i) const {
    if (!is_sparse())
      return tables_.look_ahead(dense_[i], std::min<Index>(cols_ * (is_float_ ? 4 : 8), 1024));
    // As many for every row, since the end of a loop would be mispredicted.
    for (Index k = 0; k < 48; k += 16) {
      fetch_line(sparse_[i].indices + std::min(k, sparse_[i].size));
      fetch_line(sparse_[i].values + std::min(k, sparse_[i].size));
      fetch_line(sparse_[i].values + std::min(k + 8, sparse_[i].size));
    }
  }

  double dot(Index i, const double* weights) const {
    const double constant = bias_ * weights[cols_];
    if (is_sparse()) return constant + kernels_.dot_sparse(sparse_[i], weights);
    return constant + (is_float_ ? kernels_.dot_floats(floats(i), weights, cols_)
                                 : kernels_.dot(doubles(i), weights, cols_));
  }

  /// sums += factor * row i
  void add(Index i, double factor, double* sums) const {
    sums[cols_] += factor * bias_;
    add_without_bias(i, factor, sums);
  }
  void add_without_bias(Index i, double factor, double* sums) const {
    if (is_sparse()) {
      kernels_.add_scaled_sparse(sparse_[i], factor, sums);
    } else if (is_float_) {
      kernels_.add_scaled_floats(floats(i), factor, cols_, sums);
    } else {
      kernels_.add_scaled(doubles(i), factor, cols_, sums);
    }
  }

  // The same for four machines whose weights for a column lie side by side. Sparse rows only.
  void dot_four(Index i, const double* weights, double* products) const {
    for (Index m = 0; m < 4; ++m) products[m] = bias_ * weights[4 * cols_ + m];
    tables_.add_scaled_rows(weights, 4, sparse_[i].indices, sparse_[i].values, sparse_[i].size, products);
  }
  void add_to_four(Index i, const double* factors, double* sums) const {
    for (Index m = 0; m < 4; ++m) sums[4 * cols_ + m] += factors[m] * bias_;
    kernels_.add_scaled_sparse_to_four(sparse_[i], factors, sums);
  }

  /// Calls `visit(column, value)` for what row i stores, other than zeros. A column may come twice.
  template <class Visit>
  void for_each_entry(Index i, const Visit& visit) const {
    for (Index k = 0, count = is_sparse() ? sparse_[i].size : cols_; k < count; ++k) {
      const double value = is_sparse() ? sparse_[i].values[k] : is_float_ ? floats(i)[k] : doubles(i)[k];
      if (value != 0) visit(is_sparse() ? sparse_[i].indices[k] : k, value);
    }
    if (bias_ != 0) visit(cols_, bias_);
  }

  /// sums += factor * the squares of what row i stores
  void add_squares(Index i, double factor, double* sums) const;

 private:
  const double* doubles(Index i) const { return static_cast<const double*>(dense_[i]); }
  const float* floats(Index i) const { return static_cast<const float*>(dense_[i]); }
  void locate_dense_rows(const DataView& x);
  /// `zeros` has one for each column, and is left so.
  double sparse_squared_norm(Index i, double* zeros) const;

  const kernels::LinearSvmKernels& kernels_ = kernels::linear_svm();
  const kernels::CountKernels& tables_ = kernels::counts();
  Index cols_;
  double bias_;
  double row_cost_ = 0;
  bool is_float_ = false;
  std::vector<const void*> dense_;
  Matrix copy_;
  SparseLines sparse_;
  Vector squared_norms_;
};

}  // namespace patrec::svm
