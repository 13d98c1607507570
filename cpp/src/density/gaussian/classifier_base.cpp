#include <algorithm>
#include <cmath>
#include <numeric>

#include "decision/scoring.hpp"
#include "density/gaussian/bank.hpp"
#include "density/gaussian/class_gaussians.hpp"
#include "density/gaussian/gapped_tile.hpp"
#include "density/gaussian/incomplete.hpp"
#include "density/gaussian/left_out.hpp"
#include "density/gaussian/linear_map.hpp"
#include "density/gaussian/low_rank.hpp"
#include "density/gaussian/operations.hpp"
#include "density/gaussian/shrinkage.hpp"
#include "linalg/large.hpp"
#include "linalg/linalg.hpp"
#include "model/pack.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"
#include "runtime/lazy.hpp"

namespace patrec {
namespace {

// Linear discriminants lose as many digits as the means' squared distances from their centre have.
constexpr double kLinearReach = 1e6;
// Distances between means that all lie far apart lose about as many, so this multiple of the least
// of them is within reach too.
constexpr double kRelativeReach = 100;

double squared_length(const Matrix& rows, Index k) {
  return std::inner_product(rows.row(k), rows.row(k + 1), rows.row(k), 0.0);
}

double least_squared_distance(const Matrix& points) {
  const Matrix products = linalg::multiply(points, points, linalg::Transpose::second);
  double least = kInfinity;
  for (Index a = 0; a < points.rows(); ++a) {
    for (Index b = 0; b < a; ++b)
      least = std::min(least, products(a, a) + products(b, b) - 2 * products(a, b));
  }
  return least;
}

}  // namespace

struct GaussianClassifierBase::Fitted {
  Settings settings;
  GaussianParameters parameters;
  std::optional<Moments> moments;  ///< absent when there can be no partial_fit
  GaussianBank bank;
  /// Takes the place of the bank, and then `parameters` and `moments` hold only diagonals.
  std::optional<LowRankGaussians> low_rank;
  std::optional<LinearMap> linear;
  /// The form of `low_rank` that shows no training row. All but the fit itself use it, so a stored model
  /// agrees.
  Lazy<LowRankGaussians> principal_low_rank;
  Matrix slopes;  ///< and offsets of `linear`, which are stored with a low rank
  Vector offsets;
  std::vector<Index> empty_classes;
  bool had_gaps = false;  ///< not stored

  const LowRankGaussians& root() const {
    return low_rank->is_principal() ? *low_rank
                                    : principal_low_rank.get([&] { return low_rank->on_principal_axes(); });
  }

  Matrix whiten(Matrix rows) const {
    return low_rank ? low_rank->whiten(std::move(rows)) : bank.whiten(rows);
  }
  Matrix whiten_transposed(Matrix rows) const {
    return low_rank ? low_rank->whiten_transposed(std::move(rows)) : bank.whiten_transposed(rows);
  }

  // With one covariance, log-likelihoods differ from these by a constant a row. Nothing if the
  // classes lie too far apart for that form to be accurate.
  void find_linear_discriminants() {
    const Index count = parameters.count();
    Matrix whitened = whiten(centred(parameters.means, centre().data()));
    const double reach =
        std::max(kLinearReach, low_rank ? kRelativeReach * least_squared_distance(whitened) : 0);
    offsets.resize(count);
    for (Index k = 0; k < count; ++k) {
      offsets[k] = -squared_length(whitened, k) / 2;
      if (!(-2 * offsets[k] < reach)) return;
    }
    slopes = whiten_transposed(std::move(whitened));
  }

  Vector centre() const {
    const Index count = parameters.count();
    return linalg::multiply(Matrix::filled({1, count}, 1 / static_cast<double>(count)), parameters.means)
        .values();
  }

  void prepare_scoring(const Vector& class_weights) {
    for (Index k = 0; k < length(class_weights); ++k) {
      if (!(class_weights[k] > 0)) empty_classes.push_back(k);
    }
    if (settings.structure.shared && slopes.empty()) find_linear_discriminants();
    if (!slopes.empty()) linear = LinearMap(slopes, centre(), offsets);
    if (!low_rank) slopes = {};
  }

  bool is_empty(Index k) const { return std::binary_search(empty_classes.begin(), empty_classes.end(), k); }
  void require_class(Index k) const {
    require(k >= 0 && k < parameters.count(), "a class number must be from 0 to ", parameters.count() - 1,
            "; got ", k);
  }
};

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
  Vector offsets = model.low_rank ? Vector(n_classes()) : model.bank.offsets();
  for (Index k = 0; k < n_classes(); ++k) offsets[k] += std::log(model.is_empty(k) ? 0 : priors()[k]);
  return model.low_rank ? model.root().impute(x, offsets) : impute_rows(model.bank, offsets, x);
}

