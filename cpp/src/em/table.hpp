#pragma once

#include <algorithm>

#include "patrec/density.hpp"
#include "runtime/function_ref.hpp"

namespace patrec::em {

/// A number for each row under each member of a family, in the tiles that kernels read.
class Table {
 public:
  Table() = default;
  Table(Index rows, Index members) : rows_(rows), cells_(ceil_div(rows, kTileRows), members * kTileRows) {}

  Index rows() const { return rows_; }
  Index members() const { return cells_.cols() / kTileRows; }
  /// A row's number under the first member. The others follow kTileRows apart.
  double* from(Index row) { return &cells_(row / kTileRows, row % kTileRows); }
  const double* from(Index row) const { return &cells_(row / kTileRows, row % kTileRows); }
  double& operator()(Index member, Index row) { return from(row)[member * kTileRows]; }
  double operator()(Index member, Index row) const { return from(row)[member * kTileRows]; }

  /// The sum over the rows, for each member.
  Vector totals() const;
  /// Calls `body(begin, count)` for each tile, in parallel.
  void for_each_tile(FunctionRef<void(Index begin, Index count)> body) const;
  /// Writes a row-major matrix.
  void copy_to_rows(double* out) const;

 private:
  Index rows_ = 0;
  Matrix cells_;
};

/// The log density of each row under each density.
void score_under(const Densities& densities, const DataView& x, Table& scores);

}  // namespace patrec::em
