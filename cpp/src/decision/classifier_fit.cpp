#include <algorithm>
#include <cmath>
#include <functional>

#include "decision/calibration/calibrator.hpp"
#include "decision/decider.hpp"
#include "model/labels.hpp"
#include "model/pack.hpp"
#include "model/registry.hpp"
#include "model/row_groups.hpp"
#include "model/summary.hpp"
#include "patrec/classifier.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

[[noreturn]] void fail_without_statistics(const Classifier& classifier) {
  fail("a classifier of kind '", classifier.kind(),
       "' has no statistics that merge, so it cannot be fitted in parts; call fit with all the rows");
}

held_out::Sample square_sample(const DataView& x, const Labels& y, Span<const std::int32_t> groups) {
  constexpr Index kRows = 1024;
  const std::vector<Index> rows = held_out::Sample(y.n_classes(), kRows).chosen_rows(x, y.codes, groups);
  Matrix square(length(rows), length(rows));
  WorkerScratch<> scratch(x.cols());
  parallel_blocks(length(rows), 1, 4 * static_cast<double>(x.cols()), [&](Index i, Index, int worker) {
    double* whole = scratch[worker];
    pack_rows(x.slice(rows[i], 1), nullptr, whole, x.cols(), Missing::reject);
    for (Index j = 0; j < length(rows); ++j) square(i, j) = whole[x.source_row(rows[j])];
  });
  Vector weights(rows.size());
  for (Index i = 0; i < length(rows); ++i) weights[i] = x.weight(rows[i]);
  return held_out::Sample(y.n_classes(), length(rows))
      .with_rows(DataView(square).with_weights(weights), y.select_rows(rows).codes, groups_at(groups, rows));
}

// The labels of the rows that have weight, without a copy when that is all of them.
class WeightedLabels {
 public:
  WeightedLabels(const DataView& x, const Labels& y) : all_(y) {
    require(length(y.codes) == x.rows(), "Found input variables with inconsistent numbers of samples: X has ",
            x.rows(), " rows and y has ", y.codes.size(), " labels");
    const auto classes = static_cast<std::uint32_t>(y.n_classes());
    const auto stray = std::find_if(y.codes.begin(), y.codes.end(), [&](std::int32_t code) {
      return static_cast<std::uint32_t>(code) >= classes;
    });
    if (stray != y.codes.end())
      fail("y has class number ", *stray, " at row ", stray - y.codes.begin(), ", but there are ", classes,
           " classes");
    Index weightless = 0;
    for (Index row = 0; x.is_weighted() && row < x.rows(); ++row) weightless += x.weight(row) > 0 ? 0 : 1;
    if (weightless == 0) return;
    kept_.emplace().classes = y.classes;
    for (Index row = 0; row < x.rows(); ++row) {
      if (x.weight(row) > 0) kept_->codes.push_back(y.codes[row]);
    }
  }

  const Labels& get() const { return kept_ ? *kept_ : all_; }

 private:
  const Labels& all_;
  std::optional<Labels> kept_;
};

Vector weigh_classes(const DataView& x, const Labels& y) {
  Vector weights(y.classes.size());
  for (Index row = 0; row < x.rows(); ++row) weights[y.codes[row]] += x.weight(row);
  return weights;
}

void require_rows_of_each_class(const FitContext& context, Index n_classes) {
  require(context.class_rows.empty() || length(context.class_rows) == n_classes,
          "class_rows must have an entry for each class");
}

Vector added(Vector first, const Vector& second) {
  for (Index c = 0; c < length(first); ++c) first[c] += second[c];
  return first;
}

}  // namespace

Classifier::Classifier(DecisionOptions decision) : decision_(std::move(decision)) {}

Vector Classifier::default_priors() const { return normalised(class_weights_); }

void Classifier::resolve_priors() {
  check_loss(decision_.loss, n_classes());
  const bool has_terms = !decision_.priors.empty() || !decision_.loss.empty();
  const bool needs_posteriors = decision_.calibration == Calibration::temperature ||
                                (has_terms && decision_.calibration == Calibration::none);
  require(!needs_posteriors || score_kind() != ScoreKind::margin,
          "priors, loss and a temperature need posteriors; set probability=True, or calibration='auto'");
  priors_ =
      decision_.priors.empty() ? default_priors() : checked_priors("priors", decision_.priors, n_classes());
}

void Classifier::set_decision_options(DecisionOptions decision) {
  atomically(*this, [&](Classifier& draft) {
    if (decision.calibration == Calibration::none && decision_.calibration != Calibration::none)
      draft.calibrator_ = nullptr;
    draft.decision_ = std::move(decision);
    if (is_fitted()) draft.resolve_priors();
  });
}

