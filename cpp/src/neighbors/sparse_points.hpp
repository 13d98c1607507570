#pragma once

#include "neighbors/gatherer.hpp"

namespace patrec {

/// Sparse points under the Euclidean or Manhattan norm. A search gives each the key that it would
/// have as a dense point.
class SparsePoints {
 public:
  SparsePoints(SparseRows points, kernels::Norm norm);

  const SparseRows& rows() const { return rows_; }
  Index size() const { return rows_.rows(); }
  /// Offers the points, numbered from `first_row`, to a gatherer that was started on a dense query.
  /// `scratch` holds `size()` values.
  void search(Gatherer& gatherer, Index first_row, double* scratch) const;

 private:
  struct Entry {
    Index column;
    double value;
  };

  double term(double difference) const {
    return is_euclidean_ ? difference * difference : std::abs(difference);
  }
  void subtract_overlap(const Entry& entry, double* keys) const;
  double exact_key(const std::vector<Entry>& query, Index row) const;

  SparseRows rows_;
  bool is_euclidean_;
  /// The columns in which some point has an entry, and a row of `by_column_` for each.
  std::vector<Index> used_columns_;
  SparseRows by_column_;
  /// Each point's key from the origin.
  Vector own_keys_;
  Index longest_row_ = 0;
};

}  // namespace patrec
