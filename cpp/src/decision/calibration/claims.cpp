#include "decision/calibration/claims.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "decision/calibration/doubt.hpp"
#include "decision/decider.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"

namespace patrec::calibration {
namespace {

double median_of(Vector values) {
  std::nth_element(values.begin(), values.begin() + length(values) / 2, values.end());
  return values[values.size() / 2];
}

}  // namespace

State state_of_levels(const std::vector<Level>& levels) {
  State list = State::list();
  for (const Level& level : levels) {
    State state = State::map().set("gap_share", level.gap_share).set("map", level.map.state());
    state.set("least_doubt", level.least_doubt);
    if (!level.least_posteriors.empty()) state.set("least_posteriors", level.least_posteriors);
    list.push(state.set("true_posteriors", level.true_posteriors.state())
                  .set("closeness", level.closeness.state()));
  }
  return list;
}

std::vector<Level> levels_from(const State& list, Index n_classes) {
  std::vector<Level> levels;
  for (const State& state : list.items()) {
    const double gap_share = state["gap_share"].real();
    require(length(levels) < Claims::kMostLevels && gap_share >= 0 && gap_share <= 1 &&
                (levels.empty() || gap_share > levels.back().gap_share),
            "the levels of a calibration must be few, with ascending shares of gaps");
    levels.push_back({gap_share, ScoreMap::from_state(state["map"], n_classes),
                      Ranks::from_state(state["true_posteriors"], n_classes),
                      Ranks::from_state(state["closeness"], n_classes), state["least_doubt"].real()});
    require(levels.back().least_doubt >= 0 && levels.back().least_doubt <= 1,
            "least_doubt must be from 0 to 1");
    if (!state.has("least_posteriors")) continue;
    const Vector& least = levels.back().least_posteriors = state["least_posteriors"].vector(n_classes);
    require(*std::min_element(least.begin(), least.end()) >= 0 &&
                std::accumulate(least.begin(), least.end(), 0.0) < 1,
            "least_posteriors must not be negative, and must add up to less than 1");
  }
  return levels;
}

Blend Blend::of(const std::vector<Level>& levels, double gap_share) {
  Index upper = 0;
  while (upper + 1 < length(levels) && levels[upper].gap_share < gap_share) ++upper;
  if (upper == 0 || gap_share >= levels[upper].gap_share) return {upper, upper, 0};
  const double from = levels[upper - 1].gap_share;
  return {upper - 1, upper, (gap_share - from) / (levels[upper].gap_share - from)};
}

Claims::Claims(const Classifier& classifier)
    : examiner(classifier),
      offsets(likelihood_offsets(classifier.score_kind(), normalised(classifier.class_weights()))),
      held_out_rows(classifier.n_classes()),
      centres(classifier.n_classes()),
      spreads(classifier.n_classes(), 1.0) {}

Claims::Claims(const Vector& frequencies)
    : offsets(likelihood_offsets(ScoreKind::log_posterior, frequencies)), maps_scores(true) {}

void Claims::recalibrate(const EvidenceTile& tile, const std::vector<Level>& levels) const {
  const Index count = tile.scores.rows;
  const auto is_complete = [&](double share) { return share <= levels[0].gap_share; };
  if (tile.gap_shares == nullptr || std::all_of(tile.gap_shares, tile.gap_shares + count, is_complete))
    return levels[0].map.apply(tile.scores, offsets);
  double shares[kMostLevels][kTileRows] = {};
  for (Index r = 0; r < count; ++r) {
    const Blend blend = Blend::of(levels, tile.gap_shares[r]);
    shares[blend.upper][r] = blend.upper_share;
    shares[blend.lower][r] = 1 - blend.upper_share;
  }
  kernels::ScoreShape shapes[kMostLevels];
  for (Index i = 0; i < length(levels); ++i) shapes[i] = levels[i].map.shape(shares[i]);
  kernels::decision().reshape(tile.scores, offsets.data(), shapes, length(levels));
}

void Claims::keep_classes_possible(const EvidenceTile& tile, const std::vector<Level>& levels) {
  for (Index i = 0; i < length(levels); ++i) {
    if (levels[i].least_posteriors.empty()) continue;
    double shares[kTileRows] = {};
    for (Index r = 0; r < tile.scores.rows; ++r) {
      const Blend blend = Blend::of(levels, tile.gap_shares != nullptr ? tile.gap_shares[r] : 0);
      shares[r] = blend.lower == i ? 1 - blend.upper_share : blend.upper == i ? blend.upper_share : 0;
    }
    keep_possible(tile.scores, levels[i].least_posteriors, shares);
  }
}

void Claims::standardise(const EvidenceTile& tile) const {
  kernels::decision().standardise(tile.closeness_tile(), centres.data(), spreads.data());
}

void Claims::nearest(const EvidenceTile& tile, double* out) {
  double best[kTileRows];
  double next[kTileRows];
  kernels::decision().best_two(tile.closeness_tile(), nullptr, best, next);
  std::copy_n(best, tile.scores.rows, out);
}

Claims Claims::joined(double share, Claims later, const Vector& frequencies) const {
  const double own = share * std::accumulate(held_out_rows.begin(), held_out_rows.end(), 0.0);
  const double other = std::accumulate(later.held_out_rows.begin(), later.held_out_rows.end(), 0.0);
  if (own == 0 || rows.size() != later.rows.size()) return own > other ? *this : later;
  if (own > other) later.examiner = examiner;
  const double part = own / (own + other);
  for (Index i = 0; i < length(rows); ++i) {
    Level& level = later.rows[i];
    level.gap_share += part * (rows[i].gap_share - level.gap_share);
    level.least_doubt += part * (rows[i].least_doubt - level.least_doubt);
    const Vector& earlier = rows[i].least_posteriors;
    if (!earlier.empty()) level.least_posteriors.resize(earlier.size());
    for (Index c = 0; c < length(level.least_posteriors); ++c)
      level.least_posteriors[c] += part * ((earlier.empty() ? 0 : earlier[c]) - level.least_posteriors[c]);
    level.map = rows[i].map.mixed_with(level.map, 1 - part);
    // The later posteriors came from a map of their own, which is off by about this much.
    const Ranks lowered = level.true_posteriors.shifted(-0.5 / std::sqrt(other + 1));
    level.true_posteriors = rows[i].true_posteriors.joined(share, lowered, frequencies);
    level.closeness = rows[i].closeness.joined(share, level.closeness, frequencies);
  }
  for (Index c = 0; c < length(centres); ++c) {
    later.held_out_rows[c] += share * held_out_rows[c];
    later.centres[c] += part * (centres[c] - later.centres[c]);
    later.spreads[c] += part * (spreads[c] - later.spreads[c]);
  }
  later.temperature += part * (temperature - later.temperature);
  later.groups = groups;
  return later;
}

Claims Claims::renumbered(const Classifier& classifier, const ClassChange& change) const {
  Claims claims = *this;
  claims.held_out_rows = change.applied_to(held_out_rows);
  claims.centres = change.applied_to(centres, median_of(centres));
  claims.spreads = change.applied_to(spreads, median_of(spreads));
  for (std::vector<Level>* levels : {&claims.rows, &claims.groups}) {
    for (Level& level : *levels) {
      level.map.biases = change.applied_to(level.map.biases);
      if (!level.least_posteriors.empty()) level.least_posteriors = change.applied_to(level.least_posteriors);
      level.true_posteriors = level.true_posteriors.renumbered(change);
      level.closeness = level.closeness.renumbered(change);
    }
  }
  return claims.about(classifier);
}

Claims Claims::about(const Classifier& classifier) const {
  Claims claims = from_state(classifier, state());
  claims.temperature = temperature;
  return claims;
}

State Claims::state() const {
  State state = State::map().set("maps_scores", maps_scores).set("held_out_rows", held_out_rows);
  state.set("rows", state_of_levels(rows)).set("groups", state_of_levels(groups));
  examiner.support().write_to(state);
  return state.set("centres", centres).set("spreads", spreads);
}

Claims Claims::from_state(const Classifier& classifier, const State& state) {
  const Index classes = classifier.n_classes();
  Claims claims(classifier);
  claims.maps_scores = state["maps_scores"].boolean();
  claims.held_out_rows = state["held_out_rows"].vector(classes);
  claims.rows = levels_from(state["rows"], classes);
  claims.groups = levels_from(state["groups"], classes);
  require(!claims.maps_scores || !claims.rows.empty(), "a calibration that maps scores needs a level");
  claims.centres = state["centres"].vector(classes);
  claims.spreads = state["spreads"].vector(classes);
  claims.examiner.support().read_from(state, classifier.n_features());
  return claims;
}

}  // namespace patrec::calibration
