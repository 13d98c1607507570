// From held-out scores to a classifier's claims.

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "decision/calibration/claims.hpp"
#include "decision/calibration/doubt.hpp"
#include "decision/decider.hpp"
#include "decision/groups.hpp"
#include "decision/held_out/relevance.hpp"
#include "decision/scoring.hpp"
#include "model/pack.hpp"
#include "runtime/constants.hpp"
#include "runtime/order.hpp"
#include "runtime/random.hpp"

namespace patrec::calibration {
namespace {

using held_out::Queries;
using held_out::Trials;

constexpr double kHiddenShares[] = {0.4, 0.8};
// Rows with the same gaps share their factorisations.
constexpr Index kMasks = 12;
constexpr Index kFewestHiddenRows = 128;
constexpr double kHiddenRowsCost = 2e9;
// New categories are novel in columns where, together, they arise in at most this share of the known rows.
constexpr double kShareWithNewCategories = 0.005;
constexpr double kFewGaps = 0.15;
constexpr Index kFewestRowsOfLevel = 40;
constexpr Index kLeastRowsForCentre = 10;
constexpr double kRowsOfPooledSpread = 30;

/// Hides about `share` of what the columns tell, and never all of them.
Matrix with_values_hidden(const DataView& x, const std::vector<Index>& rows, const Vector& column_shares,
                          double share) {
  constexpr double kMostExcess = 0.2;
  Matrix cells = copy_rows(x.select_rows(rows), Missing::allow);
  std::vector<Index> columns(x.cols());
  std::iota(columns.begin(), columns.end(), 0);
  Random random(std::llround(100 * share));
  for (Index r = 0; r < cells.rows(); ++r) {
    if (r % ceil_div(cells.rows(), kMasks) == 0) random.shuffle(columns);
    double hidden = 0;
    Index left = x.cols();
    for (const Index col : columns) {
      if (left == 1 || hidden + column_shares[col] / 2 > share + (hidden == 0 ? kMostExcess : 0)) continue;
      cells(r, col) = kNaN;
      hidden += column_shares[col];
      --left;
    }
  }
  return cells;
}

double quantile_of(Vector& values, double share) {
  const auto place = values.begin() + static_cast<Index>(share * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), place, values.end());
  return *place;
}

/// Each class's median closeness to its own rows, and the way from there down to its lowest tenth. Small
/// classes borrow from all.
void measure_classes(const EvidenceTable& cases, const Truths& truths, Claims& claims) {
  std::vector<Vector> own(cases.classes());
  Vector all;
  for (Index r = 0; r < cases.rows; ++r) {
    const double closeness = cases.closeness(truths.classes[r], r);
    if (!std::isfinite(closeness)) continue;
    own[truths.classes[r]].push_back(closeness);
    all.push_back(closeness);
  }
  if (all.empty()) return;
  const double centre = quantile_of(all, 0.5);
  all.clear();
  for (Index c = 0; c < cases.classes(); ++c) {
    claims.centres[c] = length(own[c]) >= kLeastRowsForCentre ? quantile_of(own[c], 0.5) : centre;
    for (double& closeness : own[c]) all.push_back(closeness -= claims.centres[c]);
  }
  const double pooled = -quantile_of(all, 0.1);
  if (!std::isnormal(pooled) || pooled < 0) return;
  for (Index c = 0; c < cases.classes(); ++c) {
    const auto rows = static_cast<double>(own[c].size());
    const double spread = rows >= kRowsOfPooledSpread ? -quantile_of(own[c], 0.1) : 0;
    claims.spreads[c] =
        spread > 0 ? pooled * std::pow(spread / pooled, rows / (rows + kRowsOfPooledSpread)) : pooled;
  }
}

double highest_score(const EvidenceTile& tile, Index r) {
  double best = 0;
  for (Index c = 0; c < tile.scores.classes; ++c) best = std::max(best, tile.score(c, r));
  return best;
}

/// The answers that a model could give, with what is known of their rows.
struct Answered {
  EvidenceTable cases;
  std::vector<Index> rows;  ///< of the sample
};

Answered answered(const EvidenceTable& answers, const Queries& queries, const Trials& trials,
                  const Vector& frequencies) {
  std::vector<Index> places;
  std::vector<Index> rows;
  for (Index i = 0; i < answers.rows; ++i) {
    const std::int32_t truth = trials.sample.classes[queries.rows[i]];
    if (std::isnan(answers.scores(truth, i)) || frequencies[truth] == 0) continue;
    places.push_back(i);
    rows.push_back(queries.rows[i]);
  }
  return {answers.select_rows(places), std::move(rows)};
}

Truths truths_of(const std::vector<Index>& rows, const Trials& trials, const Vector& frequencies) {
  std::vector<std::int32_t> classes;
  Vector weights;
  for (const Index row : rows) {
    classes.push_back(trials.sample.classes[row]);
    weights.push_back(trials.trial_weights[row]);
  }
  return {std::move(classes), std::move(weights), frequencies};
}

/// Rows that show more than the usual ones meet parts of the model that those hardly try. Without enough of
/// them, a complete row gets less faith and more room than a usual one.
Level learn_fuller_rows(const Answered& all, const Level& usual, const Trials& trials,
                        const Vector& frequencies, const Claims& claims, ScoreKind kind) {
  std::vector<Index> places;
  std::vector<Index> rows;
  for (Index i = 0; i < all.cases.rows; ++i) {
    if (all.cases.gap_shares[i] > usual.gap_share / 4) continue;
    places.push_back(i);
    rows.push_back(all.rows[i]);
  }
  if (length(rows) >= kFewestRowsOfLevel)
    return learn_level(all.cases.select_rows(places), truths_of(rows, trials, frequencies), claims, kind);
  const double observed = std::max(1 - usual.gap_share, 0.1);
  Level complete{0,
                 usual.map,
                 usual.true_posteriors,
                 usual.closeness.shifted(1 - 1 / (observed * observed)),
                 usual.least_doubt,
                 usual.least_posteriors};
  complete.map.strength *= observed * observed;
  return complete;
}

// A row that chance repeats will come again, and then meets the model that has seen it.
void restore_recurring_rows(const Classifier& classifier, const Trials& trials, const Queries& queries,
                            const Claims& claims, EvidenceTable& answers) {
  if (trials.units.share_by_chance == 0 || trials.are_new || queries.x.cols() != classifier.n_features())
    return;
  EvidenceTable seen = score_table(classifier, queries.x, request_for(classifier, claims.maps_scores));
  claims.examiner.examine(classifier, queries.x, seen);
  for (Index i = 0; i < answers.rows; ++i) {
    if (!trials.units.recurs[queries.rows[i]]) continue;
    for (Index c = 0; c < answers.classes(); ++c) answers.closeness(c, i) = seen.closeness(c, i);
  }
}

/// Numbers the groups of some rows from 0. A key that serves in several classes makes a group in each.
std::vector<std::int32_t> groups_within_classes(const held_out::LabelledRows& sample,
                                                const std::vector<Index>& rows) {
  std::map<std::pair<std::int32_t, std::int32_t>, std::int32_t> numbers;
  std::vector<std::int32_t> groups;
  groups.reserve(rows.size());
  for (const Index row : rows) {
    const auto next = static_cast<std::int32_t>(numbers.size());
    groups.push_back(numbers.try_emplace({sample.groups[row], sample.classes[row]}, next).first->second);
  }
  return groups;
}

/// Groups are cases too. Rows must be standardised.
std::vector<Level> learn_groups(const Classifier& classifier, const Trials& trials, Answered& rows,
                                const Claims& claims) {
  if (rows.rows.empty()) return {};
  const Vector frequencies = normalised(classifier.class_weights());
  const std::vector<std::int32_t> groups = groups_within_classes(trials.sample, rows.rows);
  std::vector<Index> first_rows;
  for (Index i = 0; i < rows.cases.rows; ++i) {
    if (groups[i] == length(first_rows)) first_rows.push_back(rows.rows[i]);
  }
  GroupEvidence pooled(classifier.score_kind(), frequencies, length(first_rows), true);
  for (Index i = 0; i < rows.cases.rows; ++i) pooled.add(groups[i], rows.cases.tile(i), 0);
  const Truths truths = truths_of(first_rows, trials, frequencies);
  return {learn_level(pooled.table(truths.log_frequencies), truths, claims, classifier.score_kind())};
}

}  // namespace

