#pragma once

#include "network/structure/set_counter.hpp"

namespace patrec::structure {

/// Counts a family with each of many further parents, in the cheapest of three ways: by sets of rows, one by
/// one, or all in one pass over the rows. The pass skips every cell that holds its column's commonest value,
/// whose count is then what the others leave.
class FamilyCounter {
 public:
  explicit FamilyCounter(const TrainingTable& table);

  /// Calls `visit`, from many threads, with the position of each candidate and the counts of the
  /// parents, that candidate and the child, over the rows in which all are observed.
  void count_with_each(const std::vector<Index>& parents, Index child, const std::vector<Index>& candidates,
                       VisitCounts visit);

 private:
  void list_entries(Index begin, Index count);
  /// The weight in each slot, for each of the `n_cells` combinations of the family's states.
  Vector count_slots(const std::vector<Index>& family, Index n_cells) const;
  Array<double> counts_with(const Vector& slots, Shape shape, Index candidate) const;

  const TrainingTable& table_;
  SetCounter sets_;
  double pass_cost_ = 0;  ///< in rows added to a count
  std::vector<Index> discrete_;
  // Slot 0 takes every row. Then each variable has a slot for its gaps and one for each state.
  std::vector<Index> first_state_slot_;
  std::vector<Index> commonest_;  ///< which may be -1, for a gap
  Index n_slots_ = 1;
  /// For each block of rows, a slot and a row of the block in each word. Made for the first pass.
  std::vector<std::vector<std::uint32_t>> entries_;
};

}  // namespace patrec::structure
