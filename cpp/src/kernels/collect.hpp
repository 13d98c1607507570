#pragma once

#include "kernels/bit_scan.hpp"
#include "kernels/neighbors.hpp"

// How measured points enter a collector. With few columns most of a search goes here, on
// mispredicted branches, so the common cases have none that depend on the data.
namespace patrec::kernels::PATREC_ISA {

PATREC_INLINE bool precedes(const Neighbor& a, const Neighbor& b) {
  return a.key < b.key || (a.key == b.key && a.row < b.row);
}

/// Puts a point that precedes the last of `count` sorted neighbours in its place, and drops that one.
PATREC_INLINE void insert_in_order(Neighbor* found, Index count, Neighbor point) {
  constexpr Index kMostMoved = 16;
  Index slot = count - 1;
  if (count <= kMostMoved) {
    for (Index i = count - 1; i > 0; --i) {
      const Index moves = point.key < found[i - 1].key ? 1 : 0;
      found[i] = found[i - moves];
      slot -= moves;
    }
  }
  for (; slot > 0 && precedes(point, found[slot - 1]); --slot) found[slot] = found[slot - 1];
  found[slot] = point;
}

/// Fills an empty collector from a run of keys by counting, for each, the keys below it.
/// Gives up, and returns false, if ties leave some place without a single owner.
PATREC_INLINE bool fill_by_rank(const double* keys, const std::int32_t* rows, Index count,
                                Collector& collector) {
  constexpr int kVectors = kRunPoints / kWide;
  Wide<double> below[kVectors];
  PATREC_UNROLL
  for (Wide<double>& sum : below) sum = broadcast_wide(0.0);
  for (Index i = 0; i < count; ++i) {
    const Wide<double> key = broadcast_wide(keys[i]);
    PATREC_UNROLL
    for (int v = 0; v < kVectors; ++v)
      below[v] += zero_where(load_wide(keys + v * kWide) <= key, broadcast_wide(1.0));
  }
  double ranks[kRunPoints];
  PATREC_UNROLL
  for (int v = 0; v < kVectors; ++v) store(ranks + v * kWide, below[v]);
  std::uint8_t owners[kRunPoints];
  std::uint64_t taken = 0;
  for (Index i = 0; i < count; ++i) {
    const auto rank = static_cast<int>(ranks[i]);
    owners[rank] = static_cast<std::uint8_t>(i);
    taken |= shifted(1, rank);
  }
  // A tie leaves the next rank empty.
  if (lowest_bit(~taken) < lesser(collector.capacity + 1, count)) return false;
  for (Index rank = 0; rank < collector.capacity; ++rank) {
    collector.found[rank] = {keys[owners[rank]], rows[owners[rank]]};
  }
  collector.count = collector.capacity;
  collector.limit = collector.found[collector.count - 1];
  return true;
}

/// Offers those of a run of `count` points whose bits are set in `candidates`.
inline void offer(const double* keys, const std::int32_t* rows, Index count, std::uint64_t candidates,
                  Collector& collector) {
  const bool is_sorted = collector.make_room == nullptr;
  const bool can_rank = is_sorted && collector.skips == nullptr && collector.count == 0 &&
                        collector.capacity > 2 && collector.capacity <= count;
  if (can_rank && fill_by_rank(keys, rows, count, collector)) return;
  for (candidates &= shifted(1, count) - 1; candidates != 0; candidates &= candidates - 1) {
    const Neighbor point{keys[lowest_bit(candidates)], rows[lowest_bit(candidates)]};
    if (!precedes(point, collector.limit)) continue;
    if (collector.skips != nullptr && collector.skips(collector, point.row)) continue;
    if (is_sorted) {
      collector.count = lesser(collector.count + 1, collector.capacity);
      insert_in_order(collector.found, collector.count, point);
      if (collector.count == collector.capacity) collector.limit = collector.found[collector.count - 1];
    } else {
      collector.found[collector.count++] = point;
      if (collector.count == collector.capacity) collector.make_room(collector);
    }
  }
}

/// Measures and offers the points from position `begin`, a whole panel, to `end`.
template <class AnyNorm>
PATREC_INLINE void scan_panels(const TreeView& tree, const AnyNorm& norm, Index begin, Index end,
                               Collector& collector) {
  const double* query = collector.query;
  const Index cols = tree.cols;
  for (Index first = begin; first < end; first += kRunPoints) {
    const Index count = lesser(kRunPoints, end - first);
    const double limit = collector.limit.key;
    double run[kRunPoints];
    std::uint64_t candidates = 0;
    Index at = 0;
    for (; at < count; at += 2 * kWide) {
      const double* panel = tree.points + (first + at) * cols;
      // The second vector is the panel's other half, or the next panel if there is one.
      const Index second = kWide < kTreePanel ? kWide : at + kWide < count ? kTreePanel * cols : 0;
      const auto points = [=](Index j, int i) { return load_wide(panel + j * kTreePanel + i * second); };
      Wide<double> keys[2];
      norm.measure(query, cols, points, limit, keys);
      PATREC_UNROLL
      for (int i = 0; i < 2; ++i) {
        store(run + at + i * kWide, keys[i]);
        candidates |= shifted(bits(keys[i] <= broadcast_wide(limit)), at + i * kWide);
      }
    }
    if (candidates == 0) continue;
    for (; at < kRunPoints; at += kWide) store(run + at, broadcast_wide(kInfinity));
    offer(run, tree.rows + first, count, candidates, collector);
  }
}

}  // namespace patrec::kernels::PATREC_ISA
