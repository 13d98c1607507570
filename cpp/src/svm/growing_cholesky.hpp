#pragma once

#include <algorithm>
#include <cmath>

#include "kernels/linear_svm.hpp"
#include "patrec/array.hpp"
#include "runtime/buffer.hpp"

namespace patrec::svm {

/// The lower Cholesky factor L of a matrix that gains and loses a row at a time, in quadratic time.
class GrowingCholesky {
 public:
  explicit GrowingCholesky(Index capacity) : stride_(capacity), values_(capacity * capacity) {}

  /// In place, L^-1 x and L'^-1 x.
  void solve(double* x) const {
    for (Index i = 0; i < size_; ++i) x[i] = (x[i] - kernels::linear_svm().dot(row(i), x, i)) / row(i)[i];
  }
  void solve_transposed(double* x) const {
    for (Index i = size_ - 1; i >= 0; --i) {
      x[i] /= row(i)[i];
      kernels::linear_svm().add_scaled(row(i), -x[i], i, x);
    }
  }

  /// Takes the `solve` of the new row, and its diagonal entry. False if the matrix would be singular.
  bool append(const double* solved, double diagonal) {
    const double pivot = diagonal - kernels::linear_svm().dot(solved, solved, size_);
    if (!(pivot > 1e-15 * std::abs(diagonal))) return false;
    std::copy_n(solved, size_, row(size_));
    row(size_)[size_] = std::sqrt(pivot);
    ++size_;
    return true;
  }

  void erase(Index gone) {
    --size_;
    // Each later row moves up with one entry too many, which a rotation of two columns clears.
    Vector cosines(size_);
    Vector sines(size_);
    for (Index i = gone; i < size_; ++i) {
      double* const own = row(i);
      std::copy_n(row(i + 1), i + 2, own);
      for (Index j = gone; j < i; ++j) {
        const double left = own[j];
        own[j] = cosines[j] * left + sines[j] * own[j + 1];
        own[j + 1] = cosines[j] * own[j + 1] - sines[j] * left;
      }
      const double diagonal = std::hypot(own[i], own[i + 1]);
      cosines[i] = own[i] / diagonal;
      sines[i] = own[i + 1] / diagonal;
      own[i] = diagonal;
    }
  }

 private:
  double* row(Index i) const { return &values_[i * stride_]; }

  Index stride_;
  Index size_ = 0;
  Buffer<> values_;
};

}  // namespace patrec::svm