CovarianceStructure GaussianClassifierBase::structure() const { return fitted().settings.structure; }
const Vector& GaussianClassifierBase::shrinkages() const { return fitted().settings.shrinkages; }

Traits GaussianClassifierBase::traits() const {
  Traits traits{Missing::allow};
  traits.needs_context = false;  // The moments tell enough, which saves a pass over the rows.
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
  return fitted_->low_rank ? fitted_->root().covariance()
                           : fitted_->parameters.covariance_matrix(class_number);
}

std::shared_ptr<const Density> GaussianClassifierBase::class_density(Index class_number) const {
  fitted().require_class(class_number);
  if (fitted_->is_empty(class_number)) return nullptr;
  GaussianParameters own = fitted_->parameters.select(class_number);
  if (fitted_->low_rank) {
    own.type = CovarianceType::full;
    own.covariances = linalg::copy_of(covariance(class_number).data(), {1, n_features(), n_features()});
  }
  auto density = std::make_shared<Gaussian>(Gaussian::from_parameters(std::move(own)));
  density->set_columns(schema().columns);
  return density;
}

ScoringPlan GaussianClassifierBase::scoring_plan() const {
  const Fitted& model = fitted();
  if (model.low_rank) return {kTileRows, n_features() * kTileRows, model.low_rank->row_cost()};
  return {kTileRows, n_features() * kTileRows + model.bank.scratch_size(), model.bank.row_cost()};
}

void GaussianClassifierBase::score_block(const DataView& rows, const ScoreBlock& out, double* scratch) const {
  const Fitted& model = *fitted_;
  const double* offsets = model.bank.offsets().data();
  double* spare = scratch + n_features() * kTileRows;
  LinearMap::Outcome linear{false, false};
  if (model.linear && !out.needs_density) {
    linear = model.linear->apply_block(rows, out.values, out.stride, scratch, Missing::allow);
  }
  if (model.low_rank) {
    if (!linear.is_finite || linear.has_gaps) model.root().log_densities(rows, out.values, out.stride);
  } else if (!linear.is_finite) {
    score_rows(model.bank, offsets, rows, scratch, out.values, out.stride, spare);
  } else if (linear.has_gaps) {
    pack_tile(rows, nullptr, scratch, Missing::allow);
    GappedTile(model.bank, scratch, rows.rows(), spare)
        .replace_log_densities(offsets, out.values, out.stride);
  }
  for (const Index k : model.empty_classes) std::fill_n(out.values + k * out.stride, kTileRows, -kInfinity);
}

LeaveOut GaussianClassifierBase::leaves_out() const {
  if (structure().type != CovarianceType::full || fitted_->had_gaps) return LeaveOut::never;
  double least = kInfinity;
  double total = 0;
  for (const double weight : class_weights()) {
    if (weight > 0) least = std::min(least, weight);
    total += weight - 1;
  }
  const bool is_shrunk =
      unregularised_share() < 1 || *std::max_element(shrinkages().begin(), shrinkages().end()) > 0;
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
  for (const Index column : parameters.ignored) constants.push_back({column, parameters.means(0, column)});
  return constants;
}

Matrix GaussianClassifierBase::typical_rows(Index class_number) const {
  return linalg::copy_of(fitted().parameters.means.row(class_number), {1, n_features()});
}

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

GaussianClassifierBase::Settings GaussianClassifierBase::settings_for(const DataView& x, const Labels& y,
                                                                      const Moments& moments,
                                                                      const FitContext& context) const {
  const std::optional<CovarianceStructure> fixed = fixed_structure();
  if (fixed) return {*fixed, Vector(n_classes(), fixed_shrinkage())};
  if (!moments.has_gaps()) return choose_settings(x, y, moments, context);
  const Moments pilot = pilot_moments({x, y.codes, moments, context}, scatter_for(widest_structure()));
  return choose_settings(x, y, pilot, context);
}

bool GaussianClassifierBase::shares_full_covariance() const {
  const std::optional<CovarianceStructure> fixed = fixed_structure();
  return fixed && scatter_for(*fixed) == Scatter::pooled;
}

