#include "decision/decider.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "decision/calibration/doubt.hpp"
#include "decision/groups.hpp"
#include "linalg/large.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

DecisionRule with_defaults(DecisionRule rule, const Classifier& classifier,
                           const calibration::Claims* claims) {
  if (!classifier.is_fitted())
    throw NotFitted(concat("this ", classifier.kind(), " is not fitted yet; call fit first"));
  if (rule.priors.empty() && claims != nullptr && claims->maps_scores && classifier.has_formal_priors())
    rule.priors = normalised(classifier.class_weights());
  rule.priors = rule.priors.empty() ? classifier.priors()
                                    : checked_priors("priors", rule.priors, classifier.n_classes());
  if (rule.loss.rank() == 0 && rule.loss.empty() && rule.actions.empty())
    rule.loss = classifier.decision_options().loss;
  return rule;
}

void check_reject_rules(const DecisionRule& rule, ScoreKind kind) {
  if (rule.reject_threshold || rule.reject_cost || rule.reject_log_density || rule.reject_novelty ||
      rule.coverage) {
    // Priors and loss are checked against the classes, and may be large.
    DecisionRule{{},
                 {},
                 rule.reject_threshold,
                 rule.reject_cost,
                 rule.reject_log_density,
                 rule.reject_novelty,
                 rule.coverage}
        .validate();
  }
  require(!rule.reject_log_density || kind == ScoreKind::log_likelihood,
          "reject_log_density needs a generative model, and this one has no density; use reject_novelty, "
          "reject_threshold or reject_cost");
}

void require_enough_cases(const char* name, double given, double rate, const calibration::Ranks& ranks,
                          bool of_groups) {
  require(rate * (1 + 1e-9) >= ranks.least_rate(), name, "=", given, " needs about ", std::ceil(1 / rate - 1),
          " held-out ", of_groups ? "groups" : "rows", " to vouch for it, and the classifier had ",
          std::round(1 / ranks.least_rate() - 1), "; ask for less, or call calibrate with more");
}

Decisions decide_groups(const ScoreSource& source, const Decider& decider, const DataView& x,
                        Span<const std::int32_t> groups, const Examine* examine) {
  const Index n_groups = count_groups(groups, x.rows());
  const ScoreRequest request = decider.request();
  GroupEvidence pooled(decider.meaning().kind, decider.meaning().frequencies, n_groups, request.closeness);
  EvidenceTable batch(std::min(batch_rows(source.n_classes), x.rows()), source.n_classes, request.closeness);
  std::vector<std::uint8_t> has_moved(batch.rows);
  WorkerScratch<> scratch(Examiner::scratch_size(x.cols()));
  for (Index begin = 0; begin < x.rows(); begin += batch.rows) {
    const DataView rows = x.slice(begin, std::min(batch.rows, x.rows() - begin));
    for_each_score_tile(source, rows, request, [&](EvidenceTile& tile, Index first, int worker) {
      Examiner::Findings findings{};
      if (examine != nullptr)
        (*examine)(rows.slice(first, tile.scores.rows), tile, findings, scratch[worker]);
      decider.measure_rows(tile, nullptr);
      batch.copy_tile(first, tile);
      std::copy_n(findings.has_moved, tile.scores.rows, &has_moved[first]);
    });
    // Added in row order, for the same bits on any number of threads.
    EvidenceTile all = batch.tile(0);
    all.has_moved = has_moved.data();
    for (Index r = 0; r < rows.rows(); ++r) pooled.add(groups[begin + r], all, r);
  }

  EvidenceTable cases = pooled.table(decider.log_priors());
  Decisions decisions = decider.allocate(n_groups);
  for (Index group = 0; group < length(decisions.log_density); ++group)
    decisions.log_density[group] = pooled.log_density(group, decider.log_priors());
  for (Index begin = 0; begin < n_groups; begin += kTileRows)
    decider.decide(cases.tile(begin), Decider::part_of(decisions, begin));
  return decisions;
}

}  // namespace

Vector normalised(Vector values) {
  const double total = std::accumulate(values.begin(), values.end(), 0.0);
  for (double& value : values) value /= total;
  return values;
}

