#include <algorithm>
#include <cmath>

#include "density/gaussian/class_gaussians.hpp"
#include "density/gaussian/classifier_state.hpp"
#include "density/gaussian/incomplete.hpp"
#include "density/gaussian/regularise.hpp"
#include "density/gaussian/shrinkage.hpp"
#include "linalg/linalg.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

bool has_constant_column(const GaussianParameters& parameters, const FitContext& context) {
  for (Index k = 0; k < parameters.count(); ++k) {
    Vector variances = parameters.variances(k);
    if (floor_variances(variances.data(), 1, context, parameters.ignored)) return true;
  }
  return false;
}

// The scatter of a class of two rows would show them both.
Moments without_needless(Moments moments, CovarianceStructure structure) {
  if (moments.form != Scatter::full || !structure.shared) return moments;
  const bool has_pair = std::any_of(moments.weights.begin(), moments.weights.end(),
                                    [](double weight) { return weight > 1 && weight < 3; });
  const Scatter form =
      has_pair ? scatter_for(structure) : scatter_to_keep(structure, moments.count(), moments.dims());
  return moments.reduced(form);
}

}  // namespace

GaussianClassifierBase::Settings GaussianClassifierBase::choose_settings(const DataView& x, const Labels& y,
                                                                         const Moments& moments,
                                                                         const FitContext& context) const {
  const CovarianceType held = moments.form == Scatter::diagonal ? CovarianceType::diag : CovarianceType::full;
  const GaussianParameters parameters = estimate_classes(moments, {held}, context);
  Settings settings{{}, Vector(n_classes())};
  std::vector<std::vector<Index>> rows = y.rows_by_class();
  for (Index k = 0; k < n_classes(); ++k) {
    if (rows[k].empty()) continue;
    settings.shrinkages[k] =
        ledoit_wolf_amount(CovarianceType::full, parameters, k, x.select_rows(std::move(rows[k])),
                           standardising_scales(parameters, k));
  }
  return settings;
}

GaussianParameters GaussianClassifierBase::estimate(const Moments& moments, const Settings& settings,
                                                    const FitContext& context) const {
  return estimate_classes(moments, settings.structure, context);
}

std::optional<GaussianClassifierBase::Settings> GaussianClassifierBase::settled(bool has_earlier_fit) const {
  if (const std::optional<CovarianceStructure> fixed = fixed_structure())
    return Settings{*fixed, Vector(n_classes(), fixed_shrinkage())};
  if (!has_earlier_fit || !fitted_ || !keeps_choice()) return std::nullopt;
  return Settings{fitted_->settings.structure, Vector(n_classes(), fitted_->settings.shrinkages[0])};
}

GaussianClassifierBase::Settings GaussianClassifierBase::settings_for(const DataView& x, const Labels& y,
                                                                      const Moments& moments,
                                                                      const FitContext& context) const {
  if (!moments.has_gaps() || keeps_choice()) return choose_settings(x, y, moments, context);
  const Moments pilot = pilot_moments({x, y.codes, moments, context}, scatter_for(widest_structure()));
  return choose_settings(x, y, pilot, context);
}

FitContext GaussianClassifierBase::context_for(const Moments& moments, const FitContext& given) const {
  FitContext context = context_from(moments, given);
  context.lend_if_scarce(traits().free_covariances, 0);
  return context;
}

void GaussianClassifierBase::fit_rows(const DataView& x, const Labels& y, const FitContext& given) {
  // A trial is about the model that was chosen, and another shrinkage would put its scores on another scale.
  const std::optional<Settings> known = settled(is_trial());
  const CovarianceStructure widest = known ? known->structure : widest_structure();
  const bool starts_diagonal =
      (!known && keeps_choice()) || LowRankGaussians::suits(rows_per_covariance(y, widest.shared), x.cols());
  Scatter form = starts_diagonal ? Scatter::diagonal : scatter_to_keep(widest, n_classes(), x.cols());
  Moments moments = group_moments(x, y.codes, n_classes(), form, Missing::allow);
  const FitContext context = context_for(moments, given);
  require_observed_columns(context, x);
  Settings settings = known ? *known : settings_for(x, y, moments, context);
  if (starts_diagonal &&
      suits_low_rank(moments, settings, rows_per_covariance(y, settings.structure.shared), context)) {
    std::vector<Matrix> roots = scatter_roots(x, y.codes, moments, settings.structure.shared);
    return adopt_low_rank(std::move(moments), std::move(roots), y.codes, std::move(settings), context);
  }
  const CovarianceStructure gathered = keeps_choice() ? settings.structure : widest;
  form = moments.has_gaps() ? scatter_for(gathered) : scatter_to_keep(gathered, n_classes(), x.cols());
  if (form != moments.form && !moments.has_gaps()) moments = group_moments(x, y.codes, n_classes(), form);
  if (!moments.has_gaps() || settings.structure.type != CovarianceType::full) {
    return adopt(std::move(moments), std::move(settings), context, nullptr);
  }
  ExpectedMoments expected = expected_moments({x, y.codes, moments, context}, form, [&](const Moments& step) {
    return estimate(step, settings, context);
  });
  if (auto note = expected.note()) add_note(note->kind, std::move(note->text));
  adopt(std::move(expected.moments), std::move(settings), context, &expected.repairs);
}

