#include "patrec/auto_classifier.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compose/automatic/members.hpp"
#include "decision/decider.hpp"
#include "model/pack.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

using automatic::View;
using calibration::ScoreMap;

// From so many rows on, a quarter of them changes a member little, and four folds serve for five.
constexpr Index kAmpleRows = 1000;
constexpr Index kMostRowsTried = 8192;
constexpr Index kMostRowsWithGapsTried = 384;
constexpr Index kMostScoresTried = Index{1} << 20;
constexpr Index kMostRowsFlattered = 500;
// Draws the weights towards equal ones about as hard as a few rows would.
constexpr double kWeightPrecision = 8;
// A member with less weight changes no decision, and is not worth its time.
constexpr double kLeastWeight = 0.01;

struct StackMember {
  AutoMember report;
  View view = View::raw;
  std::shared_ptr<const Classifier> classifier;  ///< null if it is not kept
  ScoreMap map;
  Vector offsets;  ///< from its scores to log-likelihoods
};

/// The trials' rows and questions in one view, which all its members share.
struct EncodedTrials {
  EncodedTrials(View view, const automatic::Encoder& encoder, const held_out::Trials& trials,
                const calibration::Questions& questions)
      : training(encoder.encode(view, trials.sample.unweighted())) {
    cells.reserve(questions.sets.size());
    for (const held_out::Queries& set : questions.sets)
      queries.push_back({cells.emplace_back(encoder.encode(view, set.x)), set.rows});
  }

  Matrix training;
  std::vector<Matrix> cells;
  std::vector<held_out::Queries> queries;
};

}  // namespace

struct AutoClassifier::Stack {
  explicit Stack(automatic::Encoder given) : encoder(std::move(given)) {}

  void plan_scoring(Index cols, Index classes);
  /// Adds a member's part to the log posteriors, and overwrites its scores.
  static void add_member(const StackMember& member, const ClassTile& scores, double* sums, Index stride);
  /// Weighs the members on their answers to the first set of questions, and returns the stack's to each set.
  std::vector<EvidenceTable> weigh_members(std::vector<std::vector<EvidenceTable>> answers,
                                           const held_out::Trials& trials,
                                           const calibration::Questions& questions,
                                           const Vector& frequencies);

  automatic::Encoder encoder;
  std::vector<StackMember> members;
  Vector intercepts;  ///< the log frequencies, and the classes' biases
  ScoringPlan plan;
  Index widest = 0;
};

void AutoClassifier::Stack::plan_scoring(Index cols, Index classes) {
  plan = {};
  widest = 0;
  for (const StackMember& member : members) {
    if (!member.classifier) continue;
    const ScoringPlan own = member.classifier->scoring_plan();
    plan.scratch_size = std::max(plan.scratch_size, own.scratch_size);
    plan.row_cost += own.row_cost + 50 * static_cast<double>(classes + cols);
    widest = std::max(widest, encoder.width(member.view));
  }
  plan.scratch_size += (cols + widest + classes) * kTileRows;
}

void AutoClassifier::Stack::add_member(const StackMember& member, const ClassTile& scores, double* sums,
                                       Index stride) {
  member.map.apply(scores, member.offsets);
  for (Index c = 0; c < scores.classes; ++c) {
    for (Index r = 0; r < scores.rows; ++r)
      sums[c * stride + r] += member.report.weight * scores.values[c * scores.stride + r];
  }
}

