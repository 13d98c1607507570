#include "network/learning/corrections.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "decision/decider.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"

namespace patrec::network {
namespace {

// A level takes the forecasts with up to this share of gaps, and the last those with nothing but gaps.
constexpr double kMostGaps[] = {0.2, 0.6, 0.999, 1};
constexpr Index kFewestForecasts = 40;

/// A sum of terms that have mean 0 if the posteriors are right.
struct Excess {
  void add(double weight, double term, double own_variance) {
    sum += weight * term;
    variance += weight * weight * own_variance;
    squared_weight += (weight * weight - squared_weight) / ++count;
  }
  /// Rare events are far from normal, so the error is at least the `term` of one.
  double in_standard_errors(double term) const {
    return sum / std::sqrt(variance + squared_weight * term * term);
  }

  double sum = 0;
  double variance = 0;
  double squared_weight = 0;  ///< on average
  double count = 0;
};

double total_of(const Vector& weights) { return std::accumulate(weights.begin(), weights.end(), 0.0); }

/// A state that was never seen gets half a case.
Vector frequencies_of(Vector weights, Index cases) {
  const double half_a_case = std::min(total_of(weights) / static_cast<double>(cases), 1.0) / 2;
  for (double& weight : weights) weight = std::max(weight, half_a_case);
  return normalised(std::move(weights));
}

calibration::Level level_of(const std::vector<const Forecast*>& forecasts, const Vector& frequencies,
                            const calibration::Claims& claims) {
  EvidenceTable cases(length(forecasts), length(frequencies), true);
  std::vector<std::int32_t> truths;
  Vector weights;
  for (Index r = 0; r < cases.rows; ++r) {
    for (Index s = 0; s < cases.classes(); ++s) cases.scores(s, r) = std::log(forecasts[r]->posterior[s]);
    cases.gap_shares[r] = forecasts[r]->gap_share;
    truths.push_back(forecasts[r]->truth);
    weights.push_back(forecasts[r]->weight);
  }
  calibration::Level level =
      learn_level(std::move(cases), {std::move(truths), std::move(weights), frequencies}, claims,
                  ScoreKind::log_posterior);
  level.true_posteriors = level.closeness = {};
  return level;
}

}  // namespace

bool refute(const std::vector<Forecast>& forecasts) {
  Excess surprise;
  std::vector<Excess> counts(forecasts[0].posterior.size());
  for (const Forecast& one : forecasts) {
    double entropy = 0;
    double square = 0;
    for (Index s = 0; s < length(counts); ++s) {
      const double p = one.posterior[s];
      const double nats = p > 0 ? -std::log(p) : 0;
      entropy += p * nats;
      square += p * nats * nats;
      counts[s].add(one.weight, (s == one.truth ? 1 : 0) - p, p * (1 - p));
    }
    surprise.add(one.weight, -std::log(one.posterior[one.truth]) - entropy, square - entropy * entropy);
  }
  return surprise.in_standard_errors(3) > 2 ||
         std::any_of(counts.begin(), counts.end(),
                     [](const Excess& count) { return std::abs(count.in_standard_errors(1)) > 3; });
}

std::vector<Index> witnesses_of(const BayesianNetwork& network, Index variable,
                                const std::vector<bool>& is_hidden) {
  std::vector<bool> is_reached(network.n_variables());
  is_reached[variable] = true;
  std::vector<Index> witnesses;
  for (std::vector<Index> open{variable}; !open.empty();) {
    const Index from = open.back();
    open.pop_back();
    const auto reach = [&](Index v) {
      if (!is_reached[v]) (is_hidden[v] ? open : witnesses).push_back(v);
      is_reached[v] = true;
    };
    for (Index child = 0; child < network.n_variables(); ++child) {
      const std::vector<Index>& parents = network.parents(child);
      if (child != from && std::find(parents.begin(), parents.end(), from) == parents.end()) continue;
      reach(child);
      std::for_each(parents.begin(), parents.end(), reach);
    }
  }
  return witnesses;
}

bool is_gap(const BayesianNetwork& network, const DataView& cases, Index row, Index variable) {
  const double cell = cases.at(row, variable);
  return std::isnan(cell) || (cell == -1 && !network.states(variable).empty());
}

double gap_share_of(const BayesianNetwork& network, const DataView& cases, Index row,
                    const std::vector<Index>& witnesses) {
  const auto gaps = std::count_if(witnesses.begin(), witnesses.end(),
                                  [&](Index v) { return is_gap(network, cases, row, v); });
  return static_cast<double>(gaps) / static_cast<double>(std::max<Index>(length(witnesses), 1));
}

Correction::Correction(std::vector<Index> witnesses, const Vector& state_weights, std::vector<Index> untried,
                       const std::vector<Forecast>& forecasts)
    : witnesses_(std::move(witnesses)),
      untried_(std::move(untried)),
      weight_(total_of(state_weights)),
      frequencies_(frequencies_of(state_weights, length(forecasts))),
      claims_(tried_frequencies()) {
  std::vector<const Forecast*> levels[std::size(kMostGaps)];
  std::set<std::pair<Index, Index>> counted;
  const Vector frequencies = tried_frequencies();
  for (const Forecast& one : forecasts) {
    if (frequencies[one.truth] == 0) continue;
    const Index level =
        std::lower_bound(std::begin(kMostGaps), std::end(kMostGaps), one.gap_share) - kMostGaps;
    if (counted.emplace(level, one.row).second) levels[level].push_back(&one);
  }
  Index enough = 0;
  for (const auto& level : levels) enough = std::clamp(length(level), enough, kFewestForecasts);
  for (const auto& level : levels) {
    if (2 * length(level) >= enough) claims_.rows.push_back(level_of(level, frequencies, claims_));
  }
}

Correction::Correction(const State& state, Index n_variables, Index n_states)
    : witnesses_(state["witnesses"].vector<Index>()),
      untried_(state["untried"].vector<Index>()),
      weight_(state["weight"].real()),
      frequencies_(checked_priors("frequencies", state["frequencies"].vector(n_states), n_states)),
      claims_(tried_frequencies()) {
  for (const Index v : witnesses_) {
    if (v < 0 || v >= n_variables) state["witnesses"].reject("numbers of variables");
  }
  claims_.rows = calibration::levels_from(state["levels"], n_states);
  if (claims_.rows.empty()) state["levels"].reject("at least one level");
}

Vector Correction::tried_frequencies() const {
  Vector frequencies = frequencies_;
  for (const Index s : untried_) {
    require(s >= 0 && s < length(frequencies), "an untried state must be one of the variable's");
    frequencies[s] = 0;
  }
  require(total_of(frequencies) > 0, "a correction needs a state that was tried");
  return normalised(std::move(frequencies));
}

State Correction::state() const {
  State state = State::map().set("witnesses", witnesses_).set("frequencies", frequencies_);
  return state.set("untried", untried_).set("weight", weight_).set("levels", state_of_levels(claims_.rows));
}

bool Correction::is_outgrown(const Vector& state_weights) const {
  return weight_ < 100 && total_of(state_weights) > 4 * weight_;
}

void Correction::apply(const BayesianNetwork& network, const DataView& cases, Matrix& posteriors) const {
  DecisionRule rule;
  rule.priors = tried_frequencies();
  const Decider decider({ScoreKind::log_posterior, rule.priors, 1, &claims_}, rule);
  const auto cost = static_cast<double>(100 * posteriors.cols() + 10 * length(witnesses_));
  parallel_blocks(cases.rows(), kTileRows, cost, [&](Index begin, Index count, int) {
    EvidenceTable table(count, posteriors.cols(), false);
    for (Index r = 0; r < count; ++r) {
      for (Index s = 0; s < posteriors.cols(); ++s) table.scores(s, r) = std::log(posteriors(begin + r, s));
      table.gap_shares[r] = gap_share_of(network, cases, begin + r, witnesses_);
    }
    decider.posteriors(table.tile(0), false);
    for (Index r = 0; r < count; ++r) {
      double* row = posteriors.row(begin + r);
      double left = 1;
      for (const Index s : untried_) left -= row[s];
      for (Index s = 0; s < posteriors.cols(); ++s) {
        if (rule.priors[s] > 0) row[s] = std::max(left, 0.0) * table.scores(s, r);
      }
    }
  });
}

}  // namespace patrec::network
