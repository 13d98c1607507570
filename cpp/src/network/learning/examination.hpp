#pragma once

#include "decision/held_out/trials.hpp"
#include "network/learning/corrections.hpp"

namespace patrec::network {

/// How a network came from its rows.
struct Recipe {
  std::function<BayesianNetwork(const DataView&)> refit;  ///< may be empty
  /// Whether more than their counts went into it: a search for arcs, or EM.
  bool is_intricate = false;
};

bool has_leaves(const BayesianNetwork& network);

/// Tries a network on the folds of a sample, which stands for `share` of all that it has learned from. Where
/// that holds too little of a variable to judge it, the `earlier` correction stays.
Corrections examine(const BayesianNetwork& network, const Recipe& recipe, const held_out::Trials& trials,
                    double share, const Corrections& earlier);

}  // namespace patrec::network