Level learn_level(EvidenceTable cases, const Truths& truths, const Claims& claims, ScoreKind kind) {
  Level level;
  for (Index r = 0; r < cases.rows; ++r)
    level.gap_share += cases.gap_shares[r] / static_cast<double>(cases.rows);
  level.gap_share = std::min(level.gap_share, 1.0);
  // Votes have no vast margins: a wide one only tells that the class is rare.
  const bool bends = kind != ScoreKind::log_votes;
  level.map = claims.maps_scores ? ScoreMap::fit(cases, claims.offsets, truths, true, bends)
                                 : ScoreMap::doubtful(cases.classes());
  Vector offsets = truths.log_frequencies;
  for (Index c = 0; !claims.maps_scores && c < cases.classes(); ++c)
    offsets[c] += claims.offsets[c] / claims.temperature;
  Vector closeness(cases.rows);
  Vector doubts(cases.rows);
  std::vector<bool> are_wrong(cases.rows);
  for (Index begin = 0; begin < cases.rows; begin += kTileRows) {
    const EvidenceTile tile = cases.tile(begin);
    if (claims.maps_scores) level.map.apply(tile.scores, claims.offsets);
    double top[kTileRows];
    kernels::decision().weigh(tile.scores, 1 / claims.temperature, offsets.data(), top);
    kernels::decision().normalise(tile.scores, top, false);
    for (Index r = 0; r < tile.scores.rows; ++r) {
      const double best = highest_score(tile, r);
      doubts[begin + r] = 1 - best;
      are_wrong[begin + r] = !(tile.score(truths.classes[begin + r], r) >= best);
    }
    Claims::nearest(tile, &closeness[begin]);
  }
  if (claims.maps_scores) {
    level.least_doubt = least_doubt_of(doubts, are_wrong, truths);
    level.least_posteriors = least_posteriors_of(cases, truths, level.least_doubt);
  }
  Vector frequencies;
  for (const double logarithm : truths.log_frequencies) frequencies.push_back(std::exp(logarithm));
  const Vector least_doubts(kTileRows, level.least_doubt);
  const Vector whole_shares(kTileRows, 1.0);
  Vector posteriors(cases.rows);
  for (Index begin = 0; begin < cases.rows; begin += kTileRows) {
    const EvidenceTile tile = cases.tile(begin);
    double total[kTileRows];
    double top[kTileRows];
    keep_possible(tile.scores, level.least_posteriors, whole_shares.data());
    if (claims.maps_scores) keep_doubt(tile.scores, frequencies, least_doubts.data(), nullptr, total, top);
    for (Index r = 0; r < tile.scores.rows; ++r) {
      const double own = tile.score(truths.classes[begin + r], r);
      posteriors[begin + r] = own >= highest_score(tile, r) ? 1 : std::isnan(own) ? 0 : own;
    }
  }
  level.true_posteriors = Ranks(posteriors, truths);
  level.closeness = Ranks(closeness, truths);
  return level;
}

