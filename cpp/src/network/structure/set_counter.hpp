#pragma once

#include "network/structure/training_table.hpp"
#include "runtime/buffer.hpp"
#include "runtime/function_ref.hpp"

namespace patrec::structure {

/// Takes the position of a candidate, and the counts of the parents, that candidate and the child.
using VisitCounts = FunctionRef<void(Index position, const Array<double>& counts)>;

/// Counts unweighted rows by intersecting the sets that have each state, hundreds of rows at a time. The
/// work grows with the cells of the table, so this is for small ones.
class SetCounter {
 public:
  explicit SetCounter(const TrainingTable& table);

  /// In rows added to a count. Infinite if this way is closed.
  double cost(const std::vector<Index>& family, const std::vector<Index>& candidates) const;
  /// As `FamilyCounter::count_with_each`. The child is the last of the family.
  void count_with_each(const std::vector<Index>& family, const std::vector<Index>& candidates,
                       VisitCounts visit) const;

 private:
  /// The cells of a family that hold any row of a block, each with its set.
  struct Cells {
    std::vector<Index> numbers;
    std::vector<Index> sizes;
    Buffer<std::uint64_t> sets;
  };

  const std::uint64_t* set_of(Index variable, Index state, Index block) const {
    return sets_[variable].data() + (block * table_.n_states(variable) + state) * block_words_;
  }
  /// Without gaps, the last state has the rows that the others leave.
  Index n_counted_states(Index variable) const {
    return table_.n_states(variable) - (table_.has_gaps(variable) ? 0 : 1);
  }
  Cells cells_of(const std::vector<Index>& family, Index block) const;
  void count_group(const std::vector<Index>& family, Span<const Index> candidates, VisitCounts visit) const;

  const TrainingTable& table_;
  Index n_blocks_;
  Index block_words_;
  std::vector<Buffer<std::uint64_t>> sets_;  ///< by variable, then block and state; none for many states
};

}  // namespace patrec::structure
