#include "patrec/pipeline.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "decision/decider.hpp"
#include "model/row_map.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

using LearnsFrom = StepTraits::Source;

// For a classifier that takes whole batches, the steps' outputs fill at most 16 MB.
constexpr Index kMostBatchCells = Index{1} << 21;
constexpr double kRangesToFence = 10;

StepTraits traits_as_step(const Model& step) {
  const std::optional<StepTraits> traits = step.step_traits();
  if (!traits) fail("a model of kind '", step.kind(), "' cannot be a step of a pipeline");
  return *traits;
}

State states_of_steps(const Steps& steps) {
  State list = State::list();
  for (const auto& step : steps) list.push(step->state());
  return list;
}

Steps steps_from(const State& list) {
  Steps steps;
  steps.reserve(list.items().size());
  for (const State& item : list.items()) steps.push_back(restore(item));
  return steps;
}

PipelineOptions options_of_parts(std::initializer_list<Pipeline::Step> steps, const Classifier& classifier,
                                 DecisionRule rule) {
  PipelineOptions options{{}, classifier.clone(), std::move(rule)};
  options.steps.reserve(steps.size());
  for (const Pipeline::Step& step : steps) options.steps.push_back(step.model);
  return options;
}

std::unique_ptr<Model> unfitted_like(const Model& model) {
  return restore(State().set("kind", model.kind()).set("options", model.options_state()));
}

std::unique_ptr<Classifier> without_terms(std::unique_ptr<Classifier> classifier) {
  classifier->set_decision_options({{}, {}, Calibration::none});
  return classifier;
}

std::vector<Index> columns_of_categories(const Schema& schema) {
  std::vector<Index> columns;
  for (Index col = 0; col < length(schema.categories); ++col) {
    if (!schema.categories[col].empty()) columns.push_back(col);
  }
  return columns;
}

Fence fence_around(const DataView& rows, Index step, const std::vector<Index>& bypassed) {
  const FitContext context = FitContext::describe(rows, Missing::allow);
  std::vector<Index> columns;
  Vector ranges;
  for (Index col = 0; col < rows.cols(); ++col) {
    if (std::isnan(context.minimum[col]) || std::binary_search(bypassed.begin(), bypassed.end(), col))
      continue;
    columns.push_back(col);
    if (!context.is_constant(col)) ranges.push_back(context.range(col));
  }
  if (ranges.empty()) return {};
  // A column that is nearly always zero has not shown its range.
  const auto median = ranges.begin() + (length(ranges) - 1) / 2;
  std::nth_element(ranges.begin(), median, ranges.end());
  Fence fence{step, Vector(rows.cols(), -kInfinity), Vector(rows.cols(), kInfinity)};
  for (const Index col : columns) {
    const double margin = kRangesToFence * std::max(context.range(col), *median);
    fence.low[col] = context.minimum[col] - margin;
    fence.high[col] = context.maximum[col] + margin;
  }
  return fence;
}

}  // namespace

State PipelineOptions::store_steps() const { return states_of_steps(steps); }
void PipelineOptions::read_steps(const State& entry) { steps = steps_from(entry); }
State PipelineOptions::store_classifier() const { return classifier ? classifier->state() : State(); }
void PipelineOptions::read_classifier(const State& entry) {
  classifier = model_cast<Classifier>(restore(entry));
}

struct Pipeline::Fitted {
  Steps steps;
  std::shared_ptr<const Classifier> classifier;
  RowChain chain;
  Missing missing = Missing::reject;
  ScoringPlan plan = {};
};

Pipeline::Pipeline(std::initializer_list<Step> steps, const Classifier& classifier, DecisionRule rule)
    : Pipeline(options_of_parts(steps, classifier, std::move(rule))) {}

Pipeline::Pipeline(Options options) : options_(std::move(options)) {
  require(options_.classifier != nullptr, "a pipeline must end in a classifier");
  require(!options_.classifier->traits().columns_are_rows, "a pipeline cannot end in a precomputed kernel");
  require(!options_.classifier->traits().hides_class_densities,
          "a pipeline cannot end in another, whose rule would be lost; list its steps instead");
  // The options are stored too, and must not carry an earlier fit's rows.
  for (auto& step : options_.steps) {
    require(step != nullptr, "a step of a pipeline is null");
    traits_as_step(*step);
    if (step->is_fitted()) step = unfitted_like(*step);
  }
  set_decision_options(options_.classifier->decision_options());
  if (options_.classifier->is_fitted()) {
    std::unique_ptr<Classifier> unfitted = model_cast<Classifier>(unfitted_like(*options_.classifier));
    unfitted->set_decision_options(decision_options());
    options_.classifier = std::move(unfitted);
  }
  set_rule(options_.rule);
}

