#include "patrec/gaussian.hpp"

#include <algorithm>
#include <cmath>

#include "density/gaussian/bank.hpp"
#include "density/gaussian/borrowing.hpp"
#include "density/gaussian/constraint.hpp"
#include "density/gaussian/em/bells.hpp"
#include "density/gaussian/gapped_tile.hpp"
#include "density/gaussian/incomplete.hpp"
#include "density/gaussian/left_out.hpp"
#include "density/gaussian/linear_map.hpp"
#include "density/gaussian/operations.hpp"
#include "density/gaussian/regularise.hpp"
#include "density/gaussian/shrinkage.hpp"
#include "density/gaussian/whitening.hpp"
#include "linalg/large.hpp"
#include "linalg/linalg.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"
#include "runtime/lazy.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

constexpr Index kDrawsPerStream = 1024;

// A known mean counts as one more value of each column, so that a column that is constant
// elsewhere than at its mean has a scale.
void widen_to(FitContext& context, const Vector& mean) {
  for (Index j = 0; j < length(mean); ++j) {
    context.minimum[j] = std::min(context.minimum[j], mean[j]);
    context.maximum[j] = std::max(context.maximum[j], mean[j]);
    context.variance[j] += (context.mean[j] - mean[j]) * (context.mean[j] - mean[j]);
  }
}

// The volume of the unit ball, by the recurrence V(d) = V(d - 2) 2 pi / d.
double log_unit_ball(Index dims) {
  double result = dims % 2 == 1 ? std::log(2.0) : 0;
  for (Index d = dims; d > 1; d -= 2) result += std::log(2 * kPi / static_cast<double>(d));
  return result;
}

void require_fixed(const Shrinkage& shrinkage) {
  require(!shrinkage.is_automatic, "shrinkage='auto' needs all the rows at once; call fit, or give a number");
}

}  // namespace

void GaussianOptions::check_together() const {
  require(covariance_type != CovarianceType::tied,
          "covariance_type must be 'full', 'diag' or 'spherical'; one Gaussian has none to be 'tied' to");
}

struct Gaussian::Fitted {
  GaussianParameters parameters;
  GaussianBank bank;
  double shrinkage = 0;
  bool is_floored = false;         ///< at a step; not stored
  double weight = 0;               ///< of the rows, if they were complete and its own; not stored
  std::optional<Moments> moments;  ///< absent when there can be no partial_fit

  // The eigenvectors cost more than the fit, and only `whiten` needs them.
  Lazy<LinearMap> whitening;
};

Gaussian::Gaussian(Options options) : options_(std::move(options)) { options_.validate(); }

Gaussian Gaussian::from_parameters(const Vector& mean, const Array<double>& covariance) {
  const Index dims = length(mean);
  require(dims > 0, "mean must have at least one entry");
  const bool is_scalar = covariance.rank() == 0 && covariance.size() == 1;
  require(is_scalar || covariance.shape() == Shape{dims} || covariance.shape() == Shape{dims, dims},
          "covariance must be a number or have shape ", Shape{dims}, " or ", Shape{dims, dims},
          " to match the mean; got shape ", covariance.shape());
  const CovarianceType type = is_scalar                ? CovarianceType::spherical
                              : covariance.rank() == 1 ? CovarianceType::diag
                                                       : CovarianceType::full;
  GaussianParameters parameters{type,
                                Matrix::from_values({1, dims}, mean),
                                linalg::copy_of(covariance.data(), covariance_shape(type, 1, dims)),
                                {}};
  parameters.ignore_constant_columns();
  Gaussian gaussian = from_parameters(std::move(parameters));
  for (std::string& text : describe_repairs({}, gaussian.parameters().ignored, {})) {
    gaussian.add_note(Note::Kind::adjusted, std::move(text));
  }
  return gaussian;
}

Gaussian Gaussian::from_parameters(GaussianParameters parameters) {
  parameters.validate();
  Gaussian gaussian({parameters.type, {}, {}});
  const auto fitted = std::make_shared<Fitted>();
  fitted->bank = GaussianBank(parameters);
  gaussian.begin_fit(parameters.dims());
  fitted->parameters = std::move(parameters);
  gaussian.fitted_ = fitted;
  return gaussian;
}