void Classifier::begin_classes(Index n_features, std::vector<Value> labels, Vector class_weights) {
  begin_fit(n_features);
  set_labels(std::move(labels));
  class_weights_ = std::move(class_weights);
  calibrator_ = nullptr;
  resolve_priors();
}

FitContext Classifier::class_context_of(const DataView& x, const Labels& y) const {
  FitContext context = context_of(x);
  if (traits().needs_class_ranges && context.is_measured())
    context.measure_classes(x, y.codes, y.n_classes());
  if (const Index covariances = traits().free_covariances; covariances > 0)
    context.count_classes(x, y.codes, y.n_classes(), covariances);
  return context;
}

void Classifier::fit(const DataView& x, const Labels& y) { fit(x, y, {}); }

void Classifier::fit(const DataView& x, const Labels& y, Span<const std::int32_t> groups) {
  const WeightedLabels weighted(x, y);
  const Labels& labels = weighted.get();
  const DataView rows = training_rows(x);
  const std::vector<std::int32_t> kept_groups = groups_with_weight(x, groups);
  atomically(*this, [&](Classifier& draft) {
    draft.begin_classes(rows.cols(), y.classes, weigh_classes(rows, labels));
    draft.context_ = class_context_of(rows, labels);
    draft.fit_grouped_rows(rows, labels, kept_groups);
    if (decision_.calibration == Calibration::none || draft.calibrator_) return;
    const held_out::Sample sample =
        traits().columns_are_rows
            ? square_sample(rows, labels, kept_groups)
            : Calibrator::sample_for(draft, rows).with_rows(rows, labels.codes, kept_groups);
    draft.calibrate_later(&sample);
    // What `predict` needs is not put off.
    if (draft.calibrator_->tempers()) draft.claims();
    draft.claims_of_predictions();
  });
}

void Classifier::fit_grouped_rows(const DataView& x, const Labels& y, Span<const std::int32_t> groups) {
  training_groups_ = groups;
  fit_rows(x, y, context_);
  training_groups_ = {};
}

std::unique_ptr<Classifier> Classifier::fitted_on(const DataView& x, const Labels& y,
                                                  Span<const std::int32_t> groups) const {
  std::unique_ptr<Classifier> copy = clone();
  copy->is_trial_ = true;
  if (traits().columns_are_rows) copy->set_columns({});
  copy->begin_classes(x.cols(), y.classes, weigh_classes(x, y));
  copy->context_ = class_context_of(x, y);
  // A trial is about the model that was fitted, so it borrows as that one did, unless its classes have grown.
  const bool has_fewer_rows = x.total_weight() < 0.999 * context_.total_weight;
  for (Index c = 0;
       context_.class_rows.size() == copy->context_.class_rows.size() && c < length(context_.class_rows);
       ++c) {
    if (class_weights_[c] == 0) continue;
    const double growth = has_fewer_rows ? 1 : copy->class_weights_[c] / class_weights_[c];
    copy->context_.class_rows[c] = growth * context_.class_rows[c];
  }
  copy->fit_grouped_rows(x, y, groups_with_weight(x, groups));
  return copy;
}

std::unique_ptr<Classifier> Classifier::without_rows(const DataView& x, const Labels& y) const {
  std::unique_ptr<Classifier> copy = clone();
  copy->calibrator_ = nullptr;
  copy->subtract_rows(x, y);
  return copy;
}

void Classifier::subtract_rows(const DataView& /*x*/, const Labels& /*y*/) { fail_without_statistics(*this); }

void Classifier::calibrate(const DataView& x, const Labels& y, Span<const std::int32_t> groups) {
  constexpr Index kMostRows = Index{1} << 17;
  constexpr Index kMostCells = Index{1} << 23;
  query_rows(x);
  const Labels numbered(y, [&] {
    Labels own;
    own.classes = labels();
    return own;
  }());
  const WeightedLabels weighted(x, numbered);
  const DataView rows = training_rows(x);
  const Index capacity =
      held_out::Sample::capacity_for(rows, std::min(kMostRows, kMostCells / n_classes() + 1), kMostCells);
  const held_out::Sample sample = held_out::Sample(n_classes(), capacity)
                                      .with_rows(rows, weighted.get().codes, groups_with_weight(x, groups));
  const Calibration method =
      decision_.calibration == Calibration::temperature ? Calibration::temperature : Calibration::automatic;
  adopt_claims(
      calibration::try_classifier(*this, held_out::Trials(sample.rows(), sample.table_rows(), 0), method));
}

