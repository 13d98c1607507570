#include "neighbors/gatherer.hpp"

#include <limits>

#include "runtime/constants.hpp"

namespace patrec {
namespace {

constexpr std::int32_t kAnyRow = std::numeric_limits<std::int32_t>::max();

constexpr auto kPrecedes = [](const Neighbor& a, const Neighbor& b) {
  return a.key < b.key || (a.key == b.key && a.row < b.row);
};

}  // namespace

void sort_by_distance(Span<Neighbor> neighbors) { std::sort(neighbors.begin(), neighbors.end(), kPrecedes); }

void Gatherer::start(const Goal& goal, const MetricSpace& space, const RowSet* removed, Index query_number,
                     const double* point) {
  goal_ = &goal;
  space_ = &space;
  removed_ = removed != nullptr && removed->size() > 0 ? removed : nullptr;
  tally_ = 0;
  Collector& collector = *this;
  collector = {point, {kInfinity, kAnyRow}, in_place_.data(), 0, goal.k, nullptr, nullptr, 0};
  if (removed_ != nullptr) {
    skips = [](const Collector& self, std::int32_t row) {
      return static_cast<const Gatherer&>(self).is_removed(row);
    };
  }
  if (goal.kind == Goal::Kind::nearest && goal.k <= kInPlace) return;

  make_room = [](Collector& full) {
    auto& self = static_cast<Gatherer&>(full);
    self.discard_unwanted();
    self.reserve(2 * self.count);
  };
  capacity = 0;
  if (goal.radii.empty()) {
    reserve(std::min<Index>(goal.k, 1024) + 8);
  } else {
    radius_ = goal.radii[goal.radii.size() == 1 ? 0 : query_number];
    limit.key = space.key_limit(radius_);
    reserve(std::max(kInPlace, length(overflow_)));
  }
}

void Gatherer::offer(Neighbor point) {
  if (!kPrecedes(point, limit) || is_removed(point.row)) return;
  if (make_room != nullptr) {
    found[count++] = point;
    if (count == capacity) make_room(*this);
    return;
  }
  count = std::min(count + 1, capacity);
  Index at = count - 1;
  for (; at > 0 && kPrecedes(point, found[at - 1]); --at) found[at] = found[at - 1];
  found[at] = point;
  if (count == capacity) limit = found[count - 1];
}

void Gatherer::finish() {
  if (make_room == nullptr) return;
  discard_unwanted();
  if (goal_->kind == Goal::Kind::nearest) sort_by_distance({found, count});
}

void Gatherer::discard_unwanted() {
  switch (goal_->kind) {
    case Goal::Kind::nearest: return keep_nearest();
    case Goal::Kind::nearest_weight:
    case Goal::Kind::leave_out: return keep_nearest_weight();
    case Goal::Kind::within: return keep_within();
    case Goal::Kind::count_within: keep_within(); tally_ += std::exchange(count, 0);
  }
}

void Gatherer::keep_nearest() {
  if (count < goal_->k) return;
  std::nth_element(found, found + goal_->k - 1, found + count, kPrecedes);
  count = goal_->k;
  limit = found[count - 1];
}

void Gatherer::keep_nearest_weight() {
  sort_by_distance({found, count});
  double sum = 0;
  for (Index i = 0; i < count; ++i) {
    if (found[i].key == 0 && goal_->kind == Goal::Kind::leave_out) continue;
    sum += goal_->weight(found[i]);
    if (!completes(sum, goal_->k)) continue;
    if (goal_->keeps_ties && i + 1 < count && found[i + 1].key == found[i].key) continue;
    count = i + 1;
    limit = {found[i].key, goal_->keeps_ties ? kAnyRow : found[i].row};
  }
}

void Gatherer::keep_within() {
  // The limit is a little generous, so the distance that is reported decides on the rim.
  const double rim = limit.key * (1 - 128 * kEpsilon);
  const auto is_outside = [&](const Neighbor& point) {
    return point.key >= rim && space_->distance(point.key) > radius_;
  };
  count = std::remove_if(found, found + count, is_outside) - found;
}

void Gatherer::reserve(Index room) {
  capacity = std::max(capacity, room);
  if (capacity <= kInPlace) return;
  if (length(overflow_) < capacity) overflow_.resize(capacity);
  if (found == in_place_.data()) std::copy_n(found, count, overflow_.data());
  found = overflow_.data();
}

}  // namespace patrec