const Gaussian::Fitted& Gaussian::fitted() const {
  require_fitted();
  return *fitted_;
}

const GaussianParameters& Gaussian::parameters() const { return fitted().parameters; }
Vector Gaussian::mean() const { return parameters().means.values(); }
Matrix Gaussian::covariance() const { return parameters().covariance_matrix(0); }
Vector Gaussian::variances() const { return parameters().variances(0); }
double Gaussian::shrinkage() const { return fitted().shrinkage; }

std::vector<Index> Gaussian::ignored_columns() const { return parameters().ignored; }

std::optional<Index> Gaussian::free_parameters() const {
  const Index dims = n_features() - length(parameters().ignored);
  return (options_.mean.empty() ? dims : 0) + Constraint(parameters().type).n_parameters(1, dims);
}

std::shared_ptr<const em::Family> Gaussian::family(const DataView& x, const FitContext& context,
                                                   Index count) const {
  if (traits().needs_class_ranges || !options_.mean.empty()) return nullptr;
  return mixture::bell_family(x, context, count, options_.covariance_type, kInfinity);
}

Traits Gaussian::traits() const {
  Traits traits{Missing::allow};
  traits.is_normal = true;
  traits.needs_class_ranges = options_.shrinkage.is_automatic || options_.shrinkage.amount > 0;
  const bool is_free = options_.covariance_type == CovarianceType::full && options_.shrinkage.is_unset();
  traits.free_covariances = is_free ? 1 : 0;
  return traits;
}

LeaveOut Gaussian::leaves_out() const {
  if (options_.covariance_type != CovarianceType::full || !options_.mean.empty() || fitted().weight == 0)
    return LeaveOut::never;
  return formula_for(shrinkage() > 0 || fitted_->is_floored, fitted_->weight, n_features());
}

Vector Gaussian::score_left_out(const DataView& x, const Vector& weights) const {
  const MeansLikeRows means(x, parameters().means, {}, parameters().ignored);
  const Vector at_mean = score_samples(means.rows);
  Vector scores = score_samples(x);
  for (Index r = 0; r < x.rows(); ++r) {
    const LeftOutRow row({weights[r], fitted_->weight, fitted_->weight}, 1 - shrinkage(), means.observed[r],
                         2 * (at_mean[r] - scores[r]));
    scores[r] = row.own_log_density(at_mean[r]);
  }
  return scores;
}

void Gaussian::fit_rows(const DataView& x, const FitContext& context) {
  require_observed_columns(context, x);
  estimate(group_moments(x, {}, 1, scatter_for(options_.covariance_type), Missing::allow), context, &x);
}

State Gaussian::accumulate(const DataView& x) const {
  require_fixed(options_.shrinkage);
  return mergeable_moments(x, {}, 1, scatter_for(options_.covariance_type)).state();
}

State Gaussian::merge_statistics(const State& first, const State& second) const {
  return merge_moment_states(first, second);
}

State Gaussian::statistics() const {
  require_fixed(options_.shrinkage);
  require(fitted().moments.has_value(),
          "a Gaussian that was made from parameters, or fitted to gaps under a full covariance, has no rows "
          "to add to; call fit");
  return fitted_->moments->state();
}

void Gaussian::finish(const State& statistics, const FitContext& context) {
  require_fixed(options_.shrinkage);
  estimate(Moments::from_state(statistics, n_features()), context, nullptr);
}

GaussianParameters Gaussian::parameters_from(Moments moments, const FitContext& context,
                                             double shrinkage) const {
  if (!options_.mean.empty()) moments.recentre(0, options_.mean);
  if (moments.has_gaps()) {
    moments = filled_moments(moments, {options_.covariance_type}, context);
    if (!options_.mean.empty()) moments.means = Matrix::from_values({1, n_features()}, options_.mean);
  }
  GaussianParameters parameters =
      moments.estimate(options_.covariance_type, patrec::constant_columns(context));
  shrink(parameters, 0, shrinkage,
         shrinkage_target(parameters.variances(0), column_ranges(context), context));
  return parameters;
}