void Classifier::calibrate_later(const held_out::Sample* sample) {
  if (decision_.calibration == Calibration::none) return;
  calibrator_ = std::make_shared<Calibrator>(decision_.calibration,
                                             sample != nullptr ? std::optional(*sample) : std::nullopt);
}

void Classifier::renew_calibration() {
  if (calibrator_) calibrator_ = calibrator_->renewed();
}

void Classifier::adopt_claims(calibration::Claims claims) { calibrator_ = Calibrator::of(std::move(claims)); }

const calibration::Claims* Classifier::claims() const {
  return calibrator_ ? &calibrator_->claims(*this) : nullptr;
}

const calibration::Claims* Classifier::claims_of_predictions() const {
  const bool needs_posteriors = score_kind() == ScoreKind::margin && !decision_.priors.empty();
  return needs_posteriors || !decision_.loss.empty() ? claims() : nullptr;
}

double Classifier::temperature() const {
  return calibrator_ && calibrator_->tempers() ? claims()->temperature : 1;
}

void Classifier::score_left_out(const DataView& /*x*/, Span<const std::int32_t> /*classes*/,
                                const Vector& /*weights*/, const ScoreBlock& /*out*/) const {
  fail("a classifier of kind '", kind(), "' has no formula for leaving a row out");
}

void Classifier::score_in_sequences(const DataView& x, Span<const std::int32_t> groups,
                                    const ScoreBlock& out) const {
  for (Index c = 0; c < n_classes(); ++c) {
    const std::shared_ptr<const Density> density = class_density(c);
    const Vector scores = density ? density->score_in_sequences(x, groups) : Vector(x.rows(), -kInfinity);
    std::copy(scores.begin(), scores.end(), out.values + c * out.stride);
  }
}

Matrix Classifier::typical_rows(Index class_number) const {
  try {
    const std::shared_ptr<const Density> density = class_density(class_number);
    return density ? density->typical_rows() : Matrix();
  } catch (const InvalidArgument&) {
    return {};
  }
}

void Classifier::partial_fit(const DataView& x, const Labels& y) {
  const WeightedLabels weighted(x, y);
  if (is_fitted() && y.classes != labels()) {
    return atomically(*this, [&](Classifier& draft) {
      Labels every;
      every.classes = united(labels(), y.classes);
      if (every.classes != labels()) draft.set_classes(every.classes, decision_);
      draft.partial_fit(x, Labels(y, every));
    });
  }
  if (is_fitted()) {
    require(context_.total_weight > 0,
            "a classifier that was made from densities, or from sources of rows, has no record of rows for "
            "partial_fit to add to; call fit");
    if (query_rows(x).total_weight() == 0) return;
  }
  const DataView rows = training_rows(x);
  FitContext context = class_context_of(rows, weighted.get());
  Vector weights = weigh_classes(rows, weighted.get());
  if (is_fitted()) {
    const bool went_unmeasured = !context_.is_measured() && !traits().sparse;
    require(
        !went_unmeasured || !context.is_measured(),
        "an option such as shrinkage changed after the fit, and needs the range of each column, which was "
        "not measured then; set it before the first batch");
    context.merge(context_);
    weights = added(std::move(weights), class_weights_);
  }
  atomically(*this, [&](Classifier& draft) {
    draft.begin_classes(rows.cols(), y.classes, std::move(weights));
    draft.context_ = context;
    draft.update_rows(rows, weighted.get(), context, is_fitted());
    if (decision_.calibration == Calibration::none && !calibrator_) return;
    const Calibrator first(decision_.calibration, std::nullopt);
    draft.calibrator_ = (calibrator_ ? *calibrator_ : first).with_rows(*this, draft, rows, weighted.get());
  });
}

void Classifier::update_rows(const DataView& x, const Labels& y, const FitContext& context,
                             bool has_earlier_rows) {
  const State batch = accumulate(x, y);
  finish(has_earlier_rows ? merge_statistics(statistics(), batch) : batch, context);
}

State Classifier::summarise(const DataView& x, const Labels& y) const {
  const WeightedLabels labels(x, y);
  if (x.total_weight() == 0) return {};
  const DataView rows = training_rows(x);
  State summary;
  summary.set("n_features", rows.cols()).set("context", class_context_of(rows, labels.get()).state());
  summary.set("schema", Schema{y.classes, {}, {}}.state())
      .set("class_weights", weigh_classes(rows, labels.get()));
  summary.set("statistics", accumulate(rows, labels.get()));
  if (decision_.calibration != Calibration::none) {
    const held_out::Sample empty(y.n_classes(), Calibrator::sample_for(*this, rows).capacity());
    summary.set("sample", empty.with_rows(rows, labels.get().codes, {}, held_out::fingerprint(rows)).state());
  }
  return summary;
}

