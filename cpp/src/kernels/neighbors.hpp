#pragma once

#include "kernels/tree.hpp"

namespace patrec::kernels {

/// Searches compare keys, which grow with the distance. A key is summed over the columns in order,
/// without fusing, so every search gives one pair of points the same key.
struct Norm {
  enum class Kind : std::uint8_t {
    euclidean,    ///< the key is the squared distance
    manhattan,    ///< the distance
    chebyshev,    ///< the distance
    whole_power,  ///< the distance to the power p, by multiplication, which keeps ties exact
    any_power,    ///< the distance, scaled by the largest difference so that no power overflows
    hamming,      ///< the number of columns that differ
    canberra,     ///< the distance
    bray_curtis,  ///< the distance
    jaccard       ///< the distance, for points of zeros and ones
  };
  Kind kind;
  double p;
};

/// The points that are measured before any is offered: a leaf of the usual size.
inline constexpr Index kRunPoints = 32;

struct Neighbor {
  double key;
  std::int32_t row;
};

/// One query, and what has been found for it. A point is taken if it comes before `limit`, by key
/// and then by row.
struct Collector {
  const double* query;
  Neighbor limit;
  Neighbor* found;
  Index count;
  Index capacity;
  /// Null keeps the nearest `capacity` points in order. Otherwise points are appended, and this is
  /// called when `found` is full; it may lower the limit.
  void (*make_room)(Collector& collector);
  /// Unless it is null, tells the rows that must not be taken.
  bool (*skips)(const Collector& collector, std::int32_t row);
  /// The panels and groups of boxes that the tree search has measured.
  Index steps;
};

struct NeighborKernels {
  void (*search_tree)(const TreeView& tree, Norm norm, Collector& collector);
  /// Measures every point from position `begin`, a whole panel, to `end`.
  void (*scan)(const TreeView& tree, Norm norm, Index begin, Index end, Collector& collector);
  /// Offers `count` keys, which are followed by any numbers up to kRunPoints.
  void (*offer_run)(const double* keys, const std::int32_t* rows, Index count, Collector& collector);
  /// A node near the query, in the level that starts at `level` or the one after it.
  Index (*locate)(const TreeView& tree, const double* query, Index level);
};

PATREC_KERNEL_TABLE(NeighborKernels, neighbors)

}  // namespace patrec::kernels
