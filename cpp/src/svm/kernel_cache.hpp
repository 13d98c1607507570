#pragma once

#include <algorithm>
#include <vector>

#include "runtime/buffer.hpp"
#include "runtime/huge_pages.hpp"

namespace patrec::svm {

/// Rows of a square kernel matrix within a bounded memory. A row that has not been used for a while
/// makes way for a new one; those used in the present round never do.
class KernelCache {
 public:
  explicit KernelCache(Index capacity) : capacity_(capacity) {}

  /// Forgets everything, and prepares for a matrix of `size` rows, of floats or of doubles; with `is_useful`
  /// false it will keep none of them. Sets `extra` doubles aside for the caller, unless they would take over
  /// half the room, in which case it returns null.
  double* reset(Index size, bool of_floats, bool is_useful, Index extra) {
    if (extra > capacity_ / 2) extra = 0;
    stride_ = round_up(size, kTileRows) / (of_floats ? 2 : 1);
    const Index slots = is_useful ? std::min(size, (capacity_ - extra) / stride_) : 0;
    if (extra + slots * stride_ > allocated_) {
      memory_ = {};
      allocated_ = extra + slots * stride_;
      memory_ = Buffer<>(allocated_);
      prefer_huge_pages(memory_.data(), allocated_ * Index{sizeof(double)});
    }
    values_ = memory_.data() + extra;
    slot_of_.assign(size, kNone);
    slots_.assign(slots, {});
    hand_ = 0;
    start_round();
    return extra > 0 ? memory_.data() : nullptr;
  }

  bool has_room_for_all() const { return slots_.size() == slot_of_.size(); }

  void start_round() {
    ++round_;
    in_use_ = 0;
  }

  /// The stored row, or null.
  const void* find(Index row) {
    const Index slot = slot_of_[row];
    return slot == kNone ? nullptr : use(slot);
  }

  /// Memory for a row that is not stored, which the caller fills; null if there is no room.
  void* admit(Index row) {
    if (in_use_ == length(slots_)) return nullptr;
    // The clock approximation of least recently used: the hand spares a marked slot once.
    for (; slots_[hand_].is_marked || slots_[hand_].round == round_; hand_ = (hand_ + 1) % length(slots_)) {
      slots_[hand_].is_marked = false;
    }
    if (slots_[hand_].row != kNone) slot_of_[slots_[hand_].row] = kNone;
    slots_[hand_].row = row;
    slot_of_[row] = hand_;
    double* const values = use(hand_);
    hand_ = (hand_ + 1) % length(slots_);
    return values;
  }

 private:
  static constexpr Index kNone = -1;
  struct Slot {
    Index row = kNone;
    Index round = kNone;
    bool is_marked = false;
  };

  double* use(Index slot) {
    in_use_ += static_cast<Index>(slots_[slot].round != round_);
    slots_[slot].round = round_;
    slots_[slot].is_marked = true;
    return values_ + slot * stride_;
  }

  Index capacity_;  ///< in doubles
  Index allocated_ = 0;
  Index stride_ = 0;
  Index round_ = 0;
  Index in_use_ = 0;
  Index hand_ = 0;
  Buffer<> memory_;
  double* values_ = nullptr;
  std::vector<Index> slot_of_;
  std::vector<Slot> slots_;
};

}  // namespace patrec::svm
