// Belief propagation that ignores the loops. Its answers only guide a sampler.

#include <algorithm>
#include <cmath>

#include "network/sampling/factor_graph.hpp"
#include "runtime/parallel.hpp"

namespace patrec::network {
namespace {

constexpr Index kMostSweeps = 60;
constexpr double kSettledChange = 1e-3;
/// The share of the old message that stays, which calms oscillations.
constexpr double kDamping = 0.3;
/// No message rules a state out, so none can make the sampler miss one.
constexpr double kLeastMessage = 1e-12;

class LoopyPropagation {
 public:
  explicit LoopyPropagation(const FactorGraph& posterior) : posterior_(posterior) {
    log_beliefs_.reserve(posterior.n_states.size());
    for (const Index n_states : posterior.n_states) log_beliefs_.emplace_back(n_states);
    for (const FactorGraph::Factor& factor : posterior.factors) {
      values_.push_back(factor.values());
      auto& own = log_messages_.emplace_back();
      own.reserve(factor.scope.size());
      for (const Index v : factor.scope) own.emplace_back(posterior.n_states[v]);
    }
  }

  Messages run() {
    const Index n_factors = length(values_);
    double change = 1;
    for (Index sweep = 0; sweep < kMostSweeps && change > kSettledChange; ++sweep) {
      check_interrupt();
      change = 0;
      for (Index i = 0; i < n_factors; ++i) {
        change = std::max(change, update(sweep % 2 == 0 ? n_factors - 1 - i : i, sweep < 2 ? 0 : kDamping));
      }
    }
    Messages messages(n_factors);
    for (Index f = 0; f < n_factors; ++f) messages[f] = inputs(f);
    return messages;
  }

 private:
  /// What each of a factor's variables has heard from its other factors.
  std::vector<Vector> inputs(Index factor) const {
    std::vector<Vector> messages = log_messages_[factor];
    for (Index axis = 0; axis < length(messages); ++axis) {
      Vector& message = messages[axis];
      const Vector& belief = log_beliefs_[posterior_.factors[factor].scope[axis]];
      for (Index s = 0; s < length(message); ++s) message[s] = belief[s] - message[s];
      const double peak = *std::max_element(message.begin(), message.end());
      for (double& value : message) value = std::max(std::exp(value - peak), kLeastMessage);
    }
    return messages;
  }

  /// The factor times all its inputs, summed onto each axis.
  std::vector<Vector> marginals(Index factor, const std::vector<Vector>& messages) const {
    std::vector<Vector> sums = messages;
    for (Vector& sum : sums) std::fill(sum.begin(), sum.end(), 0.0);
    const Index rank = length(messages);
    std::vector<Index> states(rank);
    for (double value : values_[factor]) {
      if (value > 0) {
        for (Index axis = 0; axis < rank; ++axis) value *= messages[axis][states[axis]];
        for (Index axis = 0; axis < rank; ++axis) sums[axis][states[axis]] += value;
      }
      for (Index axis = rank - 1; axis >= 0 && ++states[axis] == length(messages[axis]); --axis)
        states[axis] = 0;
    }
    return sums;
  }

  /// Returns the greatest change in the logarithm of a message.
  double update(Index factor, double damping) {
    const std::vector<Vector> heard = inputs(factor);
    std::vector<Vector> sums = marginals(factor, heard);
    double change = 0;
    for (Index axis = 0; axis < length(sums); ++axis) {
      Vector& sum = sums[axis];
      for (Index s = 0; s < length(sum); ++s) sum[s] /= heard[axis][s];
      const double peak = *std::max_element(sum.begin(), sum.end());
      Vector& belief = log_beliefs_[posterior_.factors[factor].scope[axis]];
      for (Index s = 0; s < length(sum) && peak > 0; ++s) {
        double& message = log_messages_[factor][axis][s];
        const double step = (1 - damping) * (std::log(std::max(sum[s] / peak, kLeastMessage)) - message);
        message += step;
        belief[s] += step;
        change = std::max(change, std::abs(step));
      }
    }
    return change;
  }

  const FactorGraph& posterior_;
  std::vector<Vector> values_;
  Messages log_messages_;  ///< from each factor to its variables
  std::vector<Vector> log_beliefs_;
};

}  // namespace

Messages propagate_in_loops(const FactorGraph& posterior) { return LoopyPropagation(posterior).run(); }

}  // namespace patrec::network
