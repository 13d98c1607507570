#pragma once

#include "em/table.hpp"

namespace patrec::em {

/// Shares rows out among the members of a family. Its parameters, the `chances`, are a matrix whose rows each
/// add up to 1.
class Assignment {
 public:
  explicit Assignment(DataView rows) : rows_(std::move(rows)) {}
  virtual ~Assignment() = default;

  const DataView& rows() const { return rows_; }
  /// The E step. Turns log densities into shares of the rows' weights, with zeros after the last row. Writes
  /// how often each of the chances was taken to `counts`, and returns the weighted log-likelihood.
  virtual double share_out(const Matrix& chances, Table& table, Matrix& counts) const = 0;

 private:
  DataView rows_;
};

/// Each row by itself, under one row of mixing weights.
class Softmax final : public Assignment {
 public:
  /// A row with a label other than -1 belongs to that member. The labels may be empty, and are not copied.
  explicit Softmax(DataView rows, Span<const std::int32_t> labels = {})
      : Assignment(std::move(rows)), labels_(labels) {}

  double share_out(const Matrix& chances, Table& table, Matrix& counts) const override;

 private:
  Span<const std::int32_t> labels_;
};

/// Adds the log of its weight to each member's scores in a tile.
void add_log_weights(const Vector& log_weights, double* tile, Index rows);
Vector logarithms(Span<const double> values);

}  // namespace patrec::em
