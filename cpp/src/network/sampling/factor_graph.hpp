#pragma once

#include <vector>

#include "network/continuous/islands.hpp"
#include "network/inference/cases.hpp"

namespace patrec::network {

/// The posterior of the unobserved discrete ancestors of the evidence, as a product of tables. Variables are
/// numbered in the order in which to draw them, where each is closely tied to those before it.
struct FactorGraph {
  struct Factor {
    std::vector<Index> scope;  ///< ascending, and never empty
    Vector logs;

    /// Divided by the greatest. A cell is zero only if it is impossible.
    Vector values() const;
  };
  struct Edge {
    Index factor;
    Index axis;
  };

  FactorGraph(const Graph& graph, const Observations& known);

  std::vector<Index> variables;  ///< their numbers in the network
  std::vector<Index> n_states;
  std::vector<Factor> factors;
  Lists<Edge> edges;        ///< by variable
  double log_constant = 0;  ///< the terms that involve no variable
  Islands islands;
  Marks is_tabulated;  ///< for each island; the others have too many configurations, and are in no factor
};

/// For each factor and axis, the message from that variable after loopy propagation. Its greatest entry is 1.
using Messages = std::vector<std::vector<Vector>>;
Messages propagate_in_loops(const FactorGraph& posterior);

/// Cases that a Markov chain found in the posterior, and that show what a proposal would miss.
using Scouts = std::vector<std::vector<Code>>;
/// `start` is a possible case. They take less work than `n_samples` draws, unless those are few.
Scouts send_scouts(const Graph& graph, const FactorGraph& posterior, const Observations& start,
                   Index n_samples, Random& random);

}  // namespace patrec::network
