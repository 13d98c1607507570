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

constexpr Index kMostTrials = 24;
/// Weights are flattened until they are worth this share of their number, so that no few draws decide.
constexpr double kLeastEffectiveShare = 0.1;
constexpr double kMostLeaning = 30;
/// A scout counts as no more than this many mean weights, so that no one of them decides.
constexpr double kHeaviestScout = 1000;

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

double log_mean_of_power(const Vector& log_weights, double power) {
  const double peak = *std::max_element(log_weights.begin(), log_weights.end());
  double total = 0;
  for (const double log_weight : log_weights) total += std::exp(power * (log_weight - peak));
  return power * peak + std::log(total / static_cast<double>(log_weights.size()));
}

}  // namespace

// It leaves the least size to the weights, if each of its states gets the best share of the draws.
Index Proposal::culprit(const Vector& offered, const Vector& squares) const {
  Index found = kNone;
  double least_size = kInfinity;
  for (Index v = 0; v < length(posterior_.variables); ++v) {
    double size = 0;
    for (Index s = starts_[v]; s < starts_[v + 1]; ++s) size += std::sqrt(offered[s] * squares[s]);
    if (size < least_size) found = posterior_.variables[v];
    least_size = std::min(least_size, size);
  }
  return found;
}

// The mean squared weight of draws is the evidence's probability times the mean weight of posterior cases.
void Proposal::confront(Trial& trial, const Scouts& scouts, double log_evidence) const {
  const Vector log_weights = log_weights_of(scouts);
  Vector squares(starts_.back());
  double total = 0;
  for (Index i = 0; i < length(scouts); ++i) {
    const double ratio = std::min(std::exp(log_weights[i] - log_evidence), kHeaviestScout);
    total += ratio;
    for (Index v = 0; v < length(posterior_.variables); ++v)
      squares[starts_[v] + scouts[i][posterior_.variables[v]]] += ratio;
  }
  if (total == 0) return;
  const double log_size = log_evidence + 0.5 * std::log(total / static_cast<double>(scouts.size()));
  if (log_size <= trial.log_size) return;
  trial.log_size = log_size;
  if (!trial.offered.empty()) trial.culprit = culprit(trial.offered, squares);
}

Proposal::Trial Proposal::try_out(std::uint64_t seed) const {
  const Index n = length(posterior_.variables);
  Array<Code> drawn(kTrialSamples, n);
  Vector log_weights(kTrialSamples);
  parallel_blocks(kTrialSamples, kBlockSamples, cost(), [&](Index begin, Index count, int /*worker*/) {
    Random random(seed, begin);
    Scratch scratch;
    scratch.make_room_for(*this);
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
  Vector squares(starts_.back());
  for (Index i = 0; i < kTrialSamples; ++i) {
    for (Index v = 0; v < n && log_weights[i] > -kInfinity; ++v) {
      wanted[starts_[v] + drawn(i, v)] += worth * weights[i];
      offered[starts_[v] + drawn(i, v)] += worth / n_alive;
      squares[starts_[v] + drawn(i, v)] += weights[i] * weights[i];
    }
  }
  Trial trial{{power, worth}, log_mean_of_power(log_weights, 1), 0.5 * log_mean_of_power(log_weights, 2)};
  trial.culprit = culprit(offered, squares);
  trial.offered = offered;
  trial.heaviest = known_.states;
  const Index heaviest = std::max_element(weights.begin(), weights.end()) - weights.begin();
  for (Index v = 0; v < n; ++v) trial.heaviest[posterior_.variables[v]] = drawn(heaviest, v);
  // Only what chance does not explain counts, or the noise of many variables would add up.
  trial.steps.resize(wanted.size());
  for (Index s = 0; s < length(wanted); ++s) {
    const double excess = std::log((wanted[s] + 1) / (offered[s] + 1));
    const double count = std::max(wanted[s], offered[s]);
    const double noise = std::sqrt(std::max(1 - count / worth, 0.0) / (count + 1));
    trial.steps[s] = std::copysign(std::max(std::abs(excess) - 1.5 * noise, 0.0), excess);
  }
  return trial;
}

Proposal::Trial Proposal::adapt(Random& seeds, Index patience, Index& n_trials) {
  Vector logs(starts_.back());
  Vector best_logs = logs;
  Trial best;
  for (Index round = 0, idle = 0; round < kMostTrials && idle <= patience; ++round, ++idle) {
    set_leanings(logs);
    const Trial trial = try_out(seeds.bits());
    ++n_trials;
    if (trial.merit > best.merit) {
      best = trial;
      best_logs = logs;
      idle = 0;
    }
    if (trial.steps.empty() || trial.merit > std::pair(1.0, kGoodEffectiveShare * kTrialSamples)) break;
    for (Index s = 0; s < length(logs); ++s)
      logs[s] = std::clamp(logs[s] + trial.steps[s], -kMostLeaning, kMostLeaning);
  }
  set_leanings(best_logs);
  return best;
}

}  // namespace patrec::network