Vector checked_priors(const char* name, const Vector& priors, Index n_classes) {
  require(length(priors) == n_classes, "Number of priors must match number of classes: ", name, " has ",
          priors.size(), " entries for ", n_classes, " classes");
  require_finite(name, priors);
  for (Index c = 0; c < n_classes; ++c)
    require(priors[c] >= 0, name, " must be non-negative; entry ", c, " is ", priors[c]);
  const double total = std::accumulate(priors.begin(), priors.end(), 0.0);
  require(std::abs(total - 1) <= 1e-5, "The sum of the ", name, " should be 1, not ", total,
          "; divide them by their sum");
  return std::abs(total - 1) <= static_cast<double>(n_classes) * kEpsilon ? priors : normalised(priors);
}

void check_loss(const Matrix& loss, Index n_classes, const std::vector<Value>& actions) {
  for (auto action = actions.begin(); action != actions.end(); ++action)
    require(std::find(actions.begin(), action, *action) == action, "actions lists '", to_string(*action),
            "' twice");
  require(loss.rank() > 0 || actions.empty(),
          "actions needs a loss, with a row for each class and a column for each action");
  if (loss.rank() == 0 && loss.empty()) return;
  const Shape expected{n_classes, actions.empty() ? n_classes : length(actions)};
  require(loss.shape() == expected, "loss must have shape ", expected,
          ", a row for each true class and a column for each ", actions.empty() ? "decision" : "action",
          "; got ", loss.shape(),
          actions.empty() && loss.rank() == 2 && loss.cols() > n_classes
              ? ". The cost of rejecting is reject_cost, and decide takes other decisions as actions"
              : "");
  for (Index at = 0; at < loss.size(); ++at) {
    if (!std::isfinite(loss[at]))
      fail("loss must be finite; loss[", at / loss.cols(), "][", at % loss.cols(), "] is ", loss[at]);
  }
}

Decider::Decider(const Classifier& classifier, DecisionRule rule, const calibration::Claims* claims,
                 bool of_groups)
    : Decider({classifier.score_kind(), normalised(classifier.class_weights()), classifier.temperature(),
               claims, of_groups},
              with_defaults(std::move(rule), classifier, claims)) {}

Decider::Decider(ScoreMeaning meaning, DecisionRule rule)
    : meaning_(std::move(meaning)), rule_(std::move(rule)) {
  const Index classes = length(rule_.priors);
  check_loss(rule_.loss, classes, rule_.actions);
  check_reject_rules(rule_, meaning_.kind);
  log_priors_.resize(classes);
  offsets_.resize(classes);
  for (Index c = 0; c < classes; ++c) {
    offsets_[c] = log_priors_[c] = meaning_.frequencies[c] == 0 ? -kInfinity : std::log(rule_.priors[c]);
    if (maps_scores()) offsets_[c] = std::log(meaning_.frequencies[c]);
    if (meaning_.frequencies[c] == 0 || is_generative() || maps_scores()) continue;
    // Exactly 0 under the training frequencies, so that tied votes stay tied.
    offsets_[c] =
        has_posteriors() ? offsets_[c] - std::log(meaning_.frequencies[c]) / meaning_.temperature : 0;
  }
  require(*std::max_element(log_priors_.begin(), log_priors_.end()) > -kInfinity,
          "priors must be above 0 for a class that has rows");
  for (Index c = 0; maps_scores() && c < classes; ++c) {
    possible_.push_back(log_priors_[c] > -kInfinity ? 1 : 0);
    if (rule_.priors != meaning_.frequencies)
      prior_factors_.push_back(possible_[c] > 0 ? rule_.priors[c] / meaning_.frequencies[c] : 0);
  }
  prepare_promises();
}