Questions::Questions(const Classifier& classifier, const Trials& trials, Support& support,
                     Index most_hidden_rows) {
  cells_.reserve(1 + std::size(kHiddenShares));
  const bool takes_gaps = trials.may_hide_values_from(classifier);
  Matrix& marked = cells_.emplace_back(support.close_columns(trials, kShareWithNewCategories));
  if (!takes_gaps) marked = {};
  sets.push_back(
      {marked.empty() ? trials.sample.unweighted().select_rows(trials.rows) : DataView(marked), trials.rows});
  if (classifier.traits().is_sequential && !trials.sample.groups.empty() && !trials.rows.empty())
    sets.push_back({sets[0].x, trials.rows, groups_within_classes(trials.sample, trials.rows)});
  if (!takes_gaps || trials.rows.empty() || classifier.n_features() == 1) return;
  support.column_shares = held_out::column_shares(trials, support.category_counts);

  // Where a complete row takes a matrix, one with gaps takes a factorisation, and a solution for each class.
  const auto cols = static_cast<double>(classifier.n_features());
  const double row_cost = classifier.scoring_plan().row_cost;
  const bool takes_matrices =
      classifier.score_kind() == ScoreKind::log_likelihood && 2 * row_cost >= cols * cols;
  const double solving =
      cols * (row_cost / 8 + cols * (cols + 4 * static_cast<double>(classifier.n_classes())));
  const auto affordable = static_cast<Index>(kHiddenRowsCost / (row_cost + (takes_matrices ? solving : 0)));
  if (takes_matrices && affordable < kFewestHiddenRows) return;
  const Index count =
      std::min(std::clamp(affordable, kFewestHiddenRows, most_hidden_rows), length(trials.rows));
  // In the order of their units and then shuffled, so that no mask goes with a class or with the rows' order.
  std::vector<Index> places = stable_order(length(trials.rows), [&](Index a, Index b) {
    return trials.units.of_row[trials.rows[a]] < trials.units.of_row[trials.rows[b]];
  });
  Random(0).shuffle(places);
  places.resize(count);
  std::vector<Index> rows;
  rows.reserve(places.size());
  for (const Index place : places) rows.push_back(trials.rows[place]);
  for (const double share : kHiddenShares)
    sets.push_back(
        {cells_.emplace_back(with_values_hidden(sets[0].x, places, support.column_shares, share)), rows});
}

