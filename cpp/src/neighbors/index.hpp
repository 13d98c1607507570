#pragma once

#include "neighbors/product_filter.hpp"
#include "neighbors/sparse_points.hpp"

namespace patrec {

/// Training rows, arranged for exact search. Rows are numbered from 0 among those that are indexed.
class NeighborIndex {
 public:
  /// Receives one finished query, on the thread of `worker`.
  using Visitor = FunctionRef<void(Index query, const Gatherer& answer, int worker)>;
  using GroupVisitor = FunctionRef<void(Span<const Index> queries, const Gatherer& answer, int worker)>;

  /// `typical_k` guides the choice of algorithm.
  NeighborIndex(const SearchOptions& options, const DataView& x, Index typical_k);
  NeighborIndex(const SearchOptions& options, Index n_features, const State& state, Index typical_k);
  State state() const;

  Index size() const { return tree_ ? tree_->points().rows() : sparse_->size(); }
  const MetricSpace& space() const { return space_; }
  bool uses_tree() const { return uses_tree_; }
  /// Weights are in the unit that k counts: see `weight_unit`.
  double weight(Index row) const { return weights_.empty() ? 1 : weights_[row]; }
  double total_weight() const { return total_weight_; }
  double least_weight() const { return least_weight_; }
  Index n_training_rows() const { return n_training_rows_; }
  /// A row's number in the data that was fitted, where rows of weight zero count too.
  Index training_row(Index row) const { return training_rows_.empty() ? row : training_rows_[row]; }
  /// Row-major and unscaled.
  Matrix points() const;
  /// Searches run their own parallel loops, on large batches.
  ScoringPlan scoring_plan() const { return {1024 * kTileRows, 0, query_cost_}; }

  /// Throws if all the rows together weigh less than k.
  void require_weight(Index k) const;
  /// Enough of the nearest rows to weigh k, which they must be able to.
  Goal weight_goal(Index k) const;
  Goal leave_out_goal(Index k) const;

  void search(const DataView& x, const Goal& goal, Visitor visit) const;
  /// Finds at least the nearest rows that weigh k, and all that are tied with the last of those.
  void search_with_ties(const DataView& x, Index k, Visitor visit) const;
  /// The indexed rows are the queries, and find themselves too.
  void search_own_rows(const Goal& goal, Visitor visit) const;
  /// Searches once for each group of identical indexed rows, or of identical rows of `x`.
  void search_distinct(const Goal& goal, GroupVisitor visit) const;
  void search_distinct(const DataView& x, const Goal& goal, GroupVisitor visit) const;

 private:
  using PointSource = Panels<double>::RowSource;
  struct Batch;

  void arrange(SearchAlgorithm algorithm, Index size, PointSource source);
  void arrange_sparse(SparseRows points);
  KdTree build_tree(SearchAlgorithm algorithm, Panels<double> points) const;
  void plan_searches(SearchAlgorithm algorithm, Index typical_k);
  /// The mean work of a search for some of the tree's own points.
  double tree_steps(const KdTree& tree, Index k) const;
  double tree_cost(Index k) const;
  double brute_cost(Index size) const;
  void set_weights(Vector weights);

  void search_points(Index count, PointSource source, const Goal& goal, Visitor visit) const;
  void search_distinct_points(Index count, PointSource source, const Goal& goal, GroupVisitor visit) const;
  /// For sparse points and precomputed distances, where queries share no work.
  void search_singly(Index count, PointSource source, const Goal& goal, Visitor visit) const;
  void read_precomputed(Gatherer& gatherer) const;
  void search_tree(const Batch& batch) const;
  void search_brute(const Batch& batch) const;

  MetricSpace space_;
  /// One of these two holds the points.
  std::optional<KdTree> tree_;
  std::optional<SparsePoints> sparse_;
  bool uses_tree_ = false;
  double query_cost_ = 0;  ///< rough arithmetic operations
  std::optional<ProductFilter> filter_;
  Vector weights_;
  double total_weight_ = 0;
  double least_weight_ = 1;
  Index n_training_rows_ = 0;
  std::vector<Index> training_rows_;
};

}  // namespace patrec
