#include "network/sampling/strata.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "network/sampling/draws.hpp"

namespace patrec::network {
namespace {

constexpr Index kLeastTrials = 40;
constexpr Index kMostStrata = 64;
constexpr Index kMostStrataBytes = 1U << 25U;
/// Trials without a better proposal before the first one, and a later one, stays as it is.
constexpr Index kFirstPatience = 5;
constexpr Index kLaterPatience = 0;
/// The share of the draws that the strata get alike, in case a trial has missed what one holds.
constexpr double kEvenShare = 0.2;

/// Point masses are counted against the configurations at hand, so those of two strata do not compare.
bool has_exact_law(const Graph::Node& node) {
  const Index width = node.width();
  for (Index end = width; node.kind == VariableKind::gaussian && end <= length(node.table); end += width) {
    if (node.table[end - 1] == 0) return true;
  }
  return false;
}

}  // namespace

Strata::Strata(const Graph& graph, const Observations& known, Index n_samples, std::uint64_t seed)
    : graph_(graph), seeds_(mix_bits(seed)) {
  add(known, kFirstPatience);
  Stratum& whole = strata_[0];
  if (!whole.trial.heaviest.empty()) {
    scouts_ = send_scouts(graph, whole.proposal->posterior(), {whole.trial.heaviest, known.values}, n_samples,
                          seeds_);
    log_evidence_ = whole.trial.log_mean;
    whole.proposal->confront(whole.trial, scouts_, log_evidence_);
  }
  const bool may_divide = std::none_of(graph.nodes().begin(), graph.nodes().end(), has_exact_law);
  const Index most = may_divide ? std::min(kMostStrata, kMostStrataBytes / strata_[0].proposal->bytes()) : 1;
  const Index most_trials = std::max(kLeastTrials, n_samples / Proposal::kTrialSamples);
  for (Index s = worst(); s != kNone && n_trials_ < most_trials; s = worst()) {
    const Index culprit = strata_[s].trial.culprit;
    if (length(strata_) - 1 + graph.n_states(culprit) > most) break;
    Observations part = strata_[s].proposal->known();
    strata_.erase(strata_.begin() + s);
    for (Code state = 0; state < graph.n_states(culprit); ++state) {
      part.states[culprit] = state;
      add(part, kLaterPatience);
    }
  }
  share_out();
}

void Strata::add(Observations known, Index patience) {
  auto proposal = std::make_unique<Proposal>(graph_, std::move(known));
  Proposal::Trial trial = proposal->adapt(seeds_, patience, n_trials_);
  proposal->confront(trial, scouts_, log_evidence_);
  strata_.push_back({std::move(proposal), std::move(trial)});
}

double Strata::log_unit() const {
  double peak = std::numeric_limits<double>::lowest();
  for (const Stratum& stratum : strata_) peak = std::max(peak, stratum.trial.log_size);
  return peak;
}

Index Strata::worst() const {
  const double unit = log_unit();
  double means = 0;
  double sizes = 0;
  double most_excess = 0;
  Index found = kNone;
  for (Index s = 0; s < length(strata_); ++s) {
    const double mean = std::exp(strata_[s].trial.log_mean - unit);
    const double size = std::exp(strata_[s].trial.log_size - unit);
    means += mean;
    sizes += size;
    if (size - mean <= most_excess || strata_[s].trial.culprit == kNone) continue;
    most_excess = size - mean;
    found = s;
  }
  return means * means < Proposal::kGoodEffectiveShare * sizes * sizes ? found : kNone;
}

// The error is least if a stratum's draws are in proportion to the size of its weights.
void Strata::share_out() {
  const double unit = log_unit();
  double total = 0;
  for (const Stratum& stratum : strata_) total += std::exp(stratum.trial.log_size - unit);
  const double even = 1 / static_cast<double>(strata_.size());
  for (Stratum& stratum : strata_) {
    const double best = total > 0 ? std::exp(stratum.trial.log_size - unit) / total : even;
    stratum.share = kEvenShare * even + (1 - kEvenShare) * best;
  }
}

// The heaviest scouts, up to those among whom a few draws are expected to fall.
double Strata::missed_share(Index n_samples, double log_evidence) const {
  if (scouts_.empty()) return 0;
  Vector chances;
  for (const Stratum& stratum : strata_) {
    for (const double log_weight : stratum.proposal->log_weights_of(scouts_)) {
      if (log_weight > -kInfinity) chances.push_back(stratum.share * std::exp(log_evidence - log_weight));
    }
  }
  std::sort(chances.begin(), chances.end());
  std::partial_sum(chances.begin(), chances.end(), chances.begin());
  const auto n_scouts = static_cast<double>(scouts_.size());
  const double most = kMissableDraws * n_scouts / static_cast<double>(n_samples);
  return static_cast<double>(std::lower_bound(chances.begin(), chances.end(), most) - chances.begin()) /
         n_scouts;
}

Proposal::Scratch Strata::scratch() const {
  Proposal::Scratch scratch;
  for (const Stratum& stratum : strata_) scratch.make_room_for(*stratum.proposal);
  return scratch;
}

double Strata::draw(Random& random, Proposal::Scratch& scratch, Code* states, double* values,
                    bool draws_values) const {
  const Stratum& own =
      strata_[pick_by_share(random, length(strata_), 1, [&](Index s) { return strata_[s].share; })];
  std::copy_n(own.proposal->known().states.data(), graph_.size(), states);
  return own.proposal->draw(random, scratch, states, values, draws_values) - std::log(own.share);
}

}  // namespace patrec::network
