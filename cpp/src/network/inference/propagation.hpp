#pragma once

#include <array>
#include <vector>

#include "network/inference/junction_tree.hpp"
#include "runtime/random.hpp"

namespace patrec::network {

/// What a propagation is for.
enum class Goal : std::uint8_t {
  evidence,     ///< the probability of the evidence alone
  explanation,  ///< the most probable states
  samples,      ///< draws from the posterior
  marginals,
  joint,
  families  ///< the posterior of each variable with its parents
};

/// What an island of continuous variables leaves, with a cell for each configuration of its switches.
struct IslandTable {
  double* logs = nullptr;  ///< of the likelihood, less the greatest
  double* posterior = nullptr;
};

/// Up to kCaseLanes cases that go through a tree together.
struct Cases {
  const Code* states = nullptr;  ///< cases x variables
  Index count = 1;
  Index lanes = 1;
  /// For each variable, its likelihood vector or null; null if there is no soft evidence at all.
  const double* const* likelihoods = nullptr;
  /// One for each island of the tree. They come in one lane.
  const IslandTable* islands = nullptr;
};

/// Where posteriors go: the table for a link with id i starts at cell `starts[i]` of `values`, or
/// is not wanted if that is negative. Cells that contradict sliced evidence are not written.
struct Posteriors {
  const Index* starts = nullptr;
  double* values = nullptr;
};

/// Message passing on a junction tree, for sums and maxima alike.
///
/// It works on probabilities, rescaled now and then. That cannot save a table whose cells differ by
/// more than the range of a double, so if the processor reports an underflow it starts again on
/// logarithms.
class Propagation {
 public:
  /// The doubles of working memory that `run` needs.
  static double memory_size(const JunctionTree& tree, Goal goal, Index lanes);

  Propagation(const Graph& graph, Goal goal) : graph_(graph), goal_(goal) {}

  /// `memory` and the tree must outlive any call of `explain` or `draw`.
  void run(const JunctionTree& tree, const Cases& cases, const Posteriors& posteriors, double* memory);
  double log_evidence(Index lane) const { return log_evidence_[lane]; }
  /// Writes the most probable state of each variable that is maximised over.
  void explain(Index lane, Code* states) const;
  /// Writes a draw of each variable of the tree.
  void draw(Random& random, Code* states) const;

 private:
  struct Arithmetic;
  template <class T>
  struct Operand {
    T* values;
    kernels::BlockMap map;
  };

  void collect(const Arithmetic& arithmetic);
  void gather_inputs(Index clique, bool as_logs);
  const double* likelihood_of(Index variable);
  const double* logarithms_of(const double* values, Index count);
  const double* exponentials_of(const double* logs, Index count);
  /// Memory that lasts until the next clique.
  double* temporary(Index size);
  void multiply_and_reduce(const Clique& clique, const Arithmetic& arithmetic);
  void rescale_message(const Clique& clique, bool as_logs);
  void exponentiate(const Clique& clique);
  void distribute();
  bool is_wanted(const Link& link) const;
  void gather_outputs(Index clique);
  void accumulate_for_draws();
  template <class Choose>
  void descend(Index lane, Code* states, const Choose& choose) const;

  Index slice_start(const Link& link) const {
    return tree_->is_sliced() ? graph_.cell(tree_->scope(link), cases_.states) : 0;
  }
  double* table(const Clique& clique) const { return tables_ + clique.table_start * cases_.lanes; }
  /// The clique's table summed onto its separator.
  double* upward(const Clique& clique) const { return upward_ + clique.message_start * cases_.lanes; }
  /// First the rescaled upward message, if there is one; later the separator's posterior.
  double* downward(const Clique& clique) const { return downward_ + clique.message_start * cases_.lanes; }

  const Graph& graph_;
  Goal goal_;
  const kernels::FactorKernels& kernels_ = kernels::factors();
  const JunctionTree* tree_ = nullptr;
  Cases cases_;
  Posteriors posteriors_;
  double* upward_ = nullptr;
  double* downward_ = nullptr;
  double* tables_ = nullptr;
  double* single_lane_block_ = nullptr;
  std::array<double, kernels::kCaseLanes> log_evidence_{};

  // For the clique at hand.
  std::vector<Operand<const double>> shared_inputs_;  ///< the same for every lane
  std::vector<Operand<const double>> lane_inputs_;
  std::vector<Operand<double>> outputs_;
  std::vector<Vector> temporaries_;
  Index n_temporaries_ = 0;
  Marks is_needed_;
};

}  // namespace patrec::network
