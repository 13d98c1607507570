#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "network/sampling/draws.hpp"
#include "network/sampling/strata.hpp"
#include "network/sampling/weight_sums.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace network {
namespace {

/// What the weights must be worth, in samples, for the estimates and their errors to be believed.
constexpr double kLeastEffectiveSize = 200;
/// The share of the posterior that the draws may be known to miss.
constexpr double kMostMissed = 0.05;

/// Takes a case with its log weight.
using TakeSample = FunctionRef<void(double log_weight, const Observations& sample)>;

/// Estimates marginals from draws of the ancestors of the evidence, exact or proposed.
class Estimator {
 public:
  Estimator(const Graph& graph, const Observations& known, std::vector<Index> targets, Index n_samples,
            std::uint64_t seed)
      : graph_(graph), known_(known), targets_(std::move(targets)), n_samples_(n_samples), seed_(seed) {
    Marks is_needed(graph.size());
    for (const Index v : targets_) {
      is_needed[v] = graph[v].kind != VariableKind::density;
      draws_values_ = draws_values_ || graph[v].kind == VariableKind::gaussian;
    }
    graph.mark_ancestors(is_needed);
    for (const Index v : graph.order()) {
      if (is_needed[v] && known.states[v] == kUnobserved) needed_.push_back(v);
    }
  }

  MarginalEstimates from(const Answers& exact) {
    exact_ = &exact;
    return estimate(0);
  }
  MarginalEstimates from(const Strata& proposal) {
    proposal_ = &proposal;
    return estimate(proposal.cost());
  }

 private:
  void draw_block(Index block, Index count, TakeSample take) const {
    Random random(seed_, block);
    std::optional<Proposal::Scratch> scratch;
    if (proposal_ != nullptr) scratch = proposal_->scratch();
    Observations sample;
    for (Index i = 0; i < count; ++i) {
      sample.states = known_.states;
      sample.values = known_.values;
      Code* states = sample.states.data();
      double* values = sample.values.data();
      if (!scratch) draw_posterior(*exact_, random, states, values);
      const double log_weight = scratch ? proposal_->draw(random, *scratch, states, values, draws_values_)
                                        : exact_->log_evidence(0);
      if (log_weight == -kInfinity) continue;
      draw_forward(graph_, needed_, random, states, values);
      take(log_weight, sample);
    }
  }

  /// The values of the heaviest among some draws, from which offsets do not cancel.
  Vector centres() const {
    Vector heaviest(known_.values.size());
    double most = -kInfinity;
    draw_block(0, draws_values_ ? kBlockSamples : 0, [&](double log_weight, const Observations& sample) {
      if (log_weight > most) heaviest = sample.values;
      most = std::max(most, log_weight);
    });
    return heaviest;
  }

  MarginalEstimates estimate(double proposal_cost) const {
    const Vector about = centres();
    const WeightSums none(graph_, targets_, about);
    const WeightSums sums = parallel_reduce(
        n_samples_, kBlockSamples, proposal_cost + kDrawCost * static_cast<double>(graph_.size()),
        none.bytes(), [&] { return WeightSums(none); },
        [&](WeightSums& into, Index begin, Index count, int /*worker*/) {
          draw_block(begin / kBlockSamples, count, [&](double log_weight, const Observations& sample) {
            into.add(log_weight, sample.states.data(), sample.values.data());
          });
        },
        [](WeightSums& into, const WeightSums& from) { into.merge(from); });
    require_any(sums);
    MarginalEstimates result{{}, {}, sums.effective_size(), sums.log_total() - std::log(n_samples_)};
    const double missed = proposal_ == nullptr ? 0 : proposal_->missed_share(n_samples_, result.log_evidence);
    const auto count = static_cast<double>(n_samples_);
    require(sums.effective_size() >= std::min(kLeastEffectiveSize, count / 2) &&
                missed <= kMostMissed + 2 * kMissableDraws / count,
            "the weights of these ", n_samples_,
            " samples are too uneven to tell their own error; raise n_samples, ",
            "or memory_limit until exact draws fit");
    // What no sample showed may still have this share, which two errors must cover.
    const double unseen = std::max(kMissableDraws / sums.effective_size(), missed);
    // Errors that rest on few samples are widened, as Student's t widens the normal.
    const double widening = 1 + 4 / sums.effective_size_of_errors();
    for (Index t = 0; t < length(targets_); ++t) {
      auto [marginal, errors] = sums.estimate(t, known_.states[targets_[t]] == kUnobserved ? unseen / 2 : 0);
      for (double& error : errors) error *= widening;
      result.marginals.push_back(std::move(marginal));
      result.standard_errors.push_back(std::move(errors));
    }
    return result;
  }

  void require_any(const WeightSums& sums) const {
    if (sums.log_total() == -kInfinity) {
      throw ImpossibleEvidence(concat("none of ", n_samples_, " samples agrees with the evidence, which is ",
                                      "impossible or very rare; draw more, or raise memory_limit"));
    }
  }

  const Graph& graph_;
  const Observations& known_;
  std::vector<Index> targets_;
  Index n_samples_;
  std::uint64_t seed_;
  std::vector<Index> needed_;  ///< the targets and their ancestors that are unobserved, parents first
  bool draws_values_ = false;
  const Answers* exact_ = nullptr;
  const Strata* proposal_ = nullptr;
};

}  // namespace
}  // namespace network

// The best proposal is the posterior itself, and only the ancestors of the evidence need fit the limit for
// it.
MarginalEstimates BayesianNetwork::likelihood_weighting(const Evidence& evidence,
                                                        const std::vector<Index>& variables, Index n_samples,
                                                        std::uint64_t random_state) const {
  const network::Graph& graph = complete_graph();
  require(n_samples > 0, "n_samples must be positive; got ", n_samples);
  const network::Observations known = network::read_evidence(graph, evidence);
  network::Estimator estimator(graph, known, network::marginal_targets(graph, variables), n_samples,
                               random_state);
  try {
    MarginalEstimates result;
    network::Inference(graph, {network::Goal::samples, {}, options_.memory_limit}, known)
        .solve(known, [&](const network::Answers& answers) {
          if (!answers.is_possible(0)) network::fail_impossible(graph, evidence);
          result = estimator.from(answers);
        });
    return result;
  } catch (const MemoryLimitExceeded&) {
    return estimator.from(network::Strata(graph, known, n_samples, random_state));
  }
}

}  // namespace patrec
