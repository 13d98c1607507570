#pragma once

#include <memory>
#include <vector>

#include "network/sampling/proposal.hpp"

namespace patrec::network {

/// Loopy propagation sees one explanation of the evidence, and a posterior may have several. So where the
/// weights are uneven the cases are divided by the state of a variable, and each part gets a proposal that
/// has seen that state too.
class Strata {
 public:
  /// The more samples are to follow, the more trials it may take.
  Strata(const Graph& graph, const Observations& known, Index n_samples, std::uint64_t seed);

  Proposal::Scratch scratch() const;
  /// As `Proposal::draw`.
  double draw(Random& random, Proposal::Scratch& scratch, Code* states, double* values,
              bool draws_values) const;
  /// The share of the posterior that the scouts saw and that so many draws could well have missed.
  double missed_share(Index n_samples, double log_evidence) const;
  double cost() const { return strata_[0].proposal->cost(); }

 private:
  struct Stratum {
    std::unique_ptr<Proposal> proposal;
    Proposal::Trial trial;
    double share = 0;  ///< of the draws
  };

  void add(Observations known, Index patience);
  /// The stratum that adds most to the error, or kNone if the weights are even enough.
  Index worst() const;
  double log_unit() const;
  void share_out();

  const Graph& graph_;
  Random seeds_;
  Index n_trials_ = 0;
  Scouts scouts_;
  double log_evidence_ = 0;  ///< as the first trials saw it
  std::vector<Stratum> strata_;
};

}  // namespace patrec::network