void Decider::prepare_promises() {
  const bool was_tried = meaning_.claims != nullptr && !meaning_.claims->rows.empty();
  ranks_novelty_ = was_tried && (rule_.reject_novelty || rule_.reports_typicality);
  if (!rule_.reject_novelty && !rule_.coverage) return;
  require(was_tried, rule_.coverage ? "coverage" : "reject_novelty",
          " rests on held-out rows, and this classifier was tried on none; fit it with calibration='auto', "
          "or call calibrate");
  const calibration::Level& fullest = *std::min_element(
      levels().begin(), levels().end(),
      [](const auto& a, const auto& b) { return a.closeness.least_rate() < b.closeness.least_rate(); });
  const bool has_groups = &levels() == &meaning_.claims->groups;
  if (rule_.reject_novelty)
    require_enough_cases("reject_novelty", *rule_.reject_novelty, *rule_.reject_novelty, fullest.closeness,
                         has_groups);
  if (!rule_.coverage) return;
  require_enough_cases("coverage", *rule_.coverage, 1 - *rule_.coverage, fullest.true_posteriors, has_groups);
  Vector factors(n_classes());
  to_training_priors_.resize(n_classes());
  for (Index c = 0; c < n_classes(); ++c) {
    if (log_priors_[c] == -kInfinity) continue;
    factors[c] = rule_.priors[c] / meaning_.frequencies[c];
    to_training_priors_[c] = 1 / factors[c];
  }
  // Nothing rules out a class that was never tried. Unless such classes are rare, they are always candidates.
  double untried = 0;
  for (Index c = 0; c < n_classes(); ++c)
    untried += factors[c] > 0 && meaning_.claims->held_out_rows[c] == 0 ? rule_.priors[c] : 0;
  keeps_untried_classes_ = untried > (1 - *rule_.coverage) / 4;
  const double rate = 1 - *rule_.coverage - (keeps_untried_classes_ ? 0 : untried);
  for (const calibration::Level& level : levels())
    least_candidates_.push_back(std::max(level.true_posteriors.threshold(rate, factors), 0.0));
}

const double* Decider::rounding_priors() const {
  // The bounds on rounding leave room for this much.
  const auto sharpens = [](const calibration::Level& level) {
    return level.map.strength > 1.4 * level.map.knee;
  };
  const bool magnifies = maps_scores() && std::any_of(levels().begin(), levels().end(), sharpens);
  return magnifies || meaning_.temperature != 1 ? nullptr : log_priors_.data();
}

void Decider::require_posteriors() const {
  require(has_posteriors(),
          "this classifier has no posteriors, which priors, loss and rejection need; fit it with "
          "probability=True, or for decide with calibration='auto'");
}

void Decider::weigh(const EvidenceTile& evidence, double* top) const {
  const ClassTile& tile = evidence.scores;
  kernels::decision().weigh(tile, 1 / meaning_.temperature, offsets_.data(), top);
  for (Index r = 0; r < tile.rows; ++r) {
    if (std::isfinite(top[r])) continue;
    // No class explains the row, so the priors decide; or some class is certain.
    const bool is_certain = top[r] > 0;
    top[r] = -kInfinity;
    for (Index c = 0; c < tile.classes; ++c) {
      double& value = evidence.score(c, r);
      value = !is_certain || value == kInfinity ? log_priors_[c] : -kInfinity;
      top[r] = std::max(top[r], value);
    }
  }
}

void Decider::calibrate(const EvidenceTile& evidence, double* top) const {
  meaning_.claims->recalibrate(evidence, levels());
  weigh(evidence, top);
  kernels::decision().normalise(evidence.scores, top, false);
  calibration::Claims::keep_classes_possible(evidence, levels());
  double per_row[kTileRows] = {};
  for (Index r = 0; r < evidence.scores.rows; ++r) {
    const auto blend =
        calibration::Blend::of(levels(), evidence.gap_shares != nullptr ? evidence.gap_shares[r] : 0);
    per_row[r] = (1 - blend.upper_share) * levels()[blend.lower].least_doubt +
                 blend.upper_share * levels()[blend.upper].least_doubt;
  }
  const Vector& factors = prior_factors_.empty() ? possible_ : prior_factors_;
  double total[kTileRows];
  calibration::keep_doubt(evidence.scores, meaning_.frequencies, per_row, factors.data(), total, top);
  if (prior_factors_.empty()) return;
  for (Index r = 0; r < round_up(evidence.scores.rows, kernels::kPadding); ++r) per_row[r] = 1 / total[r];
  const double no_shares[kTileRows] = {};
  kernels::decision().mix(
      evidence.scores, {per_row, no_shares, possible_.data(), calibration::kLeastPosterior, possible_.data()},
      total, top);
}

