#pragma once

#include "patrec/context.hpp"

namespace patrec {

/// Compressed rows in one form: doubles, with ascending columns that do not repeat.
struct SparseRows {
  Index cols = 0;
  std::vector<Index> offsets;
  std::vector<Index> indices;
  Vector values;

  /// Reads dense or sparse rows. Throws at infinity, and at NaN unless it is allowed.
  static SparseRows of(const DataView& x, Missing missing = Missing::reject);

  Index rows() const { return length(offsets) - 1; }
  SparseRows transposed() const;
  DataView view() const;
  double dot(Index row, const double* weights) const {
    // Two sums, so that each addition need not wait for the last.
    double even = 0;
    double odd = 0;
    Index k = offsets[row];
    for (; k + 1 < offsets[row + 1]; k += 2) {
      even += values[k] * weights[indices[k]];
      odd += values[k + 1] * weights[indices[k + 1]];
    }
    return even + odd + (k < offsets[row + 1] ? values[k] * weights[indices[k]] : 0);
  }
  double squared_norm(Index row) const {
    double sum = 0;
    for (Index k = offsets[row]; k < offsets[row + 1]; ++k) sum += values[k] * values[k];
    return sum;
  }
};

DataView compressed_view(const std::vector<Index>& offsets, const std::vector<Index>& indices,
                         const Vector& values, Index cols);

/// The weighted mean and variance of each column of sparse data, which the usual context leaves out.
FitContext sparse_moments(const DataView& x);

}  // namespace patrec