void Pipeline::set_rule(DecisionRule rule) {
  DecisionOptions decision = decision_options();
  if (!rule.priors.empty()) decision.priors = std::exchange(rule.priors, {});
  if (rule.actions.empty() && rule.loss.rank() > 0) decision.loss = std::exchange(rule.loss, {});
  rule.validate();
  require(!rule.reject_log_density || score_kind() == ScoreKind::log_likelihood,
          "reject_log_density needs a generative classifier; use reject_novelty");
  if (is_fitted()) check_loss(rule.loss, n_classes(), rule.actions);
  set_decision_options(std::move(decision));
  options_.rule = std::move(rule);
}

DecisionRule Pipeline::completed(DecisionRule rule) const {
  const DecisionRule& own = options_.rule;
  if (rule.actions.empty()) rule.actions = own.actions;
  if (rule.loss.rank() == 0 && rule.actions == own.actions) rule.loss = own.loss;
  for (const auto term :
       {&DecisionRule::reject_threshold, &DecisionRule::reject_cost, &DecisionRule::reject_log_density,
        &DecisionRule::reject_novelty, &DecisionRule::coverage}) {
    if (!(rule.*term)) rule.*term = own.*term;
  }
  rule.reports_typicality = rule.reports_typicality || own.reports_typicality;
  return rule;
}

const Pipeline::Fitted& Pipeline::fitted() const {
  require_fitted();
  return *fitted_;
}

const Classifier& Pipeline::last() const { return fitted_ ? *fitted_->classifier : *options_.classifier; }
const Steps& Pipeline::steps() const { return fitted().steps; }
const std::shared_ptr<const Classifier>& Pipeline::classifier() const { return fitted().classifier; }

bool Pipeline::works_by_column() const {
  return std::all_of(options_.steps.begin(), options_.steps.end(),
                     [](const auto& step) { return traits_as_step(*step).works_by_column; });
}

Traits Pipeline::traits() const {
  const Traits own = last().traits();
  Traits traits{own.missing, false, false, own.fits_on_any_thread};
  traits.may_refuse_gaps = own.may_refuse_gaps;
  traits.is_sequential = own.is_sequential;
  traits.hides_class_densities = true;
  // Gaps pass through steps that work by column, and get no further than the first that does not.
  for (const auto& step : options_.steps) {
    if (traits_as_step(*step).works_by_column) continue;
    traits.missing = step->traits().missing;
    break;
  }
  return traits;
}

void Pipeline::fit_rows(const DataView& x, const Labels& y, const FitContext& /*context*/) {
  check_loss(options_.rule.loss, n_classes(), options_.rule.actions);
  if (options_.steps.empty() && !is_trial()) return fit_classifier_alone(x, y);
  const std::vector<Index> bypassed = columns_of_categories(schema());
  Vector weights(x.is_weighted() ? x.rows() : 0);
  for (Index r = 0; r < length(weights); ++r) weights[r] = x.weight(r);
  Steps steps;
  steps.reserve(options_.steps.size());
  Matrix cells;
  DataView rows = x;
  bool keeps_names = true;
  std::optional<Fence> fence;
  for (const auto& unfitted : options_.steps) {
    const bool by_column = traits_as_step(*unfitted).works_by_column;
    if (!by_column && !bypassed.empty()) {
      fail(x.column_label(bypassed[0]), " holds categories, which a step of kind '", unfitted->kind(),
           "' would mix with numbers; drop the column, or use only steps that work by column");
    }
    std::unique_ptr<Model> step = unfitted->clone_model();
    step->set_columns(keeps_names ? schema().columns : std::vector<std::string>());
    keeps_names = keeps_names && by_column;
    step->fit_as_step(rows, y);
    if (!fence && traits_as_step(*step).learns_from != LearnsFrom::nothing)
      fence = fence_around(rows, length(steps), bypassed);
    cells = RowChain(rows.cols(), {step->row_map()}, bypassed).applied_to(rows, Missing::allow);
    rows = weights.empty() ? DataView(cells) : DataView(cells).with_weights(weights);
    steps.push_back(std::move(step));
  }
  adopt(std::move(steps), fit_classifier(rows, y), bypassed, fence.value_or(Fence()));
  for (const auto& step : fitted_->steps) {
    for (const Note& note : step->notes()) add_note(note.kind, concat(step->kind(), ": ", note.text));
  }
  for (const Note& note : last().notes()) add_note(note.kind, note.text);
}

