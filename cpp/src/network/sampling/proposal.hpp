#pragma once

#include <array>
#include <utility>
#include <vector>

#include "network/sampling/factor_graph.hpp"
#include "runtime/constants.hpp"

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
    void make_room_for(const Proposal& proposal);

    std::vector<Index> cells;  ///< of each factor, over the variables drawn so far
    std::vector<ByPart> shares;
    Vector memory;
    Vector equations;
  };

  /// What some draws showed.
  struct Trial {
    /// The power that the weights could bear and then their worth, both the more the better.
    std::pair<double, double> merit{0, 0};
    double log_mean = -kInfinity;  ///< of the weights
    double log_size = -kInfinity;  ///< their root mean square
    /// The variable whose state tells most of a draw's weight, by its number in the network.
    Index culprit = kNone;
    Vector offered = {};              ///< how often each state was drawn
    std::vector<Code> heaviest = {};  ///< a case
    Vector steps = {};                ///< for the logs of the leanings
  };
  static constexpr Index kTrialSamples = 1024;
  /// Weights that are worth this share of their number are left alone.
  static constexpr double kGoodEffectiveShare = 0.5;

  Proposal(const Graph& graph, Observations known);
  Proposal(const Proposal&) = delete;
  Proposal& operator=(const Proposal&) = delete;
  ~Proposal() = default;

  const Observations& known() const { return known_; }
  const FactorGraph& posterior() const { return posterior_; }
  /// Moves the proposal's marginals towards those that its own weighted draws show, until `patience` trials
  /// bring nothing better. Returns the best, and counts them in `n_trials`.
  Trial adapt(Random& seeds, Index patience, Index& n_trials);
  /// The log weight that each scout would have as a draw; -infinity if it disagrees with what is known.
  Vector log_weights_of(const Scouts& scouts) const;
  /// If the scouts show heavier weights than the trial's own draws did, it gets their size and culprit.
  void confront(Trial& trial, const Scouts& scouts, double log_evidence) const;
  /// Draws into a case that holds the evidence, and returns the log weight. If that is -infinity, the
  /// case is unfinished. Gaussians are drawn only if `draws_values`.
  double draw(Random& random, Scratch& scratch, Code* states, double* values, bool draws_values) const;
  /// The rough arithmetic of a draw.
  double cost() const;
  Index bytes() const;

 private:
  void look_ahead(Index factor, const std::vector<Vector>& messages);
  void set_leanings(const Vector& logs);
  void weigh_states(Index variable, Scratch& scratch) const;
  /// Without `random`, it follows the given states.
  double draw_states(Random* random, Scratch& scratch, Code* states) const;
  /// Without `random`, it only weighs them.
  double draw_islands(Random* random, Scratch& scratch, const Code* states, double* values) const;
  /// `squares` has, for each state, the sum of the squared weights of the draws with it.
  Index culprit(const Vector& offered, const Vector& squares) const;
  Trial try_out(std::uint64_t seed) const;

  const Graph& graph_;
  Observations known_;
  FactorGraph posterior_;
  /// For each factor and axis, the factor over the axes up to that one, the later ones summed out.
  std::vector<std::vector<std::vector<ByPart>>> outlooks_;
  Lists<const ByPart*> edge_outlooks_;     ///< the same, as the posterior lists its edges
  std::vector<Index> starts_;              ///< of each variable's states among all
  std::vector<ByPart> leanings_;           ///< a factor for each of those, which `adapt` learns
  std::vector<Index> usual_point_masses_;  ///< of each island that is not tabulated
};

}  // namespace patrec::network
