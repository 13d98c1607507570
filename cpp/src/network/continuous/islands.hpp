#pragma once

#include <vector>

#include "network/continuous/equations.hpp"
#include "network/inference/cliques.hpp"
#include "runtime/random.hpp"

namespace patrec::network {

/// One case, as an island sees it.
struct IslandCase {
  const Graph& graph;
  const Code* states;  ///< with a state for each switch
  const double* values;
  double* memory;   ///< of the island's `size_of`
  double* scratch;  ///< of the islands' `scratch_size`
};

/// The continuous variables of a query, in groups that are independent once the discrete ones are known.
/// Given the states of an island's discrete parents, its switches, it is one joint Gaussian. A density leaf
/// is an island by itself, without equations.
class Islands {
 public:
  Islands() = default;
  /// The observed variables of a `sliced` case take no part in the elimination, and may part islands.
  Islands(const Graph& graph, const Marks& relevant, const Code* sliced, SearchEffort effort);

  Index size() const { return members_.size(); }
  /// The variables whose laws belong to the island.
  Scope members(Index island) const { return members_[island]; }
  /// Without those that are sliced or have one state.
  Scope switches(Index island) const { return switches_[island]; }
  /// The doubles that one configuration takes.
  Index size_of(Index island) const { return sizes_[island]; }
  Index scratch_size() const;
  /// The doubles of all configurations, each with two for its table.
  double total_size() const { return total_size_; }
  /// The same beyond the first of each island.
  double switching_size() const { return switching_size_; }
  bool is_addressable() const { return total_size_ < kAstronomicalCells; }

  /// Eliminates the island's unobserved variables, which leaves each one's law given later ones.
  Likelihood collect(Index island, const IslandCase& in) const;
  /// After `collect`: writes a draw of the unobserved variables or, without `random`, their means.
  void draw(Index island, const IslandCase& in, Random* random, double* values) const;
  /// After `collect`: makes each clique hold its posterior.
  void distribute(Index island, const IslandCase& in) const;
  /// After `distribute`: writes the moment cell, of weight 1, of a member, or of its inputs and itself.
  void moments(Index member, Scope variables, const IslandCase& in, double* cell) const;

 private:
  void link_cliques();
  void gather_members(const Graph& graph, const std::vector<Index>& continuous);
  void list_switches(const Graph& graph, const Code* sliced);
  Triangle triangle(Index clique, double* memory) const;
  void absorb_law(Index member, const IslandCase& in, Likelihood& likelihood) const;

  Cliques forest_;
  // By clique.
  std::vector<Index> parents_;
  Lists<> in_parent_;  ///< where the parent has the separator
  std::vector<Index> starts_;
  // By variable.
  std::vector<Index> law_homes_;  ///< the clique that takes its equation, or kNone
  Lists<> in_home_;               ///< where that has its inputs and itself
  // By island.
  Lists<> cliques_;
  Lists<> members_;
  Lists<> switches_;
  std::vector<Index> sizes_;

  Index widest_ = 0;
  Index largest_family_ = 0;
  double total_size_ = 0;
  double switching_size_ = 0;
};

}  // namespace patrec::network
