#include "patrec/semi_supervised.hpp"

#include <cmath>
#include <numeric>

#include "decision/calibration/calibrator.hpp"
#include "decision/decider.hpp"
#include "em/ascent.hpp"
#include "model/row_groups.hpp"
#include "patrec/gaussian_classifiers.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

constexpr Index kCheckFolds = 5;
// A trial is about errors, which settle long before the likelihood does.
constexpr Index kTrialSteps = 20;
constexpr Index kTrialRows = 4096;
constexpr double kTrialGain = 3e-3;

/// The classes of a classifier, which keeps what its first fit chose.
class ClassFamily final : public em::Family {
 public:
  /// A `guide` scores the rows in its place until it is refitted.
  ClassFamily(DataView x, std::shared_ptr<const Classifier> fitted,
              std::shared_ptr<const Classifier> guide = nullptr)
      : x_(std::move(x)), classifier_(std::move(fitted)), guide_(std::move(guide)) {}

  const std::shared_ptr<const Classifier>& classifier() const { return classifier_; }

  void score(em::Table& table) const override {
    for_each_score_tile(guide_ ? *guide_ : *classifier_, x_, {true},
                        [&](EvidenceTile& tile, Index first, int) {
                          for (Index c = 0; c < table.members(); ++c)
                            std::copy_n(&tile.score(c, 0), tile.scores.rows, &table(c, first));
                        });
  }

  std::shared_ptr<const Family> refitted(const em::Table& weights) const override {
    constexpr double kLeastShare = 1e-6;
    std::vector<Index> rows;
    Vector shares;
    Labels y;
    y.classes = classifier_->labels();
    for (Index row = 0; row < x_.rows(); ++row) {
      for (std::int32_t c = 0; c < y.n_classes(); ++c) {
        if (!(weights(c, row) > kLeastShare * x_.weight(row))) continue;
        rows.push_back(row);
        shares.push_back(weights(c, row));
        y.codes.push_back(c);
      }
    }
    const QuietProgress quiet;
    return std::make_shared<ClassFamily>(
        x_, classifier_->fitted_on(x_.select_rows(std::move(rows), std::move(shares)), y, {}));
  }

  Densities members() const override {
    Densities all(classifier_->n_classes());
    for (Index c = 0; c < length(all); ++c) all[c] = classifier_->class_density(c);
    return all;
  }
  // About so many, which is enough to tell what gain is negligible.
  std::optional<Index> n_parameters() const override { return classifier_->n_classes() * x_.cols(); }

 private:
  DataView x_;
  std::shared_ptr<const Classifier> classifier_;
  std::shared_ptr<const Classifier> guide_;
};

struct Taught {
  std::shared_ptr<const Classifier> classifier;
  em::Climb climb;
};

// Whether some class got under a fiftieth of the unlabelled rows that its labels promised.
bool starves_a_class(const Classifier& taught, const Classifier& first, double total_weight) {
  const Vector& labelled = first.class_weights();
  const double growth = total_weight / std::accumulate(labelled.begin(), labelled.end(), 0.0) - 1;
  for (Index c = 0; c < length(labelled); ++c) {
    if (taught.class_weights()[c] - labelled[c] < growth * labelled[c] / 50) return true;
  }
  return false;
}

std::shared_ptr<const Classifier> nearest_means(const DataView& x, Span<const std::int32_t> codes,
                                                const Classifier& like) {
  std::vector<Index> rows;
  Labels y;
  y.classes = like.labels();
  for (Index row = 0; row < x.rows(); ++row) {
    if (codes[row] < 0) continue;
    rows.push_back(row);
    y.codes.push_back(codes[row]);
  }
  return GaussianClassifier({CovarianceType::diag, true}).fitted_on(x.select_rows(std::move(rows)), y, {});
}

// A density that has shrunk onto a few labelled rows never takes another. EM then starts again from the
// nearest means.
Taught taught_by(const DataView& x, Span<const std::int32_t> codes,
                 const std::shared_ptr<const Classifier>& first, const em::Stopping& stopping) {
  const Matrix shares = Matrix::from_values({1, first->n_classes()}, normalised(first->class_weights()));
  const auto run = [&](std::shared_ptr<const Classifier> guide) {
    em::Ascent ascent = em::ascend(
        em::Softmax(x, codes), {std::make_shared<ClassFamily>(x, first, std::move(guide)), shares}, stopping);
    return Taught{static_cast<const ClassFamily&>(*ascent.family).classifier(), std::move(ascent.climb)};
  };
  Taught own = run(nullptr);
  if (x.is_sparse() || !starves_a_class(*own.classifier, *first, x.total_weight())) return own;
  try {
    Taught guided = run(nearest_means(x, codes, *first));
    if (!starves_a_class(*guided.classifier, *first, x.total_weight())) return guided;
  } catch (const InvalidArgument&) {  // NOLINT(bugprone-empty-catch): the labelled rows have no such means
  }
  return own;
}

