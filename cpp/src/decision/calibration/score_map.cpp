#include "decision/calibration/score_map.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/constants.hpp"
#include "runtime/fail.hpp"

namespace patrec::calibration {
namespace {

// From nearly logarithmic to nearly linear, in units of the usual margin.
constexpr double kKnees[] = {0.03, 0.3, 3, 100};
constexpr double kImbalance = 20;
constexpr Index kFewestCases = 4;
constexpr double kCaution = 0.75;
// Holds a weight that no case speaks of.
constexpr double kFaintPrecision = 1e-6;
// A model that did no better than chance still breaks ties.
constexpr double kLeastStrength = 1e-6;

/// The median lead of a case's best class over the next, so that the scores' unit does not matter.
double usual_margin(const EvidenceTable& cases, const Vector& offsets) {
  Vector margins;
  for (Index r = 0; r < cases.rows; ++r) {
    double best = -kInfinity;
    double next = -kInfinity;
    for (Index c = 0; c < cases.classes(); ++c) {
      const double score = cases.scores(c, r) + offsets[c];
      if (score > next) next = score > best ? std::exchange(best, score) : score;
    }
    if (std::isnormal(best - next)) margins.push_back(best - next);
  }
  if (margins.empty()) return 1;
  const auto middle = margins.begin() + length(margins) / 2;
  std::nth_element(margins.begin(), middle, margins.end());
  return std::clamp(*middle, 1e-90, 1e90);
}

/// The offsets take the priors out of a posterior, but a margin is 0 at the boundary however rare a class is.
/// Beside a rare class that is too much for the biases to undo, so it is a feature. Empty if none is needed.
Matrix priors_put_back(const EvidenceTable& cases, const Vector& offsets, const Truths& truths) {
  std::vector<Index> counts(cases.classes());
  for (const std::int32_t truth : truths.classes) ++counts[truth];
  double lowest = kInfinity;
  double highest = -kInfinity;
  Matrix feature(cases.classes(), cases.scores.cols());
  for (Index c = 0; c < cases.classes(); ++c) {
    if (offsets[c] == -kInfinity) continue;
    if (counts[c] < kFewestCases) return {};
    lowest = std::min(lowest, offsets[c]);
    highest = std::max(highest, offsets[c]);
    std::fill_n(feature.row(c), feature.cols(), -offsets[c]);
  }
  return highest - lowest > std::log(kImbalance) ? feature : Matrix();
}

}  // namespace

Vector likelihood_offsets(ScoreKind kind, const Vector& frequencies) {
  Vector offsets;
  for (const double frequency : frequencies)
    offsets.push_back(frequency == 0                      ? -kInfinity
                      : kind == ScoreKind::log_likelihood ? 0
                                                          : -std::log(frequency));
  return offsets;
}

ScoreMap ScoreMap::doubtful(Index n_classes) { return {0.02, 1e-12, 0.7, Vector(n_classes)}; }

void ScoreMap::apply(const ClassTile& tile, const Vector& offsets) const {
  const kernels::ScoreShape whole = shape(nullptr);
  kernels::decision().reshape(tile, offsets.data(), &whole, 1);
}

Matrix ScoreMap::applied_to(const EvidenceTable& cases, const Vector& offsets) const {
  Matrix values = cases.scores;
  for (Index begin = 0; begin < cases.rows; begin += kTileRows)
    apply({values.data() + begin, values.cols(), values.rows(), std::min(kTileRows, cases.rows - begin)},
          offsets);
  return values;
}

ScoreMap ScoreMap::fit(const EvidenceTable& cases, const Vector& offsets, const Truths& truths,
                       bool with_biases, bool bends) {
  const Vector none(cases.classes());
  if (cases.rows == 0) return doubtful(cases.classes());
  const Matrix vetoes = ScoreMap{0, 1, 1, none}.applied_to(cases, offsets);
  bool has_vetoes = false;
  for (Index c = 0; c < cases.classes(); ++c) {
    const auto is_veto = [](double value) { return value != 0; };
    has_vetoes |= offsets[c] > -kInfinity && std::any_of(vetoes.row(c), vetoes.row(c) + cases.rows, is_veto);
  }
  ScoreMap best = doubtful(cases.classes());
  double least = kInfinity;
  const double unit = usual_margin(cases, offsets);
  const Matrix priors = with_biases && bends ? priors_put_back(cases, offsets, truths) : Matrix();
  const auto improves = [&](Index k) {
    const double knee = kKnees[k] * unit;
    const Matrix shortfalls = ScoreMap{1, knee, 0, none}.applied_to(cases, offsets);
    std::vector<const Matrix*> features{&shortfalls};
    if (has_vetoes) features.push_back(&vetoes);
    if (!priors.empty()) features.push_back(&priors);
    LogLinear model = fit_log_linear(features, truths, {{0, 0, 0}, kFaintPrecision, with_biases});
    if (!(model.loss < least)) return false;
    least = model.loss;
    const double veto = has_vetoes ? model.weights[1] : std::log(truths.effective_size + 1);
    // Too much faith costs more than too little, and few cases in the overlap leave the strength unsure.
    const double strength =
        std::max(model.weights[0] - kCaution * model.first_standard_error, model.weights[0] / 2);
    for (Index c = 0; !priors.empty() && model.weights[0] > 0 && c < cases.classes(); ++c)
      model.biases[c] += strength / model.weights[0] * model.weights.back() * priors(c, 0);
    best = {std::max(strength, kLeastStrength), knee, std::max(veto, kLeastStrength),
            std::move(model.biases)};
    return true;
  };
  // Downhill from the middle.
  improves(bends ? 1 : 3);
  if (bends && !improves(0) && improves(2)) improves(3);
  return best;
}

ScoreMap ScoreMap::mixed_with(const ScoreMap& other, double share) const {
  // Maps with unlike knees are compared where the one with more say gives odds of twenty to one.
  const ScoreMap& leader = share > 0.5 ? other : *this;
  const double shortfall = leader.knee * std::expm1(std::min(3 / leader.strength, 3.0));
  const auto mix = [&](double own, double others) { return own + share * (others - own); };
  const auto drop = [&](const ScoreMap& map) { return map.strength * std::log1p(shortfall / map.knee); };
  ScoreMap mixed{mix(drop(*this), drop(other)) / std::log1p(shortfall / leader.knee), leader.knee,
                 mix(veto, other.veto), biases};
  for (Index c = 0; c < length(biases); ++c) mixed.biases[c] = mix(biases[c], other.biases[c]);
  return mixed;
}

State ScoreMap::state() const {
  return State::map().set("strength", strength).set("knee", knee).set("veto", veto).set("biases", biases);
}

ScoreMap ScoreMap::from_state(const State& state, Index n_classes) {
  ScoreMap map{state["strength"].real(), state["knee"].real(), state["veto"].real(),
               state["biases"].vector(n_classes)};
  constexpr double kLargest = 1e100;
  const auto is_modest = [](double value) { return std::abs(value) < kLargest; };
  require(is_modest(map.strength) && is_modest(map.veto) && map.knee > 1 / kLargest &&
              std::all_of(map.biases.begin(), map.biases.end(), is_modest),
          "a calibration's numbers must be finite, and its knee positive");
  return map;
}

}  // namespace patrec::calibration
