#pragma once

#include "neighbors/segment.hpp"

namespace patrec {

/// Training rows, arranged for exact search. Rows are numbered from 0 among those that were indexed, and a
/// removed row keeps its number until `compacted`.
///
/// The rows lie in segments, each over twice as long as the next, so a row that is added is copied a few
/// times in all. Copies share the segments, and a change to a copy leaves the others, and searches of them,
/// as they were.
class NeighborIndex {
 public:
  /// Receives one finished query, on the thread of `worker`.
  using Visitor = FunctionRef<void(Index query, const Gatherer& answer, int worker)>;
  using GroupVisitor = FunctionRef<void(Span<const Index> queries, const Gatherer& answer, int worker)>;

  /// `typical_k` guides the choice of algorithm.
  NeighborIndex(const SearchOptions& options, const DataView& x, Index typical_k);
  NeighborIndex(const SearchOptions& options, Index n_features, const State& state, Index typical_k);
  State state() const;

  // If one of these two throws, the index must be discarded.
  /// Appends rows, which are numbered after all the earlier training rows.
  void add(const DataView& x);
  /// Takes ascending rows that are still there.
  void remove(Span<const Index> rows);
  /// Whether so many rows were removed that they have paid for `compacted`.
  bool is_wasteful() const { return 4 * removed_.size() > end(); }
  /// An index of `rows_left()`, numbered anew.
  NeighborIndex compacted() const;

  /// One past the last row, removed or not.
  Index end() const { return segments_.empty() ? 0 : segments_.back()->first() + segments_.back()->size(); }
  /// The rows that can be found.
  Index size() const { return end() - removed_.size(); }
  std::vector<Index> rows_left() const;
  const MetricSpace& space() const { return space_; }
  bool uses_tree() const { return !segments_.empty() && segments_[0]->tree() != nullptr; }
  double weight(Index row) const { return weights_[row]; }
  double total_weight() const { return weights_.total(); }
  double least_weight() const { return weights_.least(); }
  Index n_training_rows() const { return n_training_rows_; }
  /// A row's number in the data that was fitted and added, where rows of weight zero count too.
  Index training_row(Index row) const { return training_rows_.empty() ? row : training_rows_[row]; }
  std::vector<Index> training_rows(std::vector<Index> rows) const {
    for (Index& row : rows) row = training_row(row);
    return rows;
  }
  /// The reverse; empty if that row cannot be found.
  std::optional<Index> row_of(Index training_row) const;
  /// Of the rows that are left; row-major and unscaled.
  Matrix points() const;
  /// Searches run their own parallel loops, on large batches.
  ScoringPlan scoring_plan() const { return {1024 * kTileRows, 0, query_cost()}; }

  /// Throws if all the rows together weigh less than k.
  void require_weight(Index k) const;
  /// Enough of the nearest rows to weigh k, which they must be able to.
  Goal weight_goal(Index k) const;
  Goal leave_out_goal(Index k) const;

  void search(const DataView& x, const Goal& goal, Visitor visit) const;
  /// Finds at least the nearest rows that weigh k, and all that are tied with the last of those.
  void search_with_ties(const DataView& x, Index k, Visitor visit) const;
  /// `rows_left()` are the queries, and find themselves too.
  void search_own_rows(const Goal& goal, Visitor visit) const;
  /// Searches once for each group of identical rows among `rows_left()`, or of identical rows of `x`.
  void search_distinct(const Goal& goal, GroupVisitor visit) const;
  void search_distinct(const DataView& x, const Goal& goal, GroupVisitor visit) const;

 private:
  struct Batch;

  double query_cost() const;
  const Segment& segment_of(Index row) const;
  /// What is stored of some rows, `space().cols()` apart.
  void read(Span<const Index> rows, double* out) const;
  void read_points(Span<const Index> rows, double* out) const;
  SparseRows read_sparse(Span<const Index> rows) const;

  /// Numbers and weighs rows that are about to follow the others.
  void enrol(const DataView& x);
  /// Makes these stored rows a last segment. If it is the only one, it sets the scale.
  void append(Index count, RowSource stored);
  void append(const SparseRows& stored);
  void append_made(FunctionRef<std::shared_ptr<const Segment>()> make);
  /// Drops the segments that new rows should be merged with, and returns their rows.
  std::vector<Index> give_way(Index count, double largest);
  void require_resolution(Index first) const;
  void require_square() const;

  void start(Gatherer& gatherer, const Goal& goal, Index query, const double* point) const {
    gatherer.start(goal, space_, &removed_, query, point);
  }
  void search_segments(Span<Gatherer> gatherers) const;
  void search_points(Index count, RowSource source, const Goal& goal, Visitor visit) const;
  void search_distinct_points(Index count, RowSource source, const Goal& goal, GroupVisitor visit) const;
  /// For sparse points and precomputed distances, where queries share no work.
  void search_singly(Index count, RowSource source, const Goal& goal, Visitor visit) const;
  void search_tree(const Batch& batch) const;
  void search_brute(const Batch& batch) const;

  MetricSpace space_;
  SearchAlgorithm algorithm_;
  Index typical_k_;
  bool is_sparse_;
  std::vector<std::shared_ptr<const Segment>> segments_;
  RowSet removed_;
  RowWeights weights_;
  Index n_training_rows_ = 0;
  Appendable<Index> training_rows_;  ///< empty while each row is its own number
};

}  // namespace patrec