/// 1 for each case that Bayes' rule gets wrong, 0 for the others, and NaN where there is no answer.
Vector mistakes_of(const EvidenceTable& cases, const Vector& class_weights, const held_out::Trials& trials) {
  const Vector log_weights = em::logarithms(class_weights);
  Vector mistakes(cases.rows);
  for (Index r = 0; r < cases.rows; ++r) {
    const Index truth = trials.sample.classes[trials.rows[r]];
    const auto joint = [&](Index c) { return cases.scores(c, r) + log_weights[c]; };
    for (Index c = 0; c < cases.classes(); ++c)
      mistakes[r] = c != truth && joint(c) >= joint(truth) ? 1 : mistakes[r];
    if (std::isnan(joint(truth))) mistakes[r] = kNaN;
  }
  return mistakes;
}

struct Verdict {
  HeldOutErrors errors;
  double standard_error;  ///< of their difference
};

std::optional<Verdict> compare_mistakes(const Vector& without, const Vector& with,
                                        const held_out::Trials& trials) {
  HeldOutErrors sums;
  double total = 0;
  double squares = 0;
  for (Index r = 0; r < length(with); ++r) {
    if (std::isnan(with[r] + without[r])) continue;
    const double weight = trials.trial_weights[trials.rows[r]];
    total += weight;
    sums = {sums.labelled_only + weight * without[r], sums.with_unlabelled + weight * with[r]};
    squares += std::pow(weight * (with[r] - without[r]), 2);
  }
  if (total == 0) return std::nullopt;
  return Verdict{{sums.labelled_only / total, sums.with_unlabelled / total}, std::sqrt(squares) / total};
}

Note note_on(const std::optional<Verdict>& verdict, bool are_dropped) {
  if (!verdict)
    return {Note::Kind::adjusted,
            "no class has two labelled rows, so nothing shows that the unlabelled rows help"};
  const auto percent = [](double share) { return concat(std::round(1000 * share) / 10, "%"); };
  const auto [without, with] = verdict->errors;
  return {are_dropped ? Note::Kind::suspect_data : Note::Kind::adjusted,
          concat("the unlabelled rows did not help: held-out labels show an error of ", percent(with),
                 " with them and ", percent(without), " without",
                 are_dropped ? ", so they were left out. The densities may not suit the classes"
                             : ". They were kept, as chance could explain that")};
}

}  // namespace

struct SemiSupervisedClassifier::Pool {
  DataView rows;                    ///< labelled or not
  std::vector<std::int32_t> codes;  ///< -1 for none
  DataView for_trials;              ///< a sample of those without a label, which weighs as much as they all
};

State SemiSupervisedOptions::store_classifier() const { return classifier ? classifier->state() : State(); }

void SemiSupervisedOptions::read_classifier(const State& entry) {
  classifier = model_cast<Classifier>(restore(entry));
}

State SemiSupervisedOptions::store_unlabeled() const {
  return unlabeled ? Schema{{*unlabeled}, {}, {}}.state()["labels"] : State();
}

void SemiSupervisedOptions::read_unlabeled(const State& entry) {
  const std::vector<Value> marks = Schema::from_state(State().set("labels", entry)).labels;
  if (marks.size() != 1) entry.reject("a list of one label");
  unlabeled = marks[0];
}

void SemiSupervisedOptions::check_together() const {
  require(classifier && classifier->score_kind() == ScoreKind::log_likelihood &&
              !classifier->traits().is_sequential,
          "classifier must be generative, with a density of single rows for each class, such as a "
          "GaussianClassifier or NaiveBayes");
}

SemiSupervisedClassifier::SemiSupervisedClassifier(Options options, DecisionOptions decision)
    : ModelKind(std::move(decision)), options_(std::move(options)) {
  options_.validate();
}

SemiSupervisedClassifier::SemiSupervisedClassifier(const Classifier& classifier)
    : SemiSupervisedClassifier(Options{classifier.clone(), Value(std::int64_t{-1})},
                               classifier.decision_options()) {}