// Its own claims then serve, so that a pipeline which only adds a rule decides as its classifier does.
void Pipeline::fit_classifier_alone(const DataView& x, const Labels& y) {
  const std::unique_ptr<Classifier> classifier = options_.classifier->clone();
  classifier->set_decision_options(decision_options());
  classifier->set_columns(schema().columns, schema().categories);
  classifier->fit(x, y, training_groups());
  adopt({}, without_terms(classifier->clone()), {}, {});
  restore_derived(classifier->state());
  for (const Note& note : classifier->notes()) add_note(note.kind, note.text);
}

std::shared_ptr<const Classifier> Pipeline::fit_classifier(const DataView& rows, const Labels& y) const {
  // What the whole fit chose, such as a bandwidth, means nothing along the axes of another projection.
  const bool keeps_choices =
      is_trial() && std::all_of(options_.steps.begin(), options_.steps.end(), [](const auto& step) {
        const StepTraits traits = traits_as_step(*step);
        return traits.works_by_column || traits.learns_from == LearnsFrom::nothing;
      });
  std::unique_ptr<Classifier> classifier = (keeps_choices ? last() : *options_.classifier).clone();
  if (keeps_choices) {
    classifier->set_decision_options(decision_options());
    return classifier->fitted_on(rows, y, training_groups());
  }
  DecisionOptions terms = score_kind() == ScoreKind::margin ? DecisionOptions() : decision_options();
  terms.calibration = Calibration::none;
  classifier->set_decision_options(std::move(terms));
  if (works_by_column()) classifier->set_columns(schema().columns, schema().categories);
  classifier->fit(rows, y, training_groups());
  return without_terms(std::move(classifier));
}

void Pipeline::adopt(Steps steps, std::shared_ptr<const Classifier> classifier, std::vector<Index> bypassed,
                     Fence fence) {
  require(steps.size() == options_.steps.size(), "a pipeline must have each of its steps");
  std::vector<std::shared_ptr<const RowMap>> maps;
  maps.reserve(steps.size());
  for (Index s = 0; s < length(steps); ++s) {
    require(steps[s]->is_fitted() && traits_as_step(*steps[s]).works_by_column ==
                                         traits_as_step(*options_.steps[s]).works_by_column,
            "step ", s, " of the pipeline must be fitted, and of its kind");
    maps.push_back(steps[s]->row_map());
  }
  for (const Index col : bypassed)
    require(works_by_column() && col >= 0 && col < n_features(), "column ", col,
            " cannot go round the steps");
  RowChain chain(n_features(), std::move(maps), std::move(bypassed), std::move(fence));
  require(classifier->n_features() == chain.outputs() && classifier->labels() == labels() &&
              classifier->score_kind() == options_.classifier->score_kind(),
          "the classifier must be fitted to the pipeline's classes, on the ", chain.outputs(),
          " outputs of its steps");
  const auto fitted =
      std::make_shared<Fitted>(Fitted{std::move(steps), std::move(classifier), std::move(chain)});
  fitted_ = fitted;
  fitted->missing = traits().missing;
  ScoringPlan& plan = fitted->plan = last().scoring_plan();
  const Index width = fitted->chain.outputs();
  plan.block_rows = std::min(round_up(plan.block_rows, kTileRows),
                             kTileRows + round_up(ceil_div(kMostBatchCells, width), kTileRows));
  plan.scratch_size =
      plan.block_rows * (width + 1) + std::max(plan.scratch_size, fitted->chain.scratch_size());
  plan.row_cost += fitted->chain.row_cost();
  // Only now are the classifier's default priors known.
  begin_classes(n_features(), labels(), class_weights());
}

Pipeline Pipeline::from_fitted(const Options& parts) {
  Pipeline pipeline(parts);
  const Classifier& classifier = *parts.classifier;
  if (!classifier.is_fitted()) throw NotFitted("the classifier of the pipeline is not fitted yet");
  for (const auto& step : parts.steps) {
    require(traits_as_step(*step).learns_from != LearnsFrom::labels, "a step of kind '", step->kind(),
            "' has read the labels, so the classifier's held-out rows flatter it; fit the whole pipeline "
            "instead");
    require(columns_of_categories(classifier.schema()).empty(),
            "the classifier takes the steps' outputs for categories; fit the whole pipeline instead");
  }
  const Model& first = parts.steps.empty() ? classifier : *parts.steps[0];
  require(first.is_fitted(), "step 0 of the pipeline must be fitted");
  pipeline.set_columns(first.schema().columns, first.schema().categories);
  pipeline.begin_classes(first.n_features(), classifier.labels(), classifier.class_weights());
  pipeline.adopt(parts.steps, without_terms(classifier.clone()), {}, {});
  pipeline.set_rule(pipeline.options_.rule);
  State state = classifier.state();
  if (state.has("claims") && !pipeline.works_by_column()) {
    State claims = state["claims"];
    claims.set("closed_columns", std::vector<Index>()).set("column_shares", Vector());
    state.set("claims", claims.set("usual_surprises",
                                   std::min(claims["usual_surprises"].integer(), first.n_features())));
  }
  pipeline.restore_derived(state);
  for (const Note& note : classifier.notes()) pipeline.add_note(note.kind, note.text);
  return pipeline;
}