void GaussianClassifierBase::adopt(Moments moments, Settings settings, const FitContext& context,
                                   const Repairs* of_em) {
  const auto fitted = std::make_shared<Fitted>();
  fitted->parameters = moments.has_gaps()
                           ? estimate(filled_moments(moments, settings.structure, context), settings, context)
                           : estimate(moments, settings, context);
  fitted->settings = std::move(settings);
  fitted->had_gaps = moments.has_gaps() || of_em != nullptr;
  fitted->has_borrowed = !context.lent_variance.empty();
  if ((fixed_structure() || keeps_choice()) && of_em == nullptr)
    fitted->moments = without_needless(std::move(moments), fitted->settings.structure);
  Repairs repairs;
  if (!fitted->settings.structure.shared && keeps_to_steps(has_constant_column(fitted->parameters, context)))
    repairs.lacked = floor_at_steps(fitted->parameters, context);
  fitted->is_floored = !repairs.lacked.empty();
  fitted->bank =
      GaussianBank::regularised(fitted->parameters, context, repairs, of_em != nullptr ? *of_em : Repairs{});
  publish(fitted, std::move(repairs));
}

void GaussianClassifierBase::publish(const std::shared_ptr<Fitted>& fitted, Repairs repairs) {
  fitted->prepare_scoring(class_weights());
  if (keeps_choice() && !fixed_structure() && fitted->settings.structure.shared && fitted->moments)
    fitted->allow_for_errors_of_means();
  std::vector<std::string> names;
  for (const Value& label : labels()) names.push_back(concat("class ", to_string(label)));
  const bool is_shared = fitted->settings.structure.shared;
  if (is_shared) names[0] = "the classes";
  const auto is_stand_in = [&](Index k) { return is_shared ? k > 0 : fitted->is_empty(k); };
  for (std::vector<Index>* list : {&repairs.floored, &repairs.singular}) {
    list->erase(std::remove_if(list->begin(), list->end(), is_stand_in), list->end());
  }
  for (std::string& text : describe_repairs(repairs, fitted->parameters.ignored, names)) {
    add_note(Note::Kind::adjusted, std::move(text));
  }
  if (fitted->has_borrowed) add_note(Note::Kind::adjusted, kBorrowingNote);
  fitted_ = fitted;
  after_fit();
}

GaussianClassifierBase::Settings GaussianClassifierBase::streaming_settings() const {
  std::optional<Settings> settings = settled(true);
  require(settings.has_value(),
          "'auto' needs all the rows at once; call fit, or fix the shrinkage and covariance type");
  settings->structure.shared = settings->structure.shared || must_share();
  return std::move(*settings);
}

State GaussianClassifierBase::accumulate(const DataView& x, const Labels& y) const {
  const Scatter form = scatter_to_keep(streaming_settings().structure, y.n_classes(), x.cols());
  return mergeable_moments(x, y.codes, y.n_classes(), form).state();
}

State GaussianClassifierBase::merge_statistics(const State& first, const State& second) const {
  return merge_moment_states(first, second);
}

State GaussianClassifierBase::statistics() const {
  streaming_settings();
  require(fitted().moments.has_value(),
          "this model holds no statistics to add to, as after a fit to rows with gaps under a full "
          "covariance; call fit");
  return (fitted_->has_low_rank() ? moments_of_low_rank() : *fitted_->moments).state();
}

void GaussianClassifierBase::finish(const State& statistics, const FitContext& given) {
  Moments moments = Moments::from_state(statistics, n_features());
  FitContext context = context_for(moments, given);
  require(moments.count() == n_classes() && length(context.mean) == n_features(),
          "these statistics come from a model with other classes or columns");
  if (auto note = ignore_unobserved_columns(context)) add_note(Note::Kind::adjusted, std::move(*note));
  adopt(std::move(moments), streaming_settings(), context, nullptr);
}

void GaussianClassifierBase::update_rows(const DataView& x, const Labels& y, const FitContext& context,
                                         bool has_earlier_rows) {
  if (has_earlier_rows && fitted_->has_low_rank() && fitted_->moments && extend_low_rank(x, y, context))
    return;
  Classifier::update_rows(x, y, context, has_earlier_rows);
}

void GaussianClassifierBase::renumber_classes(const ClassChange& change, const FitContext& given) {
  const std::shared_ptr<const Fitted> before = fitted_;
  if (before->moments && before->has_low_rank()) return renumber_low_rank(change, given);
  if (before->moments) return finish(before->moments->renumbered(change).state(), given);
  if (change.adds()) statistics();  // says why there can be no more rows
  const auto fitted = std::make_shared<Fitted>();
  fitted->settings = {before->settings.structure, change.applied_to(before->settings.shrinkages)};
  GaussianParameters& parameters = fitted->parameters = before->parameters;
  parameters.means = change.applied_to(parameters.means);
  if (parameters.type != CovarianceType::tied)
    parameters.covariances = change.applied_to(parameters.covariances);
  fitted->had_gaps = before->had_gaps;
  fitted->has_borrowed = before->has_borrowed;
  if (!before->has_low_rank()) {
    fitted->bank = GaussianBank(parameters);
  } else if (fitted->settings.structure.shared) {
    fitted->low_ranks.emplace_back(parameters, before->roots()[0].spread());
  } else {
    for (const std::int32_t source : change.sources) fitted->low_ranks.push_back(before->roots()[source]);
  }
  publish(fitted, {});
}

}  // namespace patrec
