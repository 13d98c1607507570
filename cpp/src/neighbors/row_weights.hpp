#pragma once

#include "neighbors/appendable.hpp"
#include "neighbors/row_set.hpp"
#include "patrec/state.hpp"

namespace patrec {

/// The weights of indexed rows, in the unit that k counts. That is `weight_unit` of the rows that are left,
/// from sums that follow each change.
class RowWeights {
 public:
  RowWeights() = default;
  /// Reads what `write_to` wrote for this many rows.
  RowWeights(const State& state, Index rows);
  void write_to(State& state, Span<const Index> rows) const;

  double operator[](Index row) const { return given_.empty() ? 1 : given_[row] / unit_; }
  double total() const;
  /// No row weighs less.
  double least() const { return least_ / unit_; }
  bool are_ones() const { return least_ == unit_ && greatest_ == unit_; }

  /// Adds rows. Without `weights`, each weighs 1.
  void append(Index count, Span<const double> weights);
  /// Forgets `rows`, which have joined `removed`.
  void remove(Span<const Index> rows, const RowSet& removed);
  RowWeights select(Span<const Index> rows) const;

 private:
  void include(Span<const double> weights);
  void set_unit();
  Vector given_at(Span<const Index> rows) const;

  Appendable<double> given_;  ///< empty while all are 1
  Index n_rows_ = 0;          ///< with those that were removed
  Index n_left_ = 0;
  double unit_ = 1;
  double least_ = 1;
  double greatest_ = 1;
  double total_ = 0;
  /// Of the weights over the greatest.
  double sum_ = 0;
  double squares_ = 0;
};

}  // namespace patrec