void SemiSupervisedClassifier::fit_partly_labelled(const DataView& x, const Labels& y,
                                                   Span<const std::int32_t> groups) {
  require(length(y.codes) == x.rows(), "Found input variables with inconsistent numbers of samples: X has ",
          x.rows(), " rows and y has ", y.codes.size(), " labels");
  require(groups.empty() || groups.size() == x.rows(), "groups has ", groups.size(),
          " entries, but there are ", x.rows(), " rows");
  const auto pool = std::make_shared<Pool>(Pool{training_rows(x), {}, {}});
  Labels known;
  std::vector<std::int32_t> numbers(y.n_classes(), -1);
  for (Index c = 0; c < y.n_classes(); ++c) {
    if (y.classes[c] == options_.unlabeled) continue;
    numbers[c] = static_cast<std::int32_t>(known.n_classes());
    known.classes.push_back(y.classes[c]);
  }
  std::vector<Index> labelled;
  for (Index row = 0; row < x.rows(); ++row) {
    if (y.codes[row] < -1 || y.codes[row] >= y.n_classes()) fail("y has no class number ", y.codes[row]);
    if (x.weight(row) == 0) continue;
    pool->codes.push_back(y.codes[row] < 0 ? -1 : numbers[y.codes[row]]);
    if (pool->codes.back() < 0) continue;
    labelled.push_back(row);
    known.codes.push_back(pool->codes.back());
  }
  require(!labelled.empty(), "y has no labelled row of positive weight");
  atomically(*this, [&](SemiSupervisedClassifier& draft) {
    draft.pool_ = labelled.size() < pool->codes.size() ? pool : nullptr;
    draft.fit(x.with_compressed_rows().select_rows(labelled), known, groups_at(groups, labelled));
    draft.pool_ = nullptr;
  });
}

void SemiSupervisedClassifier::fit_rows(const DataView& x, const Labels& y, const FitContext& /*context*/) {
  history_.clear();
  errors_.reset();
  if (is_trial()) {
    const std::shared_ptr<const Classifier> first = fitted_->fitted_on(x, y, training_groups());
    if (!pool_) return adopt(first);
    const held_out::LabelledRows all = held_out::Sample(1, x.rows() + pool_->for_trials.rows())
                                           .with_rows(x, {})
                                           .with_rows(pool_->for_trials, {})
                                           .rows();
    std::vector<std::int32_t> codes = y.codes;
    codes.resize(all.size(), -1);
    return adopt(taught_by(all.view(), codes, first,
                           {std::min(options_.max_iter, kTrialSteps), options_.tol, -kInfinity, kTrialGain})
                     .classifier);
  }
  for (Index c = 0; c < n_classes(); ++c) {
    require(labels()[c] != options_.unlabeled, "y holds '", to_string(labels()[c]),
            "', which stands for no label; call fit_partly_labelled");
    require(
        !pool_ || class_weights()[c] > 0, "class '", to_string(labels()[c]),
        "' has no labelled row of positive weight, so nothing can tell which rows are its own; label one");
  }
  require(!pool_ || n_classes() > 1,
          "y has only one class beside the rows without a label; if their mark is a class, "
          "give another as `unlabeled`");
  std::unique_ptr<Classifier> first = options_.classifier->clone();
  first->set_decision_options({{}, {}, Calibration::none});
  first->set_columns(schema().columns, schema().categories);
  first->fit(x, y, training_groups());
  adopt(std::move(first));
  if (pool_) learn_from_pool(x, y);
}

