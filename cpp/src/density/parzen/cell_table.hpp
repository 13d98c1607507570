#pragma once

#include "patrec/array.hpp"

namespace patrec {

/// A hash table from the bin numbers of a grid's cell to the weight in it.
class CellTable {
 public:
  explicit CellTable(Index cols) : cols_(cols), slots_(16, -1) {}

  Index size() const { return length(counts_); }
  const std::int32_t* cell(Index entry) const { return cells_.data() + entry * cols_; }
  const Vector& counts() const { return counts_; }

  /// The entry of a cell, or -1.
  Index find(const std::int32_t* bins) const { return slots_[slot_of(bins)]; }
  void add(const std::int32_t* bins, double weight);
  /// The same table with its entries in lexicographic order.
  CellTable sorted() const;

 private:
  /// Where the cell is, or the free slot where it belongs.
  Index slot_of(const std::int32_t* bins) const;

  Index cols_;
  std::vector<Index> slots_;
  std::vector<std::int32_t> cells_;
  Vector counts_;
};

}  // namespace patrec
