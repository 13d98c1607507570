#include <algorithm>
#include <cmath>
#include <numeric>

#include "decision/scoring.hpp"
#include "density/gaussian/class_gaussians.hpp"
#include "density/gaussian/classifier_state.hpp"
#include "density/gaussian/gapped_tile.hpp"
#include "density/gaussian/left_out.hpp"
#include "linalg/large.hpp"
#include "model/constant.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"

namespace patrec {

const GaussianClassifierBase::Fitted& GaussianClassifierBase::fitted() const {
  require_fitted();
  return *fitted_;
}

Matrix GaussianClassifierBase::whiten(Matrix rows) const { return fitted().whiten(std::move(rows)); }
Matrix GaussianClassifierBase::whiten_transposed(Matrix rows) const {
  return fitted().whiten_transposed(std::move(rows));
}

Matrix GaussianClassifierBase::impute(const DataView& x) const {
  const Fitted& model = fitted();
  Vector offsets = model.has_low_rank() ? Vector(n_classes()) : model.bank.offsets();
  for (Index k = 0; k < n_classes(); ++k) offsets[k] += std::log(model.is_empty(k) ? 0 : priors()[k]);
  return model.has_low_rank() ? model.roots()[0].impute(x, offsets) : impute_rows(model.bank, offsets, x);
}

CovarianceStructure GaussianClassifierBase::structure() const { return fitted().settings.structure; }
const Vector& GaussianClassifierBase::shrinkages() const { return fitted().settings.shrinkages; }

Traits GaussianClassifierBase::traits() const {
  Traits traits{Missing::allow};
  traits.needs_context = false;  // The moments tell enough, which saves a pass over the rows.
  traits.free_covariances = has_free_matrices() ? 1 : 0;
  traits.needs_steps = keeps_to_steps(true) && !fixed_structure().value_or(widest_structure()).shared;
  return traits;
}

Vector GaussianClassifierBase::total_variances() const {
  return fitted().moments ? context_from(*fitted_->moments).variance : Vector();
}

Matrix GaussianClassifierBase::means() const {
  Matrix result = fitted().parameters.means;
  for (const Index k : fitted_->empty_classes) std::fill_n(result.row(k), n_features(), 0.0);
  return result;
}

Matrix GaussianClassifierBase::variances() const {
  Matrix result(fitted().parameters.count(), n_features());
  for (Index k = 0; k < result.rows(); ++k) {
    if (!fitted_->is_empty(k))
      std::copy_n(fitted_->parameters.variances(k).data(), n_features(), result.row(k));
  }
  return result;
}

Matrix GaussianClassifierBase::covariance(Index class_number) const {
  fitted().require_class(class_number);
  if (fitted_->is_empty(class_number) && !structure().shared) return {n_features(), n_features()};
  return fitted_->has_low_rank() ? fitted_->roots()[structure().shared ? 0 : class_number].covariance()
                                 : fitted_->parameters.covariance_matrix(class_number);
}

std::shared_ptr<const Density> GaussianClassifierBase::class_density(Index class_number) const {
  fitted().require_class(class_number);
  if (fitted_->is_empty(class_number)) return nullptr;
  GaussianParameters own = fitted_->parameters.select(class_number);
  if (fitted_->has_low_rank()) {
    own.type = CovarianceType::full;
    own.covariances = linalg::copy_of(covariance(class_number).data(), {1, n_features(), n_features()});
  }
  auto density = std::make_shared<Gaussian>(Gaussian::from_parameters(std::move(own)));
  density->set_columns(schema().columns);
  return density;
}

ScoringPlan GaussianClassifierBase::scoring_plan() const { return fitted().scoring_plan(); }

void GaussianClassifierBase::score_block(const DataView& rows, const ScoreBlock& out, double* scratch) const {
  fitted_->score_block(rows, out, scratch);
}

LeaveOut GaussianClassifierBase::leaves_out() const {
  if (structure().type != CovarianceType::full || fitted_->had_gaps || fitted_->has_borrowed ||
      binds_covariances() || !fitted_->allowances.empty())
    return LeaveOut::never;
  double least = kInfinity;
  double total = 0;
  for (const double weight : class_weights()) {
    if (weight > 0) least = std::min(least, weight);
    total += weight - 1;
  }
  const bool is_shrunk = fitted_->is_floored || unregularised_share() < 1 ||
                         *std::max_element(shrinkages().begin(), shrinkages().end()) > 0;
  return formula_for(is_shrunk, structure().shared ? total : least, n_features());
}

void GaussianClassifierBase::score_left_out(const DataView& x, Span<const std::int32_t> classes,
                                            const Vector& weights, const ScoreBlock& out) const {
  const MeansLikeRows means(x, fitted().parameters.means, classes, fitted_->parameters.ignored);
  const EvidenceTable at_means = score_table(*this, means.rows, {true});
  const EvidenceTable at_rows = score_table(*this, x, {true});
  const bool is_shared = structure().shared;
  const double total = std::accumulate(class_weights().begin(), class_weights().end(), 0.0);
  for (Index r = 0; r < x.rows(); ++r) {
    const Index own = classes[r];
    const double top = at_means.scores(own, r);
    const auto distance = [&](const EvidenceTable& table, Index k) { return 2 * (top - table.scores(k, r)); };
    const LeftOutRow row({weights[r], class_weights()[own], is_shared ? total : class_weights()[own]},
                         (1 - shrinkages()[own]) * unregularised_share(), means.observed[r],
                         distance(at_rows, own));
    for (Index k = 0; k < n_classes(); ++k) {
      out.values[k * out.stride + r] =
          is_shared ? row.other_log_density(top, distance(at_rows, k), distance(at_means, k))
                    : at_rows.scores(k, r);
    }
    out.values[own * out.stride + r] = row.own_log_density(top);
  }
}

std::vector<ConstantColumn> GaussianClassifierBase::constant_columns() const {
  const GaussianParameters& parameters = fitted().parameters;
  std::vector<ConstantColumn> constants;
  constants.reserve(parameters.ignored.size());
  for (const Index column : parameters.ignored) {
    if (!is_residue(context(), column)) constants.push_back({column, parameters.means(0, column)});
  }
  return constants;
}

Matrix GaussianClassifierBase::typical_rows(Index class_number) const {
  return linalg::copy_of(fitted().parameters.means.row(class_number), {1, n_features()});
}

State GaussianClassifierBase::fitted_state() const {
  State state;
  state.set("parameters", fitted_->parameters.state())
      .set("shared", fitted_->settings.structure.shared)
      .set("shrinkages", fitted_->settings.shrinkages)
      .set("moments", fitted_->moments ? fitted_->moments->state() : State());
  if (!fitted_->allowances.empty()) state.set("allowances", fitted_->allowances);
  if (!fitted_->has_low_rank()) return state;
  if (structure().shared)
    return state.set(
        "low_rank",
        fitted_->roots()[0].state().set("slopes", fitted_->slopes).set("offsets", fitted_->offsets));
  State roots = State::list();
  for (const LowRankGaussians& own : fitted_->roots()) roots.push(own.state());
  return state.set("low_ranks", std::move(roots));
}

void GaussianClassifierBase::restore_fitted(const State& fitted) {
  const auto restored = std::make_shared<Fitted>();
  restored->parameters = GaussianParameters::from_state(fitted["parameters"], n_features());
  const GaussianParameters& parameters = restored->parameters;
  require(parameters.count() == n_classes(), "a stored classifier must have a mean for each class");
  restored->settings = {
      {parameters.has_matrices() ? CovarianceType::full : parameters.type, fitted["shared"].boolean()},
      fitted["shrinkages"].vector(n_classes())};
  if (fitted.has("moments")) restored->moments = Moments::from_state(fitted["moments"], n_features());
  if (fitted.has("allowances")) restored->allowances = fitted["allowances"].vector(n_classes());
  require_finite("allowances", restored->allowances);
  if (fitted.has("low_rank")) {
    require(n_classes() <= n_features(), "a covariance of low rank must have a column for each class");
    restored->low_ranks = {LowRankGaussians::from_state(parameters, fitted["low_rank"])};
    restored->settings.structure = {CovarianceType::full, true};
    if (fitted["low_rank"].has("slopes")) {
      restored->slopes = fitted["low_rank"]["slopes"].array({n_classes(), n_features()});
      restored->offsets = fitted["low_rank"]["offsets"].vector(n_classes());
    }
  } else if (fitted.has("low_ranks")) {
    for (Index k = 0; k < n_classes(); ++k)
      restored->low_ranks.push_back(
          LowRankGaussians::from_state(parameters.select(k), fitted["low_ranks"].items(n_classes())[k]));
    restored->settings.structure = {CovarianceType::full, false};
  } else {
    restored->bank = GaussianBank(parameters);
  }
  require(!restored->moments || restored->moments->count() == n_classes(),
          "stored moments must have a mean for each class");
  require(!restored->moments || !restored->has_low_rank() || restored->moments->form == Scatter::diagonal,
          "the moments of a covariance of low rank must be diagonal");
  const CovarianceStructure held = restored->settings.structure;
  require(!restored->has_low_rank() || fixed_structure().value_or(held).shared == held.shared,
          "a stored covariance of low rank must be shared if, and only if, the options say so");
  require_finite("slopes", restored->slopes);
  require_finite("shrinkages", restored->settings.shrinkages);
  restored->prepare_scoring(class_weights());
  fitted_ = restored;
}

}  // namespace patrec
