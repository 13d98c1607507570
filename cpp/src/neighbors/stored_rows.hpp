#pragma once

#include "neighbors/panels.hpp"
#include "patrec/state.hpp"

namespace patrec {

using RowSource = Panels<double>::RowSource;

/// `count` evenly spaced rows of a source that has `rows`, from row `first` on.
Matrix spaced_rows(Index rows, Index cols, RowSource source, Index count, Index first = 0);

/// Finite row-major rows, held in single precision if that loses nothing.
class StoredRows {
 public:
  /// Is given every row as it is stored, `step` at a time, while it is in the cache. It may change them,
  /// and is given them again if float32 turns out not to hold them.
  struct Reader {
    Index step;
    FunctionRef<void(Index begin, Index count, double* rows, int worker)> take;
  };

  /// Keeps the first `cols` values of each row that `source` writes, `stride` apart.
  StoredRows(Index rows, Index cols, Index stride, RowSource source, const Reader* reader = nullptr);

  Index rows() const { return rows_; }
  /// The greatest size of a value.
  double largest() const { return largest_; }
  /// Writes rows as the source did.
  void read(Index begin, Index count, double* out) const;
  /// Shares the rows.
  const Tensor& tensor() const { return values_; }

 private:
  /// False if T cannot hold the values.
  template <class T>
  bool fill(RowSource source, const Reader* reader);

  Index rows_;
  Index cols_;
  Index stride_;
  double largest_ = 0;
  Tensor values_;
};

}  // namespace patrec
