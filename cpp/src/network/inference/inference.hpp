#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <vector>

#include "network/continuous/island_pass.hpp"
#include "network/inference/propagation.hpp"
#include "runtime/function_ref.hpp"

namespace patrec::network {

struct Query {
  Goal goal = Goal::evidence;
  std::vector<Index> variables;  ///< that are asked about, or must take part
  Index memory_limit = 0;
};

/// The results for a few consecutive cases.
class Answers {
 public:
  Answers(Index first, const Cases& cases, const Propagation& propagation, const IslandPass& islands,
          const Posteriors& posteriors)
      : first_(first), cases_(cases), propagation_(propagation), islands_(islands), posteriors_(posteriors) {}

  /// The number of the first case within the block.
  Index first() const { return first_; }
  Index count() const { return cases_.count; }
  Index lanes() const { return cases_.lanes; }
  double log_evidence(Index lane) const { return propagation_.log_evidence(lane) + islands_.log_scale(); }
  bool is_possible(Index lane) const;
  /// The posterior for a variable (0 for the joint), as cells x lanes. It sums to 1 up to rounding.
  const double* posterior(Index id) const { return posteriors_.values + posteriors_.starts[id] * lanes(); }
  /// One lane of the same, normalised.
  void copy_posterior(Index id, Index lane, Span<double> out) const;
  /// A discrete variable's posterior, or a Gaussian's mean and variance.
  void copy_marginal(const Graph& graph, Index variable, Index lane, double* out) const;
  const Propagation& propagation() const { return propagation_; }
  const IslandPass& islands() const { return islands_; }

 private:
  Index first_;
  const Cases& cases_;
  const Propagation& propagation_;
  const IslandPass& islands_;
  Posteriors posteriors_;
};

/// Bytes that threads borrow, so that together they stay within a limit.
class MemoryBudget {
 public:
  explicit MemoryBudget(Index bytes) : limit_(bytes) {}

  /// Waits until the bytes are free, or nothing is lent.
  void borrow(Index bytes);
  void give_back(Index bytes);

 private:
  Index limit_;
  Index lent_ = 0;
  std::mutex mutex_;
  std::condition_variable returned_;
};

/// Answers one query for many cases. A small network has one tree for all evidence, compiled once.
/// A large one gets a tree for each case, without its observed variables and those that cannot matter.
class Inference {
 public:
  /// For a batch of about `n_cases`.
  Inference(const Graph& graph, Query query, Index n_cases);
  /// For this case alone.
  Inference(const Graph& graph, Query query, const Observations& known);

  /// How many cases to give `solve` at a time, and the rough arithmetic for each.
  Index block_cases() const;
  double case_cost() const;
  /// Hands the answers to `take`. May be called from many threads at once.
  void solve(const Observations& known, FunctionRef<void(const Answers&)> take) const;

 private:
  void lay_out_posteriors();
  void choose_shared_tree(Index n_cases);
  Marks relevant_to(const Code* states, const std::vector<Index>& targets) const;
  JunctionTree reduced_tree(const Code* states, const std::vector<Index>& targets) const;
  std::vector<JunctionTree> plan(const Code* states) const;
  void divide(const Code* states, const std::vector<Index>& targets, JunctionTree tree,
              std::vector<JunctionTree>& pieces) const;
  std::vector<Index> half_of_targets(const Code* states, const std::vector<Index>& targets) const;
  double bytes_for(const JunctionTree& tree, Index lanes) const;
  bool fits(const JunctionTree& tree, Index lanes = 1) const;
  void require_fit(const JunctionTree& tree) const;

  const Graph& graph_;
  Query query_;
  Evidence soft_;
  std::vector<const double*> likelihoods_;
  std::vector<Index> posterior_starts_;
  Index posterior_cells_ = 0;
  std::shared_ptr<const JunctionTree> shared_tree_;
  Index lanes_ = 1;
  mutable MemoryBudget budget_;
};

}  // namespace patrec::network