std::vector<EvidenceTable> AutoClassifier::Stack::weigh_members(
    std::vector<std::vector<EvidenceTable>> answers, const held_out::Trials& trials,
    const calibration::Questions& questions, const Vector& frequencies) {
  const Index classes = length(frequencies);
  // A row counts where the first member could be fitted without it. Another that could not says nothing of
  // it.
  std::vector<Index> places;
  std::vector<std::int32_t> truth;
  Vector weights;
  for (Index i = 0; i < length(trials.rows); ++i) {
    if (std::isnan(answers[0][0].scores(0, i))) continue;
    places.push_back(i);
    truth.push_back(trials.sample.classes[trials.rows[i]]);
    weights.push_back(trials.trial_weights[trials.rows[i]]);
  }
  const calibration::Truths truths(std::move(truth), std::move(weights), frequencies);
  std::vector<Matrix> features(members.size());
  parallel_for(length(members), 2e3 * static_cast<double>(length(members) * truths.size() * classes),
               [&](Index m, int) {
                 const EvidenceTable cases = answers[m][0].select_rows(places);
                 members[m].map = ScoreMap::fit(cases, members[m].offsets, truths, false);
                 features[m] = members[m].map.applied_to(cases, members[m].offsets);
                 members[m].report.held_out_loss = calibration::mean_log_loss(features[m], truths);
               });
  std::vector<const Matrix*> pointers;
  pointers.reserve(features.size());
  for (const Matrix& feature : features) pointers.push_back(&feature);
  const calibration::LogLinearPrior prior{Vector(members.size(), 1 / static_cast<double>(members.size())),
                                          kWeightPrecision};
  const calibration::LogLinear model = calibration::fit_log_linear(pointers, truths, prior);
  // Weights flatter the few rows that they were fitted to, so each fold's rows are answered under the
  // others'.
  std::vector<calibration::LogLinear> of_fold(trials.folds.size(), model);
  std::vector<Index> fold_of_row(trials.sample.size());
  parallel_for(length(of_fold), 1e3 * static_cast<double>(length(members) * truths.size() * classes),
               [&](Index f, int) {
                 const std::vector<Index>& held_out = trials.folds[f].held_out;
                 for (const Index row : held_out) fold_of_row[row] = f;
                 if (truths.size() > kMostRowsFlattered) return;
                 calibration::Truths others = truths;
                 for (Index i = 0; i < truths.size(); ++i) {
                   if (std::binary_search(held_out.begin(), held_out.end(), trials.rows[places[i]]))
                     others.weights[i] = 0;
                 }
                 of_fold[f] = calibration::fit_log_linear(pointers, others, prior);
               });
  intercepts = truths.log_frequencies;
  for (Index c = 0; c < classes; ++c) intercepts[c] += model.biases[c];
  // Members that all did no better than chance still break ties.
  const double least = std::min(kLeastWeight, *std::max_element(model.weights.begin(), model.weights.end()));
  for (Index m = 0; m < length(members); ++m) {
    members[m].report.weight = model.weights[m] >= least ? model.weights[m] : 0;
    if (m > 0 && members[m].report.weight == 0) members[m].classifier = nullptr;
  }

  std::vector<EvidenceTable> stacked;
  for (Index q = 0; q < length(answers[0]); ++q) {
    EvidenceTable& table = stacked.emplace_back(answers[0][q]);
    table.closeness = table.scores;
    std::vector<Matrix> mapped;
    mapped.reserve(length(members));
    for (Index m = 0; m < length(members); ++m)
      mapped.push_back(members[m].map.applied_to(answers[m][q], members[m].offsets));
    for (Index r = 0; r < table.rows; ++r) {
      const calibration::LogLinear& own = of_fold[fold_of_row[questions.sets[q].rows[r]]];
      for (Index c = 0; c < classes; ++c) {
        double sum = truths.log_frequencies[c] + own.biases[c];
        for (Index m = 0; m < length(members); ++m) sum += own.weights[m] * mapped[m](c, r);
        if (!std::isnan(table.scores(c, r))) table.scores(c, r) = sum;
      }
    }
  }
  return stacked;
}

AutoClassifier::AutoClassifier(Options options, DecisionOptions decision)
    : ModelKind(std::move(decision)), options_(options) {}

void AutoClassifier::fit_rows(const DataView& x, const Labels& y, const FitContext& context) {
  require(n_classes() > 1,
          "y holds only 1 class, so there is nothing to decide; if the table is sorted by label, shuffle it "
          "before you split it");
  const auto stack = std::make_shared<Stack>(automatic::Encoder(x, schema(), context));
  stack_ = stack;
  const Vector frequencies = normalised(class_weights());
  const Span<const automatic::Recipe> recipes = automatic::recipes();
  const Index steps = 2 * recipes.size();
  std::vector<automatic::Attempt> attempts =
      automatic::fit_members(stack->encoder, {x, y, training_groups(), schema()}, steps);
  for (Index m = 0; m < recipes.size(); ++m) {
    auto& [classifier, refusal] = attempts[m];
    if (!refusal.empty())
      add_note(Note::Kind::adjusted, concat("the member '", recipes[m].name, "' was left out: ", refusal));
    if (!classifier) continue;
    const Vector offsets = calibration::likelihood_offsets(classifier->score_kind(), frequencies);
    stack->members.push_back({{recipes[m].name}, recipes[m].view, std::move(classifier), {}, offsets});
  }
  require(!stack->members.empty(), "no member could be fitted to X", notes().empty() ? "" : "; ",
          notes().empty() ? "" : notes()[0].text);
  stack->plan_scoring(n_features(), n_classes());

  const Index capacity = held_out::Sample::capacity_for(
      x, std::min(kMostRowsTried, kMostScoresTried / n_classes() + 1), Index{1} << 22);
  const held_out::Sample sample =
      held_out::Sample(n_classes(), capacity).with_rows(x, y.codes, training_groups(), options_.random_state);
  const held_out::Trials trials(sample.rows(), sample.table_rows(), x.rows() < kAmpleRows ? 5 : 4);
  calibration::Claims claims(*this);
  claims.maps_scores = true;
  const calibration::Questions questions(*this, trials, claims.examiner.support(), kMostRowsWithGapsTried);
  std::vector<std::vector<EvidenceTable>> answers;
  std::optional<EncodedTrials> encoded;
  std::optional<View> view;
  for (const StackMember& member : stack->members) {
    report_progress("members", recipes.size() + length(answers), steps);
    const QuietProgress quiet;
    if (std::exchange(view, member.view) != member.view)
      encoded.emplace(member.view, stack->encoder, trials, questions);
    // A formula would leave out the encoded row, which a row with hidden values no longer is.
    answers.push_back(
        held_out::fold_scores(*member.classifier, trials, encoded->training, encoded->queries, {true, true}));
  }
  std::vector<EvidenceTable> stacked =
      stack->weigh_members(std::move(answers), trials, questions, frequencies);
  stack->plan_scoring(n_features(), n_classes());
  if (decision_options().calibration != Calibration::automatic || is_trial()) return;
  calibration::learn_claims(*this, trials, questions, std::move(stacked), Calibration::automatic, claims);
  adopt_claims(std::move(claims));
}

