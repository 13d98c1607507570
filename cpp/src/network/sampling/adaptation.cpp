// A proposal learns from its own draws where loopy propagation went wrong, or could not look.

#include <algorithm>
#include <cmath>
#include <utility>

#include "network/sampling/draws.hpp"
#include "network/sampling/proposal.hpp"
#include "runtime/constants.hpp"
#include "runtime/parallel.hpp"

namespace patrec::network {
namespace {

constexpr Index kTrialSamples = 8 * kBlockSamples;
constexpr Index kMostTrials = 24;
/// Trials without a better proposal before the search ends.
constexpr Index kTrialPatience = 5;
/// Weights are flattened until they are worth this share of their number, so that no few draws decide.
constexpr double kLeastEffectiveShare = 0.1;
/// A proposal with this share is left alone.
constexpr double kGoodEffectiveShare = 0.4;
constexpr double kMostLeaning = 30;

/// The weights to a power, with a sum of 1.
Vector flattened(const Vector& log_weights, double power) {
  const double peak = *std::max_element(log_weights.begin(), log_weights.end());
  Vector weights = log_weights;
  double total = 0;
  for (double& weight : weights) {
    weight = weight == -kInfinity ? 0 : std::exp(power * (weight - peak));
    total += weight;
  }
  for (double& weight : weights) weight /= total;
  return weights;
}

double effective_count(const Vector& weights) {
  double squares = 0;
  for (const double weight : weights) squares += weight * weight;
  return 1 / squares;
}

}  // namespace

struct Proposal::Trial {
  /// The power that the weights could bear and then their worth, both the more the better.
  std::pair<double, double> merit{0, 0};
  Vector steps;  ///< for the logs of the leanings
};

Proposal::Trial Proposal::try_out(std::uint64_t seed) const {
  const Index n = length(posterior_.variables);
  Array<Code> drawn(kTrialSamples, n);
  Vector log_weights(kTrialSamples);
  parallel_blocks(kTrialSamples, kBlockSamples, cost(), [&](Index begin, Index count, int /*worker*/) {
    Random random(seed, begin);
    Scratch scratch(*this);
    Observations sample = known_;
    for (Index i = begin; i < begin + count; ++i) {
      log_weights[i] = draw(random, scratch, sample.states.data(), sample.values.data(), false);
      for (Index v = 0; v < n; ++v) drawn(i, v) = sample.states[posterior_.variables[v]];
    }
  });
  const auto n_alive =
      static_cast<double>(kTrialSamples - std::count(log_weights.begin(), log_weights.end(), -kInfinity));
  if (n_alive == 0) return {};
  double power = 1;
  while (effective_count(flattened(log_weights, power)) < kLeastEffectiveShare * n_alive) power *= 0.8;
  const Vector weights = flattened(log_weights, power);
  const double worth = effective_count(weights);

  Vector wanted(starts_.back());
  Vector offered(starts_.back());
  for (Index i = 0; i < kTrialSamples; ++i) {
    for (Index v = 0; v < n && log_weights[i] > -kInfinity; ++v) {
      wanted[starts_[v] + drawn(i, v)] += worth * weights[i];
      offered[starts_[v] + drawn(i, v)] += worth / n_alive;
    }
  }
  // Only what chance does not explain counts, or the noise of many variables would add up.
  Trial trial{{power, worth}, Vector(wanted.size())};
  for (Index s = 0; s < length(wanted); ++s) {
    const double excess = std::log((wanted[s] + 1) / (offered[s] + 1));
    const double count = std::max(wanted[s], offered[s]);
    const double noise = std::sqrt(std::max(1 - count / worth, 0.0) / (count + 1));
    trial.steps[s] = std::copysign(std::max(std::abs(excess) - 1.5 * noise, 0.0), excess);
  }
  return trial;
}

void Proposal::adapt(std::uint64_t seed) {
  Random seeds(mix_bits(seed));
  Vector logs(starts_.back());
  Vector best = logs;
  std::pair<double, double> best_merit{0, 0};
  for (Index round = 0, idle = 0; round < kMostTrials && idle < kTrialPatience; ++round, ++idle) {
    set_leanings(logs);
    const Trial trial = try_out(seeds.bits());
    if (trial.merit > best_merit) {
      best_merit = trial.merit;
      best = logs;
      idle = 0;
    }
    if (trial.steps.empty() || trial.merit > std::pair(1.0, kGoodEffectiveShare * kTrialSamples)) break;
    for (Index s = 0; s < length(logs); ++s)
      logs[s] = std::clamp(logs[s] + trial.steps[s], -kMostLeaning, kMostLeaning);
  }
  set_leanings(best);
}

}  // namespace patrec::network
