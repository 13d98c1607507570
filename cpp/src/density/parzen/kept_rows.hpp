#pragma once

#include "density/parzen/distinct_rows.hpp"
#include "runtime/buffer.hpp"
#include "runtime/lazy.hpp"

namespace patrec {

/// The training rows of a Parzen density. Those of one plain column are sorted only when something needs
/// their order, since a sort takes several times as long as all the sums.
class KeptRows {
 public:
  explicit KeptRows(DistinctRows rows);
  /// Copies one column without weights.
  explicit KeptRows(const DataView& column);

  const DistinctRows& distinct() const;
  /// The rows as they are held, without their weights: in any order, and perhaps repeated.
  const DataView& view() const { return view_; }
  /// Their cells, and their weights, or null if all are 1.
  const double* values() const { return values_; }
  const double* weights() const { return weights_; }
  double total_weight() const { return total_weight_; }

 private:
  Buffer<> unsorted_;
  Lazy<DistinctRows> distinct_;
  DataView view_;
  const double* values_ = nullptr;
  const double* weights_ = nullptr;
  double total_weight_ = 0;
};

}  // namespace patrec