std::vector<AutoMember> AutoClassifier::members() const {
  require_fitted();
  std::vector<AutoMember> reports;
  for (const StackMember& member : stack_->members) reports.push_back(member.report);
  return reports;
}

ScoringPlan AutoClassifier::scoring_plan() const {
  require_fitted();
  return stack_->plan;
}

void AutoClassifier::score_block(const DataView& rows, const ScoreBlock& out, double* scratch) const {
  const Index count = rows.rows();
  double* raw = scratch;
  double* cells = raw + n_features() * kTileRows;
  double* scores = cells + stack_->widest * kTileRows;
  pack_rows(rows, nullptr, raw, n_features(), Missing::allow);
  for (Index c = 0; c < n_classes(); ++c)
    std::fill_n(out.values + c * out.stride, count, stack_->intercepts[c]);
  std::optional<View> encoded;
  for (const StackMember& member : stack_->members) {
    const bool tells_closeness = out.closeness != nullptr && &member == stack_->members.data();
    if (member.report.weight == 0 && !tells_closeness) continue;
    const Index width = stack_->encoder.width(member.view);
    if (std::exchange(encoded, member.view) != member.view) {
      for (Index r = 0; r < count; ++r)
        stack_->encoder.encode(member.view, raw + r * n_features(), cells + r * width);
    }
    member.classifier->score_block(DataView(cells, count, width), {scores, kTileRows, true, true},
                                   scores + n_classes() * kTileRows);
    for (Index c = 0; tells_closeness && c < n_classes(); ++c)
      std::copy_n(scores + c * kTileRows, count, out.closeness + c * out.stride);
    Stack::add_member(member, {scores, kTileRows, n_classes(), count}, out.values, out.stride);
  }
}

std::vector<ConstantColumn> AutoClassifier::constant_columns() const {
  std::vector<ConstantColumn> constants;
  for (Index col = 0; col < length(context().mean); ++col) {
    if (context().minimum[col] == context().maximum[col]) constants.push_back({col, context().minimum[col]});
  }
  return constants;
}

State AutoClassifier::fitted_state() const {
  State members = State::list();
  for (const StackMember& member : stack_->members) {
    State entry = State::map().set("name", member.report.name).set("weight", member.report.weight);
    entry.set("held_out_loss", member.report.held_out_loss)
        .set("view", automatic::kViewNames[static_cast<int>(member.view)]);
    members.push(entry.set("map", member.map.state())
                     .set("classifier", member.classifier ? member.classifier->state() : State()));
  }
  return State::map()
      .set("encoder", stack_->encoder.state())
      .set("members", std::move(members))
      .set("intercepts", stack_->intercepts);
}

void AutoClassifier::restore_fitted(const State& fitted) {
  using automatic::kViewNames;
  const auto stack = std::make_shared<Stack>(automatic::Encoder(fitted["encoder"], n_features()));
  stack->intercepts = fitted["intercepts"].vector(n_classes());
  for (const State& entry : fitted["members"].items()) {
    StackMember member{{entry["name"].text(), entry["weight"].real(), entry["held_out_loss"].real()},
                       static_cast<View>(entry["view"].choice(
                           {kViewNames[0], kViewNames[1], kViewNames[2], kViewNames[3], kViewNames[4]})),
                       nullptr,
                       ScoreMap::from_state(entry["map"], n_classes()),
                       {}};
    if (member.report.weight != 0 || stack->members.empty()) {
      member.classifier = model_cast<Classifier>(restore(entry["classifier"]));
      require(member.classifier->n_features() == stack->encoder.width(member.view) &&
                  member.classifier->n_classes() == n_classes() && member.classifier->is_fitted(),
              "a member must be fitted to the classes, on its view of the columns");
      member.offsets =
          calibration::likelihood_offsets(member.classifier->score_kind(), normalised(class_weights()));
    }
    stack->members.push_back(std::move(member));
  }
  require(!stack->members.empty(), "members must not be empty");
  stack->plan_scoring(n_features(), n_classes());
  stack_ = stack;
}

}  // namespace patrec
