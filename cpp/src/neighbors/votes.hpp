#pragma once

#include "neighbors/index.hpp"
#include "neighbors/row_classes.hpp"

namespace patrec {

/// Casts the votes of a query's neighbours, nearest first, up to any k.
class Ballot {
 public:
  /// Unless it is empty, `given` has a vote for each neighbour that k reaches, and replaces `votes`.
  Ballot(Span<const Neighbor> neighbors, const NeighborIndex& index, Votes votes,
         Span<const double> given = {})
      : neighbors_(neighbors), index_(index), votes_(votes), given_(given) {}

  /// Calls `cast(row, vote)` until the weight that has voted completes k, or none is left. Neighbours at one
  /// distance share what is left of k.
  template <class Cast>
  void advance_to(Index k, const Cast& cast) {
    while (next_ < neighbors_.size() && !completes(passed_ + used_, k)) {
      Index end = next_;
      double weight = 0;
      for (; end < neighbors_.size() && neighbors_[end].key == neighbors_[next_].key; ++end)
        weight += index_.weight(neighbors_[end].row);
      const double part = std::min(weight, static_cast<double>(k) - passed_);
      for (Index i = next_; i < end; ++i) {
        const double vote =
            given_.empty() ? closeness(neighbors_[i]) : given_[std::min(i, given_.size() - 1)];
        cast(neighbors_[i].row, index_.weight(neighbors_[i].row) * ((part - used_) / weight) * vote);
      }
      used_ = part;
      if (part < weight) break;
      passed_ += weight;
      used_ = 0;
      next_ = end;
    }
  }

 private:
  /// Relative to the nearest, so that it neither overflows nor divides by zero.
  double closeness(const Neighbor& neighbor) const {
    if (votes_ == Votes::uniform || neighbor.key == neighbors_[0].key) return 1;
    const double nearest = index_.space().distance(neighbors_[0].key);
    const double distance = index_.space().distance(neighbor.key);
    return nearest < distance ? nearest / distance : 1;
  }

  Span<const Neighbor> neighbors_;
  const NeighborIndex& index_;
  Votes votes_;
  Span<const double> given_;
  Index next_ = 0;
  double passed_ = 0;  ///< the weight of the neighbours before `next_`
  double used_ = 0;    ///< how much of the weight at that one's distance has voted
};

/// Turns the neighbours of queries into the log of each class's share of their vote.
class VoteCounter {
 public:
  /// The score of query q and class c goes to `values[q * query_stride + c * class_stride]`.
  struct Scores {
    double* values;
    Index query_stride;
    Index class_stride;
    double* closeness = nullptr;  ///< in the same layout, if it is wanted
    /// Adds one vote that the classes share by their frequencies. No class is then ruled out, and a vote for
    /// a rare class says more than one for a common class.
    bool for_calibration = false;
  };

  VoteCounter(const KNeighborsClassifier& classifier, const NeighborIndex& index, const RowClasses& codes,
              Index queries, Scores scores);

  /// May be called from many threads, once for each query.
  void count(Index query, Span<const Neighbor> neighbors);
  /// Completes the scores. A vote function is called here, once for all the queries.
  void finish() const;

 private:
  void write_closeness(Index query, Span<const Neighbor> neighbors) const;
  void write_scores(Index query, Span<const Neighbor> neighbors, Span<const double> given_votes) const;

  const KNeighborsClassifier& classifier_;
  const NeighborIndex& index_;
  const RowClasses& codes_;
  Scores scores_;
  double total_weight_;
  /// The neighbours that wait for a vote function.
  std::vector<std::vector<Neighbor>> waiting_;
};

}  // namespace patrec
