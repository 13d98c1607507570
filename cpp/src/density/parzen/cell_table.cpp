#include "density/parzen/cell_table.hpp"

#include <algorithm>
#include <numeric>

namespace patrec {

Index CellTable::slot_of(const std::int32_t* bins) const {
  std::uint64_t hash = 0;
  for (Index j = 0; j < cols_; ++j) {
    hash = (hash + static_cast<std::uint32_t>(bins[j])) * 0x9e3779b97f4a7c15U;
    hash ^= hash >> 32U;
  }
  const auto holds_cell = [&](Index entry) {
    return std::mismatch(bins, bins + cols_, cell(entry)).first == bins + cols_;
  };
  const std::uint64_t mask = slots_.size() - 1;
  while (slots_[hash & mask] >= 0 && !holds_cell(slots_[hash & mask])) ++hash;
  return static_cast<Index>(hash & mask);
}

void CellTable::add(const std::int32_t* bins, double weight) {
  Index& entry = slots_[slot_of(bins)];
  if (entry >= 0) {
    counts_[entry] += weight;
    return;
  }
  entry = size();
  cells_.insert(cells_.end(), bins, bins + cols_);
  counts_.push_back(weight);
  if (2 * size() <= length(slots_)) return;
  slots_.assign(2 * slots_.size(), -1);
  for (Index each = 0; each < size(); ++each) slots_[slot_of(cell(each))] = each;
}

CellTable CellTable::sorted() const {
  std::vector<Index> order(size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](Index a, Index b) {
    return std::lexicographical_compare(cell(a), cell(a) + cols_, cell(b), cell(b) + cols_);
  });
  CellTable result(cols_);
  for (const Index entry : order) result.add(cell(entry), counts_[entry]);
  return result;
}

}  // namespace patrec