void Decider::discriminants(const ClassTile& tile) const {
  double top[kTileRows];
  kernels::decision().weigh(tile, 1 / meaning_.temperature, offsets_.data(), top);
}

void Decider::posteriors(const EvidenceTile& tile, bool logarithms) const {
  double top[kTileRows];
  if (!maps_scores()) {
    weigh(tile, top);
    return kernels::decision().normalise(tile.scores, top, logarithms);
  }
  calibrate(tile, top);
  for (Index c = 0; logarithms && c < n_classes(); ++c) {
    for (Index r = 0; r < tile.scores.rows; ++r) tile.score(c, r) = std::log(tile.score(c, r));
  }
}

void Decider::labels(const EvidenceTile& tile, std::int32_t* label) const {
  double per_row[kTileRows];
  if (rule_.loss.empty()) {
    maps_scores() ? calibrate(tile, per_row) : weigh(tile, per_row);
    kernels::decision().best_class(tile.scores, per_row, label);
  } else {
    posteriors(tile, false);
    kernels::decision().least_risk(tile.scores, rule_.loss.data(), n_classes(), label, per_row);
  }
}

void Decider::measure_rows(const EvidenceTile& tile, double* log_density) const {
  if (ranks_novelty_) meaning_.claims->standardise(tile);
  if (log_density == nullptr) return;
  double padded[kTileRows];
  kernels::decision().log_sum_exp(tile.scores, log_priors_.data(), padded);
  for (Index r = 0; r < tile.scores.rows; ++r)
    log_density[r] = tile.has_moved != nullptr && tile.has_moved[r] != 0 ? -kInfinity : padded[r];
}

void Decider::find_typicality(const EvidenceTile& tile, double* typicality) const {
  calibration::Claims::nearest(tile, typicality);
  for (Index r = 0; r < tile.scores.rows; ++r) {
    const auto blend = calibration::Blend::of(levels(), tile.gap_shares != nullptr ? tile.gap_shares[r] : 0);
    const double closeness = typicality[r];
    typicality[r] = levels()[blend.lower].closeness.p_value(closeness);
    if (blend.upper_share > 0)
      typicality[r] +=
          blend.upper_share * (levels()[blend.upper].closeness.p_value(closeness) - typicality[r]);
  }
}

// The thresholds are for posteriors under the training frequencies. The likeliest class is always a
// candidate.
void Decider::find_candidates(const EvidenceTile& tile, const DecisionTile& out) const {
  const Index classes = n_classes();
  for (Index r = 0; r < tile.scores.rows; ++r) {
    const auto blend = calibration::Blend::of(levels(), tile.gap_shares != nullptr ? tile.gap_shares[r] : 0);
    const double fall = least_candidates_[blend.upper] - least_candidates_[blend.lower];
    // A bar that is a little too high may lose every class but one.
    const double least = least_candidates_[blend.lower] +
                         fall * (fall < 0 ? std::min(2 * blend.upper_share, 1.0) : blend.upper_share);
    double total = 0;
    double highest = 0;
    for (Index c = 0; c < classes; ++c) {
      total += tile.score(c, r) * to_training_priors_[c];
      highest = std::max(highest, tile.score(c, r) * to_training_priors_[c]);
    }
    // Tied posteriors were worked out in another order when the threshold was found.
    const double bar = std::min(least * total * (1 - 1e-9), highest);
    for (Index c = 0; c < classes; ++c) {
      const bool is_candidate =
          log_priors_[c] > -kInfinity && (tile.score(c, r) * to_training_priors_[c] >= bar ||
                                          (keeps_untried_classes_ && meaning_.claims->held_out_rows[c] == 0));
      out.candidates[r * classes + c] = is_candidate || c == out.class_number[r] ? 1 : 0;
    }
  }
}

