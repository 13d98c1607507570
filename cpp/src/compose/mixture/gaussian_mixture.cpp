#include <algorithm>
#include <cmath>
#include <numeric>

#include "compose/mixture/conjugate.hpp"
#include "compose/mixture/labelled_rows.hpp"
#include "compose/mixture/point_update.hpp"
#include "compose/mixture/selection.hpp"
#include "compose/mixture/stream.hpp"
#include "density/gaussian/incomplete.hpp"
#include "density/gaussian/operations.hpp"
#include "density/gaussian/regularise.hpp"
#include "runtime/fail.hpp"

namespace patrec {

using mixture::Components;
using mixture::Fit;

namespace {

GaussianMixtureOptions options_for(Index n_components, CovarianceType type) {
  GaussianMixtureOptions options;
  options.n_components = n_components;
  options.covariance_type = type;
  return options;
}

}  // namespace

GaussianMixture::GaussianMixture(Options options) { set_options(std::move(options)); }

GaussianMixture::GaussianMixture(Index n_components, CovarianceType covariance_type)
    : GaussianMixture(options_for(n_components, covariance_type)) {}

void GaussianMixture::set_options(Options options) {
  options.validate();
  options_ = std::move(options);
}

GaussianMixture GaussianMixture::holding(Fit fit) {
  const GaussianParameters& gaussians = fit.components.gaussians;
  GaussianMixture result(gaussians.count(), gaussians.type);
  result.options_.noise = fit.components.noise.has_value();
  result.begin_fit(gaussians.dims());
  result.adopt(std::move(fit));
  return result;
}

GaussianMixture GaussianMixture::from_parameters(Vector weights, Matrix means, Array<double> covariances,
                                                 CovarianceType covariance_type) {
  GaussianParameters gaussians{storage_of(covariance_type), std::move(means), std::move(covariances), {}};
  gaussians.validate();
  mixture::require_mixing_weights("weights", weights, gaussians.count());
  gaussians.ignore_constant_columns();
  GaussianMixture result = holding(Fit(Components(std::move(weights), std::move(gaussians))));
  result.note_how_fit_went();
  return result;
}

void GaussianMixture::fit_data(mixture::Data& data) {
  if (options_.warm_start && fit_) return fit_warm(data);
  candidates_.clear();
  if (!options_.n_components || !options_.covariance_type) return choose_structure(data);
  fit_afresh(data, *options_.n_components);
  const double least = *std::min_element(weights().begin(), weights().end());
  if (!options_.noise && least > 1e-9 && least < 0.01 &&
      least * data.total_weight() * fit_->rows_per_weight < 10) {
    add_note(Note::Kind::adjusted,
             "a component holds only a few rows; if those are wild, noise=True would free it for the others");
  }
}

void GaussianMixture::fit_from_labels(const DataView& x, Span<const std::int32_t> initial_labels) {
  const DataView rows = training_rows(x);
  const FitContext whole = context_of(rows);
  require_observed_columns(whole, rows);
  mixture::LabelledRows data(x, initial_labels, whole);
  require(options_.n_components.value_or(data.count()) == data.count(), "initial_labels has ", data.count(),
          " different labels, but n_components is ", options_.n_components.value_or(0));
  require(!mixture::is_started_by_user(options_), "give initial_labels or initial parameters, not both");
  atomically(*this, [&](GaussianMixture& draft) {
    draft.begin_fit(rows.cols());
    draft.set_context(whole);
    draft.forget_rows();
    draft.options_.n_components = data.count();
    draft.options_.n_init = 1;
    draft.fit_all(data);
    draft.options_ = options_;
  });
}

void GaussianMixture::fit_afresh(mixture::Data& data, Index n_components) {
  // A start that the user gave has all the components, however few the rows are.
  const Index count = mixture::is_started_by_user(options_) ? *options_.n_components : n_components;
  mixture::SampledData sampled(data, options_, count);
  adopt(mixture::fit_structure(sampled, options_, count, *options_.covariance_type));
}

void GaussianMixture::choose_structure(mixture::Data& data) {
  adopt(mixture::select_structure(data, options_, candidates_));
  const auto is_lower = [&](const MixtureCandidate& a, const MixtureCandidate& b) {
    return a.value(options_.criterion) < b.value(options_.criterion);
  };
  const MixtureCandidate& least = *std::min_element(candidates_.begin(), candidates_.end(), is_lower);
  const char* criterion = options_.criterion == MixtureCriterion::icl ? "ICL" : "BIC";
  if (least.collapsed && least.n_components != n_components()) {
    add_note(
        Note::Kind::adjusted,
        concat("the candidate of least ", criterion, ", with ", least.n_components,
               " components, has one that collapsed and was discarded; if rows really repeat, give a prior"));
  }
  if (!options_.n_components && n_components() == options_.max_components) {
    add_note(Note::Kind::adjusted,
             concat(criterion, " chose the most components that it tried, ", options_.max_components,
                    "; a higher max_components may fit better"));
  }
}

void GaussianMixture::fit_warm(mixture::Data& data) {
  const Fit& earlier = *fit_;
  mixture::require_same_structure("warm_start", options_, earlier, data.dims());
  require(options_.noise == earlier.components.noise.has_value(),
          "warm_start cannot add or drop the noise; fit a new model");
  const CovarianceType type = earlier.components.gaussians.type;
  mixture::SampledData sampled(data, options_, earlier.components.count());
  mixture::PointUpdate update(options_, earlier.components.count(), earlier.components.type(), data.context(),
                              data.total_weight(), [&] { return sampled.overall(scatter_for(type)); });
  update.hold_from(earlier.components);
  adopt(mixture::continue_mixture(data, update, options_, earlier));
}

Moments GaussianMixture::blend(mixture::RowsInMemory& batch) const {
  const FixedComponents& held = options_.fixed.covariances;
  const bool can_starve = !options_.prior && !held.all && held.components.empty();
  const std::optional<Components> widened =
      can_starve ? mixture::with_starved_components_widened(*fit_, batch) : std::nullopt;
  if (!widened) return GaussianMixtureBase::blend(batch);
  return mixture::blend_batch(batch, *widened, *fit_->moments, options_.learning_decay);
}

Traits GaussianMixture::traits() const {
  Traits traits = GaussianMixtureBase::traits();
  const CovarianceType type = options_.covariance_type.value_or(CovarianceType::full);
  if (mixture::has_free_matrices(options_, type))
    traits.free_covariances =
        storage_of(type) == CovarianceType::tied ? 1 : options_.n_components.value_or(1);
  return traits;
}

void GaussianMixture::maximise(Moments moments, const FitContext& context) {
  mixture::PointUpdate update(options_, moments.count(), covariance_type(), context, moments.total_weight(),
                              [&] { return mixture::overall(moments); });
  update.hold_from(fit_->components);
  adopt(mixture::after_batch(*fit_, update, std::move(moments)));
}

const Vector& GaussianMixture::log_likelihood_history() const { return fitted().log_likelihoods; }

Index GaussianMixture::n_parameters() const { return fitted().components.n_parameters(); }

em::Likelihood GaussianMixture::likelihood_of(const DataView& x) const {
  const DataView rows = query_rows(x).without_weightless_rows();
  require(rows.rows() > 0, "an information criterion needs at least one row of positive weight");
  return {mixture::expect(fitted().components, Scatter::diagonal, rows).log_likelihood, rows.rows(),
          rows.total_weight()};
}

bool GaussianMixture::rests_on_floor() const {
  const mixture::Fit& fit = fitted();
  if (!fit.moments || !context().is_measured() || options_.prior || options_.reg_covar.value_or(0) > 0)
    return false;
  GaussianParameters unfloored = fit.moments->estimate(fit.components.gaussians.type, ignored_columns());
  if (!options_.reg_covar) floor_at_steps(unfloored, context());
  Repairs repairs;
  GaussianBank::regularised(unfloored, context(), repairs);
  return !repairs.floored.empty() || !fit.components.repairs.floored.empty();
}

double GaussianMixture::bic(const DataView& x) const { return likelihood_of(x).bic(n_parameters()); }
double GaussianMixture::aic(const DataView& x) const { return likelihood_of(x).aic(n_parameters()); }

double GaussianMixture::icl(const DataView& x) const {
  const em::Likelihood likelihood = likelihood_of(x);
  return likelihood.bic(n_parameters()) +
         likelihood.unit * mixture::overlap_of(fit_->components, query_rows(x));
}

GaussianMixture GaussianMixture::over_columns(Fit fit, const std::vector<Index>& columns) const {
  if (fitted().components.noise) {
    const Vector& weights = fit.components.weights;
    fit.components.noise = fit_->components.noise->marginal(columns);
    fit.components.noise->weight = std::max(1 - std::accumulate(weights.begin(), weights.end(), 0.0), 0.0);
  }
  GaussianMixture result = holding(std::move(fit));
  if (schema().columns.empty()) return result;
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const Index j : columns) names.push_back(schema().columns[j]);
  result.set_columns(std::move(names));
  return result;
}