double Gaussian::choose_shrinkage(const Moments& moments, const FitContext& context,
                                  const DataView& rows) const {
  const bool needs_em = moments.has_gaps() && options_.covariance_type == CovarianceType::full;
  const GaussianParameters unshrunk = parameters_from(
      needs_em ? pilot_moments({rows, {}, moments, context}, Scatter::full) : moments, context, 0);
  return ledoit_wolf_amount(options_.covariance_type, unshrunk, 0, rows, column_ranges(context));
}

void Gaussian::estimate(Moments moments, FitContext context, const DataView* rows) {
  require(moments.count() == 1 && length(context.mean) == n_features(),
          "these statistics are not a Gaussian's");
  if (auto note = ignore_unobserved_columns(context)) add_note(Note::Kind::adjusted, std::move(*note));
  if (!options_.mean.empty()) {
    require(length(options_.mean) == n_features(), "mean must have one entry for each of the ", n_features(),
            " columns; got ", options_.mean.size());
    widen_to(context, options_.mean);
  }
  const auto fitted = std::make_shared<Fitted>();
  fitted->shrinkage = options_.shrinkage.is_automatic ? choose_shrinkage(moments, context, *rows)
                                                      : options_.shrinkage.amount.value_or(0);
  if (!moments.has_gaps()) fitted->weight = moments.total_weight();
  const auto maximise = [&](const Moments& step) {
    return parameters_from(step, context, fitted->shrinkage);
  };
  ExpectedMoments expected{std::move(moments), {}};
  if (rows != nullptr && expected.moments.has_gaps() && options_.covariance_type == CovarianceType::full) {
    expected = expected_moments({*rows, {}, expected.moments, context}, Scatter::full, maximise);
    if (auto note = expected.note()) add_note(note->kind, std::move(note->text));
  } else if (!options_.shrinkage.is_automatic) {
    fitted->moments = expected.moments;
    linalg::check_interrupt_before(expected.moments.scatter.size());
  }
  // By itself a Gaussian is the rows' own mean and covariance. Among others it must not be narrower than a
  // step.
  const double weight = expected.moments.total_weight();
  const bool is_one_of_several =
      weight < (1 - 1e-9) * *std::max_element(context.observed_weight.begin(), context.observed_weight.end());
  GaussianParameters& parameters = fitted->parameters;
  parameters = parameters_from(std::move(expected.moments), context, fitted->shrinkage);
  if (traits().free_covariances > 0 && borrowed_share(parameters, 0, {weight}, context) > 0) {
    borrow_rows(parameters, {weight}, context);
    fitted->weight = 0;
  }
  Repairs repairs;
  if (is_one_of_several) repairs.lacked = floor_at_steps(parameters, context);
  fitted->is_floored = !repairs.lacked.empty();
  fitted->bank = GaussianBank::regularised(parameters, context, repairs, expected.repairs);
  for (std::string& text : describe_repairs(repairs, parameters.ignored, {"these rows"})) {
    add_note(Note::Kind::adjusted, std::move(text));
  }
  fitted_ = fitted;
}

ScoringPlan Gaussian::scoring_plan() const {
  const GaussianBank& bank = fitted().bank;
  return {kTileRows, n_features() * kTileRows + bank.scratch_size(), bank.row_cost()};
}

void Gaussian::score_block(const DataView& rows, double* out, double* scratch) const {
  const GaussianBank& bank = fitted_->bank;
  score_rows(bank, bank.offsets().data(), rows, scratch, out, kTileRows, scratch + n_features() * kTileRows);
}

Vector Gaussian::mahalanobis(const DataView& x) const {
  const DataView rows = query_rows(x);
  const ScoringPlan plan = scoring_plan();
  Vector distances(rows.rows());
  WorkerScratch<> scratch(plan.scratch_size);
  parallel_blocks(rows.rows(), kTileRows, plan.row_cost, [&](Index begin, Index count, int worker) {
    double* tile = scratch[worker];
    double exponents[kTileRows];
    const double no_offset = 0;
    score_distances(fitted_->bank, &no_offset, rows.slice(begin, count), tile, exponents,
                    tile + n_features() * kTileRows);
    for (Index r = 0; r < count; ++r) distances[begin + r] = std::sqrt(2 * std::abs(exponents[r]));
  });
  return distances;
}

