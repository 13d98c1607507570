#pragma once

#include <vector>

#include "network/learning/regression.hpp"
#include "network/learning/statistics.hpp"
#include "runtime/function_ref.hpp"

namespace patrec::network {

/// Sets a network's parameters from what is known of its rows.
struct Learner {
  Graph& graph;
  const Marks& is_learned;
  const BayesianNetworkOptions& options;
  const FitContext& context;

  /// Sets the tables and Gaussians of greatest posterior.
  void maximise(const Vector& statistics, Ties ties = Ties::held) const;
  /// The same, but without a prior no state is left impossible, unless the present tables count and have it
  /// so.
  void finish(const Vector& statistics, bool tables_count) const;
  /// Up to a constant.
  double log_prior() const;
  /// The configurations of parents that the statistics know nothing of.
  Index count_empty_rows(const Vector& statistics) const;
};

/// Adds `prior` to each cell and normalises each row. A row without weight becomes uniform.
Vector normalised_rows(Span<const double> counts, Index width, double prior);

/// Fits a leaf's densities to the rows that observe it, each with a share in each configuration. A density
/// without any row takes them all.
void fit_leaf(Graph& graph, Index leaf, const DataView& x,
              FunctionRef<double(Index configuration, Index row)> share_of);
/// Whether the row allows the configuration of the leaf's parents.
bool allows(const Graph& graph, Index leaf, const DataView& x, Index configuration, Index row);

/// Gives every variable parameters from which EM can climb. `were_learned` says that the present ones came
/// from other rows.
void start_parameters(const Learner& learner, const DataView& x, const Marks& is_observed, bool were_learned);

struct EmResult {
  Vector statistics;
  Vector history;  ///< the mean log-likelihood before each step
  bool has_converged = false;
};

EmResult run_em(const Learner& learner, const DataView& x, const Gaps& gaps);

}  // namespace patrec::network