// The other classes are added up, since 1 - max posterior would round a small doubt to 0.
double doubt_of(Span<const double> posterior, Index best) {
  return std::accumulate(posterior.begin() + best + 1, posterior.end(),
                         std::accumulate(posterior.begin(), posterior.begin() + best, 0.0));
}

// A vote of exactly the threshold, such as 3 in 10, must not be rejected through rounding.
bool exceeds(double value, const std::optional<double>& limit) {
  return limit && value > *limit + 16 * kEpsilon * std::abs(*limit);
}

void Decider::decide(const EvidenceTile& evidence, const DecisionTile& out) const {
  const kernels::DecisionKernels& kernel = kernels::decision();
  const ClassTile& tile = evidence.scores;
  if (out.typicality != nullptr) find_typicality(evidence, out.typicality);
  double top[kTileRows];
  maps_scores() ? calibrate(evidence, top) : weigh(evidence, top);
  kernel.best_class(tile, top, out.class_number);
  if (!maps_scores()) kernel.normalise(tile, top, false);
  kernel.copy_to_rows(tile, out.posterior);
  if (out.candidates != nullptr) find_candidates(evidence, out);

  double doubt[kTileRows];
  kernel.sum_others(tile, out.class_number, doubt);
  double costed[kTileRows];
  if (!rule_.loss.empty()) {
    kernel.least_risk(tile, rule_.loss.data(), rule_.loss.cols(),
                      out.action != nullptr ? out.action : out.class_number, costed);
  }
  std::copy_n(rule_.loss.empty() ? doubt : costed, tile.rows, out.risk);

  for (Index r = 0; r < tile.rows; ++r) {
    const bool is_novel = (rule_.reject_log_density && out.log_density[r] < *rule_.reject_log_density) ||
                          (rule_.reject_novelty && !exceeds(out.typicality[r], rule_.reject_novelty));
    const bool is_ambiguous =
        exceeds(doubt[r], rule_.reject_threshold) || exceeds(out.risk[r], rule_.reject_cost);
    out.novel[r] = is_novel ? 1 : 0;
    out.rejected[r] = is_novel || is_ambiguous ? 1 : 0;
  }
}

Decisions Decider::allocate(Index count) const {
  Decisions decisions;
  decisions.class_number.resize(count);
  decisions.rejected.resize(count);
  decisions.novel.resize(count);
  decisions.risk.resize(count);
  decisions.posterior = linalg::zeros({count, n_classes()});
  if (is_generative()) decisions.log_density.resize(count);
  if (!rule_.actions.empty()) decisions.action.resize(count);
  if (ranks_novelty_) decisions.typicality.resize(count);
  if (rule_.coverage) decisions.candidates = Array<std::uint8_t>(count, n_classes());
  return decisions;
}

DecisionTile Decider::part_of(Decisions& all, Index begin) {
  const auto from = [&](auto& values) { return values.empty() ? nullptr : &values[begin]; };
  return {from(all.class_number),
          from(all.action),
          from(all.rejected),
          from(all.novel),
          from(all.risk),
          all.posterior.row(begin),
          from(all.log_density),
          from(all.typicality),
          all.candidates.empty() ? nullptr : all.candidates.row(begin)};
}

Decisions decide_from_scores(const ScoreSource& source, const Decider& decider, const DataView& x,
                             Span<const std::int32_t> groups, const Examine* examine) {
  decider.require_posteriors();
  if (!groups.empty()) return decide_groups(source, decider, x, groups, examine);
  Decisions decisions = decider.allocate(x.rows());
  WorkerScratch<> scratch(Examiner::scratch_size(x.cols()));
  for_each_score_tile(source, x, decider.request(), [&](EvidenceTile& tile, Index first, int worker) {
    Examiner::Findings findings;
    if (examine != nullptr) (*examine)(x.slice(first, tile.scores.rows), tile, findings, scratch[worker]);
    const DecisionTile out = Decider::part_of(decisions, first);
    decider.measure_rows(tile, out.log_density);
    decider.decide(tile, out);
  });
  return decisions;
}

}  // namespace patrec