void SemiSupervisedClassifier::learn_from_pool(const DataView& x, const Labels& y) {
  const std::shared_ptr<const Classifier> supervised = fitted_;
  Taught taught = taught_by(pool_->rows, pool_->codes, supervised, {options_.max_iter, options_.tol});
  adopt(taught.classifier);

  const held_out::Sample sample = Calibrator::sample_for(*this, x).with_rows(x, y.codes, training_groups());
  const held_out::Trials trials(sample.rows(), sample.table_rows(), kCheckFolds);
  std::vector<Index> others;
  for (Index row = 0; row < length(pool_->codes); ++row) {
    if (pool_->codes[row] < 0) others.push_back(row);
  }
  const DataView unlabelled = pool_->rows.select_rows(std::move(others));
  std::vector<Index> chosen =
      held_out::Sample(1, std::min(sample.capacity(), kTrialRows)).chosen_rows(unlabelled, {}, {});
  const double scale = static_cast<double>(unlabelled.rows() * trials.sample.size()) /
                       static_cast<double>(length(chosen) * x.rows());
  Vector weights(chosen.size());
  for (Index i = 0; i < length(chosen); ++i) weights[i] = scale * unlabelled.weight(chosen[i]);
  pool_ = std::make_shared<Pool>(Pool{{}, {}, unlabelled.select_rows(std::move(chosen), std::move(weights))});

  const Calibration method = decision_options().calibration;
  calibration::Claims claims(*this);
  claims.maps_scores = method == Calibration::automatic;
  calibration::Questions questions(*this, trials, claims.examiner.support());
  if (method == Calibration::none) questions.sets.resize(1);
  const ScoreRequest request = calibration::request_for(*this, claims.maps_scores);
  const DataView training = trials.sample.unweighted();
  std::vector<EvidenceTable> answers =
      held_out::fold_scores(*this, trials, training, questions.sets, request);
  const EvidenceTable alone =
      held_out::fold_scores(*supervised, trials, training, {questions.sets[0]}, request)[0];
  pool_ = nullptr;

  const std::optional<Verdict> verdict =
      compare_mistakes(mistakes_of(alone, supervised->class_weights(), trials),
                       mistakes_of(answers[0], class_weights(), trials), trials);
  const double harm = verdict ? verdict->errors.with_unlabelled - verdict->errors.labelled_only : 0;
  const bool are_dropped = verdict && harm > verdict->standard_error * (1 + 1e-9);
  if (verdict) errors_ = verdict->errors;
  if (are_dropped) adopt(supervised);
  if (harm >= 0) {
    Note note = note_on(verdict, are_dropped);
    add_note(note.kind, std::move(note.text));
  }
  if (are_dropped) return;
  history_ = std::move(taught.climb.objectives);
  if (!taught.climb.converged) {
    add_note(Note::Kind::not_converged, concat("EM did not converge in max_iter = ", options_.max_iter,
                                               " steps; raise max_iter or tol"));
  }
  if (method == Calibration::none) return;
  calibration::learn_claims(*this, trials, questions, std::move(answers), method, claims);
  adopt_claims(std::move(claims));
}

void SemiSupervisedClassifier::adopt(std::shared_ptr<const Classifier> fitted) {
  fitted_ = std::move(fitted);
  begin_classes(n_features(), labels(), fitted_->class_weights());
  for (const Note& note : fitted_->notes()) add_note(note.kind, note.text);
}

std::shared_ptr<const Classifier> SemiSupervisedClassifier::classifier() const {
  require_fitted();
  return fitted_;
}

Traits SemiSupervisedClassifier::traits() const {
  Traits traits = (fitted_ ? fitted_ : options_.classifier)->traits();
  traits.needs_context = traits.needs_steps = traits.needs_class_ranges = traits.subtracts_rows = false;
  return traits;
}

std::vector<Index> SemiSupervisedClassifier::category_counts() const {
  return classifier()->category_counts();
}

std::shared_ptr<const Density> SemiSupervisedClassifier::class_density(Index class_number) const {
  return classifier()->class_density(class_number);
}

ScoringPlan SemiSupervisedClassifier::scoring_plan() const { return classifier()->scoring_plan(); }

void SemiSupervisedClassifier::score_block(const DataView& rows, const ScoreBlock& out,
                                           double* scratch) const {
  fitted_->score_block(rows, out, scratch);
}

std::vector<ConstantColumn> SemiSupervisedClassifier::constant_columns() const {
  return classifier()->constant_columns();
}

Matrix SemiSupervisedClassifier::typical_rows(Index class_number) const {
  return classifier()->typical_rows(class_number);
}

State SemiSupervisedClassifier::fitted_state() const {
  return State::map()
      .set("classifier", fitted_->state())
      .set("log_likelihoods", history_)
      .set("held_out_errors",
           errors_ ? State(Vector{errors_->labelled_only, errors_->with_unlabelled}) : State());
}

void SemiSupervisedClassifier::restore_fitted(const State& fitted) {
  fitted_ = model_cast<Classifier>(restore(fitted["classifier"]));
  require(fitted_->n_features() == n_features() && fitted_->n_classes() == n_classes() &&
              fitted_->score_kind() == ScoreKind::log_likelihood,
          "the stored classifier must be generative, and fitted to the model's columns and classes");
  history_ = fitted["log_likelihoods"].vector();
  if (!fitted.has("held_out_errors")) return;
  const Vector errors = fitted["held_out_errors"].vector(2);
  errors_ = {errors[0], errors[1]};
}

}  // namespace patrec