bool GaussianClassifierBase::fit_low_rank(const DataView& x, const Labels& y, const FitContext& given) {
  if (!shares_full_covariance() || !LowRankGaussians::suits(x) || n_classes() > x.cols()) return false;
  Moments moments = group_moments(x, y.codes, n_classes(), Scatter::diagonal, Missing::allow);
  if (!LowRankGaussians::suits(moments, x.rows())) return false;
  const FitContext context = given.is_measured() ? given : context_from(moments);
  const auto fitted = std::make_shared<Fitted>();
  fitted->settings = settings_for(x, y, moments, context);
  const Vector& shrinkages = fitted->settings.shrinkages;
  fitted->parameters = estimate(moments, {{CovarianceType::diag, true}, shrinkages}, context);
  LowRankGaussians::Spread spread{scatter_root(x, y.codes, moments.means.data()), {}};
  for (const Index k : y.codes) spread.shares.push_back((1 - shrinkages[k]) / context.total_weight);
  Repairs repairs;
  fitted->low_rank = LowRankGaussians::regularised(fitted->parameters, std::move(spread), context, repairs);
  if (fixed_structure()) fitted->moments = std::move(moments);
  publish(fitted, std::move(repairs));
  return true;
}

void GaussianClassifierBase::fit_rows(const DataView& x, const Labels& y, const FitContext& given) {
  if (fit_low_rank(x, y, given)) return;
  const Scatter form = scatter_for(fixed_structure().value_or(widest_structure()));
  Moments moments = group_moments(x, y.codes, n_classes(), form, Missing::allow);
  const FitContext context = given.is_measured() ? given : context_from(moments);
  require_observed_columns(context, x);
  Settings settings = settings_for(x, y, moments, context);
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
  if (fixed_structure() && of_em == nullptr) fitted->moments = std::move(moments);
  Repairs repairs;
  fitted->bank =
      GaussianBank::regularised(fitted->parameters, context, repairs, of_em != nullptr ? *of_em : Repairs{});
  publish(fitted, std::move(repairs));
}

void GaussianClassifierBase::publish(const std::shared_ptr<Fitted>& fitted, Repairs repairs) {
  fitted->prepare_scoring(class_weights());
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
  fitted_ = fitted;
  after_fit();
}

CovarianceStructure GaussianClassifierBase::streaming_structure() const {
  const std::optional<CovarianceStructure> fixed = fixed_structure();
  require(fixed.has_value(),
          "'auto' needs all the rows at once; call fit, or fix the shrinkage and covariance type");
  return *fixed;
}

State GaussianClassifierBase::accumulate(const DataView& x, const Labels& y) const {
  return mergeable_moments(x, y.codes, y.n_classes(), scatter_for(streaming_structure())).state();
}

State GaussianClassifierBase::merge_statistics(const State& first, const State& second) const {
  return merge_moment_states(first, second);
}

State GaussianClassifierBase::statistics() const {
  streaming_structure();
  require(fitted().moments.has_value(),
          "this model holds no statistics to add to, as after a fit to rows with gaps under a full "
          "covariance; call fit");
  const Moments& held = *fitted_->moments;
  if (!fitted_->low_rank) return held.state();
  return Moments{Scatter::pooled, held.weights, held.means, fitted_->root().scatter()}.state();
}

void GaussianClassifierBase::finish(const State& statistics, const FitContext& given) {
  Moments moments = Moments::from_state(statistics, n_features());
  FitContext context = given.is_measured() ? given : context_from(moments);
  require(moments.count() == n_classes() && length(context.mean) == n_features(),
          "these statistics come from a model with other classes or columns");
  if (auto note = ignore_unobserved_columns(context)) add_note(Note::Kind::adjusted, std::move(*note));
  adopt(std::move(moments), {streaming_structure(), Vector(n_classes(), fixed_shrinkage())}, context,
        nullptr);
}

State GaussianClassifierBase::fitted_state() const {
  State state;
  state.set("parameters", fitted_->parameters.state())
      .set("shared", fitted_->settings.structure.shared)
      .set("shrinkages", fitted_->settings.shrinkages)
      .set("moments", fitted_->moments ? fitted_->moments->state() : State());
  if (fitted_->low_rank)
    state.set("low_rank",
              fitted_->root().state().set("slopes", fitted_->slopes).set("offsets", fitted_->offsets));
  return state;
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
  if (fitted.has("low_rank")) {
    require(n_classes() <= n_features(), "a covariance of low rank must have a column for each class");
    restored->low_rank = LowRankGaussians::from_state(parameters, fitted["low_rank"]);
    restored->settings.structure = {CovarianceType::full, true};
    if (fitted["low_rank"].has("slopes")) {
      restored->slopes = fitted["low_rank"]["slopes"].array({n_classes(), n_features()});
      restored->offsets = fitted["low_rank"]["offsets"].vector(n_classes());
    }
  } else {
    restored->bank = GaussianBank(parameters);
  }
  restored->prepare_scoring(class_weights());
  fitted_ = restored;
}

}  // namespace patrec
