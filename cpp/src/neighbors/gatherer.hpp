#pragma once

#include <array>

#include "neighbors/metric_space.hpp"
#include "neighbors/row_weights.hpp"

namespace patrec {

using kernels::Neighbor;

/// What a search is to find for each query.
struct Goal {
  enum class Kind : std::uint8_t {
    nearest,         ///< the k nearest rows
    nearest_weight,  ///< the nearest rows that together weigh k
    leave_out,       ///< the rows at distance 0, then the nearest others that together weigh k
    within,          ///< the rows within a radius, in any order
    count_within     ///< only their number
  };
  Kind kind = Kind::nearest;
  Index k = 0;
  const RowWeights* weights = nullptr;  ///< for the kinds that count weight
  Span<const double> radii;             ///< one, or one for each query
  bool keeps_ties = false;              ///< when counting weight: also every row as far away as the last

  double weight(const Neighbor& neighbor) const { return (*weights)[neighbor.row]; }
};

/// Whether weights that sum to `sum` complete k. Ten weights of 0.1 complete 1.
inline bool completes(double sum, Index k) { return sum >= static_cast<double>(k) * (1 - 1e-12); }

/// Nearest first, and then the lower row.
void sort_by_distance(Span<Neighbor> neighbors);

/// Collects the answer to one query at a time. Up to kInPlace neighbours need no allocation.
class Gatherer : public kernels::Collector {
 public:
  Gatherer() = default;
  Gatherer(const Gatherer&) = delete;
  Gatherer& operator=(const Gatherer&) = delete;

  /// The rows of `removed`, unless it is null, are never taken.
  void start(const Goal& goal, const MetricSpace& space, const RowSet* removed, Index query_number,
             const double* point);
  /// Starts on the other's goal, for keys that the caller offers.
  void start_like(const Gatherer& other) { start(*other.goal_, *other.space_, nullptr, 0, nullptr); }
  const Goal& goal() const { return *goal_; }
  bool is_removed(std::int32_t row) const { return removed_ != nullptr && removed_->contains(row); }
  /// Takes one point if it comes before the limit, as the kernels do.
  void offer(Neighbor point);
  /// Leaves the answer in `neighbors()`.
  void finish();
  Span<const Neighbor> neighbors() const { return {found, count}; }
  /// Those of them that do not coincide with the query.
  Span<const Neighbor> others() const {
    const Neighbor* first = std::find_if(found, found + count, [](const Neighbor& n) { return n.key > 0; });
    return {first, found + count - first};
  }
  /// The answer of `count_within`.
  Index tally() const { return tally_; }

 private:
  static constexpr Index kInPlace = 64;

  void discard_unwanted();
  void keep_nearest();
  void keep_nearest_weight();
  void keep_within();
  void reserve(Index room);

  const Goal* goal_ = nullptr;
  const MetricSpace* space_ = nullptr;
  const RowSet* removed_ = nullptr;
  double radius_ = 0;
  Index tally_ = 0;
  std::array<Neighbor, kInPlace> in_place_;
  std::vector<Neighbor> overflow_;
};

}  // namespace patrec