ScoreRequest request_for(const Classifier& classifier, bool maps_scores) {
  return {classifier.score_kind() == ScoreKind::log_likelihood, maps_scores, true};
}

void learn_claims(const Classifier& classifier, const Trials& trials, const Questions& questions,
                  std::vector<EvidenceTable> answers, Calibration method, Claims& claims) {
  const Vector frequencies = normalised(classifier.class_weights());
  for (Index q = 0; q < length(answers); ++q) {
    const Queries& queries = questions.sets[q];
    claims.examiner.examine(classifier, queries.x, answers[q]);
    if (q == 0) restore_recurring_rows(classifier, trials, queries, claims, answers[q]);
    Answered rows = answered(answers[q], queries, trials, frequencies);
    const Truths truths = truths_of(rows.rows, trials, frequencies);
    if (q == 0) {
      for (const std::int32_t truth : truths.classes) ++claims.held_out_rows[truth];
      if (method == Calibration::temperature)
        claims.temperature = fit_temperature(rows.cases, claims.offsets, truths);
      measure_classes(rows.cases, truths, claims);
    }
    for (Index begin = 0; begin < rows.cases.rows; begin += kTileRows)
      claims.standardise(rows.cases.tile(begin));
    if (!queries.sequences.empty() || (q == 0 && !trials.sample.groups.empty()))
      claims.groups = learn_groups(classifier, trials, rows, claims);
    if (!queries.sequences.empty()) continue;
    Level level = learn_level(rows.cases, truths, claims, classifier.score_kind());
    if (q == 0 && level.gap_share > kFewGaps)
      claims.rows.push_back(
          learn_fuller_rows(rows, level, trials, frequencies, claims, classifier.score_kind()));
    if (q == 0 || level.gap_share > claims.rows.back().gap_share + 1e-6)
      claims.rows.push_back(std::move(level));
  }
  // A row without any value leaves the priors as they are.
  if (length(answers) == 0 || classifier.traits().missing == Missing::reject ||
      claims.rows.back().gap_share >= 1)
    return;
  Level blank = claims.rows.back();
  blank.gap_share = 1;
  blank.true_posteriors = {};
  blank.least_posteriors.clear();
  if (claims.maps_scores) blank.least_doubt = 1 - *std::max_element(frequencies.begin(), frequencies.end());
  blank.map.biases.assign(classifier.n_classes(), 0);
  if (classifier.score_kind() != ScoreKind::log_likelihood) blank.map.strength = 0;
  claims.rows.push_back(std::move(blank));
}

Claims try_classifier(const Classifier& classifier, const Trials& trials, Calibration method) {
  Claims claims(classifier);
  claims.maps_scores = method == Calibration::automatic;
  const Questions questions(classifier, trials, claims.examiner.support());
  const ScoreRequest request = request_for(classifier, claims.maps_scores);
  std::vector<EvidenceTable> answers;
  if (trials.are_new) {
    for (const Queries& queries : questions.sets)
      answers.push_back(score_table(classifier, queries.x, request, queries.sequences));
  } else {
    answers = held_out::class_scores(classifier, trials, questions.sets, request);
  }
  learn_claims(classifier, trials, questions, std::move(answers), method, claims);
  return claims;
}

}  // namespace patrec::calibration
