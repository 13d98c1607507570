#pragma once

#include <array>
#include <vector>

#include "network/sampling/factor_graph.hpp"

namespace patrec::network {

/// Draws the ancestors of the evidence one by one, each from its factors given the variables before it and
/// loopy propagation's messages about those after it. For heavy tails it is a mixture, whose later parts
/// believe the messages less and less.
class Proposal {
 public:
  static constexpr Index kParts = 4;
  using ByPart = std::array<double, kParts>;

  /// What one thread draws with.
  struct Scratch {
    explicit Scratch(const Proposal& proposal);

    std::vector<Index> cells;  ///< of each factor, over the variables drawn so far
    std::vector<ByPart> shares;
    Vector memory;
    Vector equations;
  };

  Proposal(const Graph& graph, const Observations& known);

  /// Moves the proposal's marginals towards those that its own weighted draws show.
  void adapt(std::uint64_t seed);
  /// Draws into a case that holds the evidence, and returns the log weight. If that is -infinity, the
  /// case is unfinished. Gaussians are drawn only if `draws_values`.
  double draw(Random& random, Scratch& scratch, Code* states, double* values, bool draws_values) const;
  /// The rough arithmetic of a draw.
  double cost() const;

 private:
  struct Trial;

  void look_ahead(Index factor, const std::vector<Vector>& messages);
  void set_leanings(const Vector& logs);
  void weigh_states(Index variable, Scratch& scratch) const;
  double draw_states(Random& random, Scratch& scratch, Code* states) const;
  double draw_islands(Random& random, Scratch& scratch, const Code* states, double* values,
                      bool draws_values) const;
  Trial try_out(std::uint64_t seed) const;

  const Graph& graph_;
  const Observations& known_;
  FactorGraph posterior_;
  /// For each factor and axis, the factor over the axes up to that one, the later ones summed out.
  std::vector<std::vector<std::vector<ByPart>>> outlooks_;
  std::vector<Index> starts_;              ///< of each variable's states among all
  std::vector<ByPart> leanings_;           ///< a factor for each of those, which `adapt` learns
  std::vector<Index> usual_point_masses_;  ///< of each island that is not tabulated
};

}  // namespace patrec::network
