#pragma once

#include <map>

#include "decision/calibration/claims.hpp"
#include "patrec/network.hpp"

// A network's posterior of a variable stands unless held-out rows refute it. Then it is calibrated as a
// classifier's is.
namespace patrec::network {

/// A variable's posterior in a held-out row.
struct Forecast {
  Index row = 0;
  std::int32_t truth = 0;
  double weight = 1;
  double gap_share = 0;  ///< among the variable's witnesses
  Vector posterior;
};

/// Whether the truths surprise the posteriors more than chance allows, or some state is too common or rare.
bool refute(const std::vector<Forecast>& forecasts);

/// The variables that screen this one off from the rest: its Markov blanket, seen through the hidden ones.
std::vector<Index> witnesses_of(const BayesianNetwork& network, Index variable,
                                const std::vector<bool>& is_hidden);
bool is_gap(const BayesianNetwork& network, const DataView& cases, Index row, Index variable);
double gap_share_of(const BayesianNetwork& network, const DataView& cases, Index row,
                    const std::vector<Index>& witnesses);

class Correction {
 public:
  /// `state_weights` are those that the network has learned from. The `untried` states keep its posterior.
  Correction(std::vector<Index> witnesses, const Vector& state_weights, std::vector<Index> untried,
             const std::vector<Forecast>& forecasts);
  Correction(const State& state, Index n_variables, Index n_states);

  /// Of the states. Corrected posteriors hold under them.
  const Vector& frequencies() const { return frequencies_; }
  /// Whether it is about a network of few rows, which has since learned from many times as many.
  bool is_outgrown(const Vector& state_weights) const;
  void apply(const BayesianNetwork& network, const DataView& cases, Matrix& posteriors) const;
  State state() const;

 private:
  /// With 0 for the untried states.
  Vector tried_frequencies() const;

  std::vector<Index> witnesses_;
  std::vector<Index> untried_;
  double weight_;
  Vector frequencies_;
  calibration::Claims claims_;
};

/// By variable.
using Corrections = std::map<Index, Correction>;

}  // namespace patrec::network