GaussianMixture GaussianMixture::marginal(const std::vector<Index>& columns) const {
  return over_columns(Fit(Components(weights(), marginal_of(fitted().components.gaussians, columns))),
                      columns);
}

GaussianMixture GaussianMixture::condition(const std::vector<Index>& columns, const Vector& values) const {
  GaussianParameters gaussians = conditional_of(fitted().components.gaussians, columns, values);
  Vector posterior =
      columns.empty() ? weights()
                      : marginal(columns).predict_proba(DataView(values.data(), 1, length(values))).values();
  posterior.resize(n_components());
  std::vector<Index> rest;
  for (Index j = 0; j < n_features(); ++j) {
    if (std::find(columns.begin(), columns.end(), j) == columns.end()) rest.push_back(j);
  }
  return over_columns(Fit(Components(std::move(posterior), std::move(gaussians))), rest);
}

// As Reynolds, Quatieri and Dunn (2000) adapt a speaker's model from a background model.
GaussianMixture GaussianMixture::adapt(const DataView& x, const MixtureAdaptation& adaptation) const {
  const double relevance = adaptation.relevance;
  require(relevance > 0 && std::isfinite(relevance), "relevance must be a finite number above 0; got ",
          relevance);
  const DataView rows = query_rows(x).without_weightless_rows();
  require(rows.rows() > 0, "adapt needs at least one row of positive weight");
  const Components& present = fitted().components;
  const CovarianceType type = present.gaussians.type;
  const Moments seen = mixture::expect(present, scatter_for(type), rows).moments;
  Moments posterior = mixture::as_rows(present.gaussians, Vector(present.count(), relevance));
  posterior.merge(seen);
  Vector weights = present.weights;
  for (Index k = 0; k < present.count(); ++k) {
    if (!adaptation.means) mixture::recentre(posterior, k, present.gaussians.means.row(k));
    const double trust = seen.weights[k] / posterior.weights[k];
    if (adaptation.weights) weights[k] += trust * (seen.weights[k] / seen.total_weight() - weights[k]);
  }
  GaussianParameters gaussians = posterior.estimate(type, present.gaussians.ignored);
  if (!adaptation.covariances) gaussians.covariances = present.gaussians.covariances;
  if (adaptation.weights) weights = mixture::normalised(std::move(weights));
  for (double& weight : weights) weight *= adaptation.weights ? 1 - noise_weight().value_or(0) : 1;
  std::vector<Index> columns(n_features());
  std::iota(columns.begin(), columns.end(), 0);
  GaussianMixture adapted = over_columns(Fit(Components(std::move(weights), std::move(gaussians))), columns);
  adapted.stand_in_for_rows(rows.total_weight());
  return adapted;
}

State GaussianMixture::fitted_state() const {
  return mixture_state().set("candidates", mixture::candidates_state(candidates_));
}

void GaussianMixture::restore_fitted(const State& fitted) {
  adopt(Fit::from_state(fitted, n_features()));
  restore_first_rows(fitted);
  candidates_ = mixture::candidates_from_state(fitted["candidates"]);
}

}  // namespace patrec