Matrix Pipeline::transform(const DataView& x) const {
  return fitted().chain.applied_to(query_rows(x), fitted_->missing);
}

ScoringPlan Pipeline::scoring_plan() const { return fitted().plan; }

void Pipeline::score_block(const DataView& rows, const ScoreBlock& out, double* scratch) const {
  const RowChain& chain = fitted_->chain;
  double* strays = scratch + fitted_->plan.block_rows * chain.outputs();
  double* rest = strays + fitted_->plan.block_rows;
  if (out.closeness == nullptr) strays = nullptr;
  if (rows.rows() <= kTileRows) {
    chain.apply(rows, fitted_->missing, scratch, rest, strays);
  } else {
    chain.apply_in_parallel(rows, fitted_->missing, scratch, strays);
  }
  last().score_block(DataView(scratch, rows.rows(), chain.outputs()), out, rest);
  mark_strays(strays, rows.rows(), out);
}

void Pipeline::score_in_sequences(const DataView& x, Span<const std::int32_t> groups,
                                  const ScoreBlock& out) const {
  Matrix cells(x.rows(), fitted().chain.outputs());
  Vector strays(x.rows());
  fitted_->chain.apply_in_parallel(x, fitted_->missing, cells.data(), strays.data());
  last().score_in_sequences(cells, groups, out);
  mark_strays(strays.data(), x.rows(), out);
}

void Pipeline::mark_strays(const double* strays, Index count, const ScoreBlock& out) const {
  if (out.closeness == nullptr) return;
  const bool is_written = score_kind() != ScoreKind::log_likelihood;
  for (Index c = 0; c < n_classes(); ++c) {
    double* closeness = out.closeness + c * out.stride;
    for (Index r = 0; r < count; ++r)
      closeness[r] = strays[r] != 0 ? -kInfinity : is_written ? closeness[r] : 0;
  }
}

LeaveOut Pipeline::leaves_out() const {
  const bool learns = std::any_of(options_.steps.begin(), options_.steps.end(), [](const auto& step) {
    return traits_as_step(*step).learns_from != LearnsFrom::nothing;
  });
  return learns ? LeaveOut::never : last().leaves_out();
}

void Pipeline::score_left_out(const DataView& x, Span<const std::int32_t> classes, const Vector& weights,
                              const ScoreBlock& out) const {
  last().score_left_out(transform(x), classes, weights, out);
}

bool Pipeline::has_formal_priors() const {
  return decision_options().priors.empty() && last().has_formal_priors();
}

Vector Pipeline::default_priors() const {
  return fitted_ && last().n_classes() == n_classes() ? last().priors() : Classifier::default_priors();
}

std::vector<Index> Pipeline::category_counts() const {
  return works_by_column() ? last().category_counts() : std::vector<Index>();
}

std::vector<ConstantColumn> Pipeline::constant_columns() const {
  std::vector<ConstantColumn> constants;
  for (const ConstantColumn& constant : last().constant_columns()) {
    if (const std::optional<double> value = fitted().chain.source_of(constant.column, constant.value))
      constants.push_back({constant.column, *value});
  }
  return constants;
}

Matrix Pipeline::typical_rows(Index class_number) const {
  if (!works_by_column()) return {};
  Matrix rows = last().typical_rows(class_number);
  for (Index at = 0; at < rows.size(); ++at)
    rows[at] = fitted().chain.source_of(at % n_features(), rows[at]).value_or(rows[at]);
  return rows;
}

State Pipeline::fitted_state() const {
  const Fence& fence = fitted_->chain.fence();
  return State::map()
      .set("steps", states_of_steps(fitted_->steps))
      .set("classifier", last().state())
      .set("bypassed_columns", fitted_->chain.bypassed())
      .set("fence", State::map().set("step", fence.map).set("low", fence.low).set("high", fence.high));
}

void Pipeline::restore_fitted(const State& fitted) {
  check_loss(options_.rule.loss, n_classes(), options_.rule.actions);
  const State& fence = fitted["fence"];
  adopt(steps_from(fitted["steps"]), model_cast<Classifier>(restore(fitted["classifier"])),
        fitted["bypassed_columns"].vector<Index>(),
        {fence["step"].integer(), fence["low"].vector(), fence["high"].vector()});
}

}  // namespace patrec