State Classifier::merge_summaries(const State& first, const State& second) const {
  if (first.is_null() || second.is_null()) return first.is_null() ? second : first;
  const std::vector<Value> classes = Schema::from_state(first["schema"]).labels;
  require(classes == Schema::from_state(second["schema"]).labels, "every part must list the same classes");
  State merged = merge_summary_contexts(first, second);
  merged.set("schema", first["schema"]);
  merged.set("class_weights", added(first["class_weights"].vector(length(classes)),
                                    second["class_weights"].vector(length(classes))));
  merged.set("statistics", merge_statistics(first["statistics"], second["statistics"]));
  if (first.has("sample") && second.has("sample")) {
    using held_out::Sample;
    merged.set("sample",
               Sample::from_state(first["sample"]).joined(Sample::from_state(second["sample"])).state());
  }
  return merged;
}

void Classifier::fit_summary(const State& summary) {
  const FitContext context = summary_context(summary);
  const std::vector<Value> classes = Schema::from_state(summary["schema"]).labels;
  require_rows_of_each_class(context, length(classes));
  atomically(*this, [&](Classifier& draft) {
    draft.begin_classes(summary["n_features"].integer(), classes,
                        summary["class_weights"].vector(length(classes)));
    draft.context_ = context;
    draft.finish(summary["statistics"], context);
    if (!summary.has("sample")) return;
    const held_out::Sample sample = held_out::Sample::from_state(summary["sample"]);
    require(length(summary["sample"]["seen"].vector()) == length(classes),
            "the summary's sample has other classes");
    draft.calibrate_later(&sample);
  });
}

State Classifier::accumulate(const DataView& /*x*/, const Labels& /*y*/) const {
  fail_without_statistics(*this);
}
State Classifier::merge_statistics(const State& /*first*/, const State& /*second*/) const {
  fail_without_statistics(*this);
}
void Classifier::renumber_classes(const ClassChange& /*change*/, const FitContext& /*context*/) {
  fail_without_statistics(*this);
}
State Classifier::statistics() const { fail_without_statistics(*this); }
void Classifier::finish(const State& /*statistics*/, const FitContext& /*context*/) {
  fail_without_statistics(*this);
}

std::shared_ptr<const Density> Classifier::class_density(Index /*class_number*/) const {
  fail("a ", kind(), " has no class densities");
}

State Classifier::state() const {
  State state = Model::state();
  state.set("decision", decision_.state());
  if (!is_fitted()) return state;
  state.set("context", context_.state())
      .set("class_weights", class_weights_)
      .set("temperature", temperature());
  if (calibrator_) state.set("claims", claims()->state());
  return state;
}

void Classifier::restore_state(const State& state) {
  Model::restore_state(state);
  if (state.has("decision")) {
    decision_ = DecisionOptions::from_state(state["decision"]);
    require_known_options(state["decision"], decision_.state());
  }
  if (!is_fitted()) return;
  context_ = FitContext::from_state(state["context"], n_features());
  class_weights_ = state["class_weights"].vector(n_classes());
  require_finite("class_weights", class_weights_);
  require_rows_of_each_class(context_, n_classes());
  const auto [least, most] = std::minmax_element(class_weights_.begin(), class_weights_.end());
  require(n_classes() > 0 && *least >= 0 && *most > 0,
          "class_weights must be non-negative, and positive for some class");
  resolve_priors();
}

void Classifier::restore_derived(const State& state) {
  // Format 1 counted no rows, so their weights stand for them.
  if (context_.class_rows.empty() && context_.total_weight > 0 && traits().free_covariances > 0) {
    context_.class_rows = class_weights_;
    for (const double weight : class_weights_) {
      if (context_.is_measured()) context_.classes.emplace_back().total_weight = weight;
    }
  }
  const double temperature = state["temperature"].real();
  require(temperature > 0 && std::isfinite(temperature), "temperature must be positive; got ", temperature);
  if (!state.has("claims") && temperature == 1) return;
  calibration::Claims claims = state.has("claims") ? calibration::Claims::from_state(*this, state["claims"])
                                                   : calibration::Claims(*this);
  claims.temperature = temperature;
  adopt_claims(std::move(claims));
}

}  // namespace patrec
