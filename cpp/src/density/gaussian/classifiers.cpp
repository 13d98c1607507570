#include <algorithm>
#include <cmath>

#include "density/gaussian/borrowing.hpp"
#include "density/gaussian/class_gaussians.hpp"
#include "density/gaussian/constraint.hpp"
#include "density/gaussian/regularise.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

// Strongest first, so that the simplest candidate leads.
constexpr double kShrinkageGrid[] = {1, 0.8, 0.5, 0.3, 0.1, 0.03, 0.003, 0};
constexpr double kColumnsForEachRow = 32;

double smoothing_variance(const GaussianNBOptions& options, const Vector& variances) {
  if (!options.var_smoothing || variances.empty()) return 0;
  return *options.var_smoothing * *std::max_element(variances.begin(), variances.end());
}

}  // namespace

GaussianClassifier::GaussianClassifier(Options options, DecisionOptions decision)
    : ModelKind(std::move(decision)), options_(options) {
  options_.validate();
}

Traits GaussianClassifier::traits() const {
  Traits traits = GaussianClassifierBase::traits();
  traits.needs_context = !fixed_structure() || fixed_shrinkage() > 0;  // Shrinkage needs the ranges.
  traits.needs_class_ranges = traits.needs_context;
  return traits;
}

bool GaussianClassifier::binds_covariances() const {
  return options_.covariance_type && !widest_structure().shared &&
         Constraint(*options_.covariance_type).binds();
}

CovarianceStructure GaussianClassifier::widest_structure() const {
  const CovarianceType type = options_.covariance_type.value_or(CovarianceType::full);
  const CovarianceType held = storage_of(type);
  return {held == CovarianceType::tied ? CovarianceType::full : held,
          options_.shared || Constraint(type).is_shared()};
}

std::optional<CovarianceStructure> GaussianClassifier::fixed_structure() const {
  if (!options_.covariance_type || options_.shrinkage.is_automatic) return std::nullopt;
  return widest_structure();
}

// With variances of its own, a class of few rows in many columns would lose all its new rows to larger ones.
bool GaussianClassifier::must_share() const {
  const Vector& rows = class_weights();
  if (options_.covariance_type || rows.empty()) return false;
  const double ample = std::min(static_cast<double>(n_features()) / kColumnsForEachRow,
                                *std::max_element(rows.begin(), rows.end()) / 2);
  const auto is_scarce = [&](double count) { return count >= 1 && count < ample; };
  return std::any_of(rows.begin(), rows.end(), is_scarce);
}

bool GaussianClassifier::has_free_matrices() const {
  return options_.covariance_type && options_.shrinkage.is_unset() &&
         scatter_for(widest_structure()) == Scatter::full;
}

GaussianClassifier::Settings GaussianClassifier::choose_settings(const DataView& x, const Labels& y,
                                                                 const Moments& /*moments*/,
                                                                 const FitContext& context) const {
  // Spherical is no candidate, as it depends on units: a diagonal shrunk all the way stands for it.
  std::vector<CovarianceStructure> structures = {{CovarianceType::diag, true}, {CovarianceType::full, true}};
  if (!options_.shared && !must_share())
    structures.insert(structures.end(), {{CovarianceType::diag, false}, {CovarianceType::full, false}});
  if (options_.covariance_type) structures = {widest_structure()};
  Vector amounts(std::begin(kShrinkageGrid), std::end(kShrinkageGrid));
  if (options_.shrinkage.amount) amounts = {*options_.shrinkage.amount};
  if (widest_structure().type == CovarianceType::spherical) amounts = {0};

  std::vector<ShrunkStructure> candidates;
  for (const CovarianceStructure structure : structures) {
    for (const double amount : amounts) {
      const bool repeats_diagonal =
          structures.size() > 1 && structure.type == CovarianceType::full && amount == 1;
      if (!repeats_diagonal) candidates.push_back({structure, amount, shrinkage_trace()});
    }
  }
  const ShrunkStructure best = cross_validate(candidates, x, y, training_groups(), context);
  return {best.structure, Vector(n_classes(), best.shrinkage)};
}

ShrinkageTrace GaussianClassifier::shrinkage_trace() const {
  if (options_.shrinkage_trace != ShrinkageTrace::automatic) return options_.shrinkage_trace;
  return fixed_structure() ? ShrinkageTrace::own : ShrinkageTrace::pooled;
}

GaussianParameters GaussianClassifier::estimate(const Moments& moments, const Settings& settings,
                                                const FitContext& context) const {
  GaussianParameters parameters = estimate_shrunk_classes(
      moments, {settings.structure, settings.shrinkages[0], shrinkage_trace()}, context);
  borrow_rows(parameters, moments.weights, context);
  if (binds_covariances()) {
    floor_at_steps(parameters, context);
    constrain(parameters, *options_.covariance_type, moments.weights, context);
  }
  return parameters;
}

GaussianNB::GaussianNB(Options options, DecisionOptions decision)
    : ModelKind(std::move(decision)), options_(options) {
  options_.validate();
}

double GaussianNB::epsilon() const { return smoothing_variance(options_, total_variances()); }

std::optional<CovarianceStructure> GaussianNB::fixed_structure() const {
  return CovarianceStructure{CovarianceType::diag, false};
}

GaussianParameters GaussianNB::estimate(const Moments& moments, const Settings& settings,
                                        const FitContext& context) const {
  GaussianParameters parameters = estimate_classes(moments, settings.structure, context);
  const double added = smoothing_variance(options_, context.variance);
  for (double& variance : parameters.covariances) variance += added;
  keep_smoothed_columns(parameters);
  return parameters;
}

MinimumDistanceClassifier::MinimumDistanceClassifier(Options options, DecisionOptions decision)
    : ModelKind(std::move(decision)), options_(options) {}

std::optional<CovarianceStructure> MinimumDistanceClassifier::fixed_structure() const {
  const bool is_euclidean = options_.metric == Options::Metric::euclidean;
  return CovarianceStructure{is_euclidean ? CovarianceType::spherical : CovarianceType::full, true};
}

Vector MinimumDistanceClassifier::default_priors() const {
  Vector priors = class_weights();
  const auto with_rows =
      std::count_if(priors.begin(), priors.end(), [](double weight) { return weight > 0; });
  for (double& prior : priors) prior = prior > 0 ? 1 / static_cast<double>(with_rows) : 0;
  return priors;
}

}  // namespace patrec