Matrix Gaussian::whiten(const DataView& x) const {
  const DataView rows = query_rows(x);
  const LinearMap& map =
      fitted_->whitening.get([&] { return LinearMap(principal_frame(parameters()).forward, mean()); });
  return map.apply(rows, Precision::of_rows, [&](const DataView& block, double* result) {
    const Matrix expected = map.apply(impute(block), Precision::full);
    std::copy(expected.begin(), expected.end(), result);
  });
}

Matrix Gaussian::impute(const DataView& x) const {
  const DataView rows = query_rows(x);
  return impute_rows(fitted_->bank, fitted_->bank.offsets(), rows);
}

Gaussian Gaussian::linear_transform(const Matrix& matrix) const {
  const GaussianParameters& own = parameters();
  require(matrix.rank() == 2 && matrix.rows() == n_features() && matrix.cols() > 0,
          "A must have a row for each of the ", n_features(), " columns, and at least one column; got shape ",
          matrix.shape());
  require_finite("A", matrix);
  const Index dims = matrix.cols();
  Matrix image = linalg::multiply(matrix, linalg::multiply(covariance(), matrix), linalg::Transpose::first);
  linalg::mirror_lower(image.data(), dims);
  const auto factor = whitening_factor(image.data(), dims, {});
  require(factor && !has_collinear_column(*factor, image.data()),
          "X @ A has no density, because its covariance is singular; drop the columns of A that depend on "
          "the others");
  return from_parameters(linalg::multiply(own.means, matrix).values(), image);
}

Gaussian Gaussian::named_after(Gaussian part, const std::vector<Index>& columns) const {
  if (schema().columns.empty()) return part;
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const Index j : columns) names.push_back(schema().columns[j]);
  part.set_columns(std::move(names));
  return part;
}

Gaussian Gaussian::marginal(const std::vector<Index>& columns) const {
  return named_after(from_parameters(marginal_of(parameters(), columns)), columns);
}

Gaussian Gaussian::condition(const std::vector<Index>& columns, const Vector& values) const {
  Gaussian part = from_parameters(conditional_of(parameters(), columns, values));
  return named_after(std::move(part), other_columns(columns, n_features()));
}

double Gaussian::ellipsoid_volume(double radius) const {
  require(radius >= 0, "radius must not be negative; got ", radius);
  const Index dims = n_features() - length(parameters().ignored);
  if (radius == 0 || dims == 0) return 0;
  return std::exp(log_unit_ball(dims) + fitted_->bank.log_determinant(0) / 2 +
                  static_cast<double>(dims) * std::log(radius));
}

Matrix Gaussian::draw(Index n_samples, std::uint64_t random_state) const {
  const GaussianSampler sampler(parameters());
  Matrix rows(n_samples, n_features());
  parallel_blocks(n_samples, kDrawsPerStream, sampler.row_cost(),
                  [&](Index begin, Index count, int /*worker*/) {
                    Random random(random_state, begin / kDrawsPerStream);
                    for (Index r = begin; r < begin + count; ++r) sampler.draw(0, random, &rows(r, 0));
                  });
  return rows;
}

State Gaussian::fitted_state() const {
  return State::map()
      .set("parameters", fitted_->parameters.state())
      .set("shrinkage", fitted_->shrinkage)
      .set("moments", fitted_->moments ? fitted_->moments->state() : State());
}

void Gaussian::restore_fitted(const State& fitted) {
  const auto restored = std::make_shared<Fitted>();
  restored->parameters = GaussianParameters::from_state(fitted["parameters"], n_features());
  require(restored->parameters.count() == 1, "a stored Gaussian must have one mean");
  restored->bank = GaussianBank(restored->parameters);
  restored->shrinkage = fitted["shrinkage"].real();
  if (fitted.has("moments")) restored->moments = Moments::from_state(fitted["moments"], n_features());
  fitted_ = restored;
}

}  // namespace patrec
