#include <algorithm>
#include <cmath>

#include "decision/decider.hpp"
#include "model/registry.hpp"
#include "model/summary.hpp"
#include "patrec/classifier.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

[[noreturn]] void fail_without_statistics(const Classifier& classifier) {
  fail("a classifier of kind '", classifier.kind(),
       "' has no statistics that merge, so it cannot be fitted in parts; call fit with all the rows");
}

void require_uncalibrated(const DecisionOptions& decision) {
  require(decision.calibration == Calibration::none,
          "calibration cross-validates on all the rows at once, so it needs fit; set calibration=None to fit "
          "in parts");
}

// The labels of the rows that have weight, without a copy when that is all of them.
class WeightedLabels {
 public:
  WeightedLabels(const DataView& x, const Labels& y) : all_(y) {
    require(length(y.codes) == x.rows(), "Found input variables with inconsistent numbers of samples: X has ",
            x.rows(), " rows and y has ", y.codes.size(), " labels");
    Index weightless = 0;
    for (Index row = 0; row < x.rows(); ++row) {
      if (y.codes[row] < 0 || y.codes[row] >= y.n_classes())
        fail("y has class number ", y.codes[row], " at row ", row, ", but there are ", y.n_classes(),
             " classes");
      weightless += x.weight(row) > 0 ? 0 : 1;
    }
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

Vector added(Vector first, const Vector& second) {
  for (Index c = 0; c < length(first); ++c) first[c] += second[c];
  return first;
}

}  // namespace

Classifier::Classifier(DecisionOptions decision) : decision_(std::move(decision)) {}

Vector Classifier::default_priors() const { return normalised(class_weights_); }

void Classifier::resolve_priors() {
  check_loss(decision_.loss, n_classes());
  const bool has_terms =
      !decision_.priors.empty() || !decision_.loss.empty() || decision_.calibration != Calibration::none;
  require(!has_terms || score_kind() != ScoreKind::margin,
          "priors, loss and calibration need posteriors; set probability=True");
  priors_ =
      decision_.priors.empty() ? default_priors() : checked_priors("priors", decision_.priors, n_classes());
}

void Classifier::set_decision_options(DecisionOptions decision) {
  atomically(*this, [&](Classifier& draft) {
    draft.decision_ = std::move(decision);
    if (is_fitted()) draft.resolve_priors();
  });
}

void Classifier::begin_classes(Index n_features, std::vector<Value> labels, Vector class_weights) {
  begin_fit(n_features);
  set_labels(std::move(labels));
  class_weights_ = std::move(class_weights);
  temperature_ = 1;
  resolve_priors();
}

void Classifier::fit_uncalibrated(const DataView& x, const Labels& y, const FitContext& context) {
  begin_classes(x.cols(), y.classes, weigh_classes(x, y));
  context_ = context;
  fit_rows(x, y, context);
}

void Classifier::fit(const DataView& x, const Labels& y) {
  const WeightedLabels labels(x, y);
  const DataView rows = training_rows(x);
  atomically(*this, [&](Classifier& draft) {
    draft.fit_uncalibrated(rows, labels.get(), context_of(rows));
    if (decision_.calibration == Calibration::temperature)
      draft.temperature_ = cross_validate_temperature(rows, labels.get());
  });
}

void Classifier::partial_fit(const DataView& x, const Labels& y) {
  require_uncalibrated(decision_);
  const WeightedLabels weighted(x, y);
  if (is_fitted()) {
    require(y.classes == labels(),
            "classes must be the same in every call of partial_fit; give Labels(batch, every_class)");
    require(context_.total_weight > 0,
            "a classifier that was made from densities, or from sources of rows, has no record of rows for "
            "partial_fit to add to; call fit");
    if (query_rows(x).total_weight() == 0) return;
  }
  const DataView rows = training_rows(x);
  FitContext context = context_of(rows);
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
  });
}

void Classifier::update_rows(const DataView& x, const Labels& y, const FitContext& context,
                             bool has_earlier_rows) {
  const State batch = accumulate(x, y);
  finish(has_earlier_rows ? merge_statistics(statistics(), batch) : batch, context);
}

State Classifier::summarise(const DataView& x, const Labels& y) const {
  require_uncalibrated(decision_);
  const WeightedLabels labels(x, y);
  if (x.total_weight() == 0) return {};
  const DataView rows = training_rows(x);
  State summary;
  summary.set("n_features", rows.cols()).set("context", context_of(rows).state());
  summary.set("schema", Schema{y.classes, {}, {}}.state())
      .set("class_weights", weigh_classes(rows, labels.get()));
  summary.set("statistics", accumulate(rows, labels.get()));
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
  return merged;
}

void Classifier::fit_summary(const State& summary) {
  const FitContext context = summary_context(summary);
  const std::vector<Value> classes = Schema::from_state(summary["schema"]).labels;
  atomically(*this, [&](Classifier& draft) {
    draft.begin_classes(summary["n_features"].integer(), classes,
                        summary["class_weights"].vector(length(classes)));
    draft.context_ = context;
    draft.finish(summary["statistics"], context);
  });
}

State Classifier::accumulate(const DataView& /*x*/, const Labels& /*y*/) const {
  fail_without_statistics(*this);
}
State Classifier::merge_statistics(const State& /*first*/, const State& /*second*/) const {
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
  if (is_fitted())
    state.set("context", context_.state())
        .set("class_weights", class_weights_)
        .set("temperature", temperature_);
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
  const auto [least, most] = std::minmax_element(class_weights_.begin(), class_weights_.end());
  require(n_classes() > 0 && *least >= 0 && *most > 0,
          "class_weights must be non-negative, and positive for some class");
  temperature_ = state["temperature"].real();
  require(temperature_ > 0 && std::isfinite(temperature_), "temperature must be positive; got ",
          temperature_);
  resolve_priors();
}

}  // namespace patrec
