#pragma once

#include <vector>

#include "network/graph/graph.hpp"
#include "network/inference/elimination.hpp"

namespace patrec::network {

inline constexpr Index kNone = -1;

/// The steps of an elimination, of discrete variables or of Gaussians, gathered into a forest in which
/// children come before their parents.
class Cliques {
 public:
  Cliques() = default;
  /// Eliminates the `free` variables, the last `n_late` of them after the others. `scopes` lists those
  /// that share a factor, and may hold others too.
  Cliques(const Graph& graph, const std::vector<Index>& free, Index n_late, const Lists<>& scopes,
          SearchEffort effort);

  /// If so, there are no cliques.
  bool is_abandoned() const { return is_abandoned_; }
  Index size() const { return variables_.size(); }
  /// The cliques that eliminate no late variable, which come first.
  Index n_early() const { return n_early_; }
  /// In the order of their elimination: those that this clique eliminates, then its separator.
  Scope variables(Index clique) const { return variables_[clique]; }
  Index n_summed(Index clique) const { return n_summed_[clique]; }
  Scope separator(Index clique) const {
    const Scope all = variables_[clique];
    return {all.data() + n_summed_[clique], all.size() - n_summed_[clique]};
  }
  /// The clique that eliminates a variable, or kNone.
  Index home_of(Index variable) const { return homes_[variable]; }
  /// The first clique to eliminate one of these, which holds all of them that are free; or kNone.
  Index home_of(Scope scope) const;
  /// Adds a clique without variables, and returns its number.
  Index add_empty();

 private:
  void gather(const std::vector<Index>& free, Index n_early_steps, Lists<>& steps);

  bool is_abandoned_ = false;
  Index n_early_ = 0;
  Lists<> variables_;
  std::vector<Index> n_summed_;
  std::vector<Index> homes_;
};

}  // namespace patrec::network
