#include "compose/mixture/point_update.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compose/mixture/conjugate.hpp"
#include "density/gaussian/borrowing.hpp"
#include "density/gaussian/constraint.hpp"
#include "runtime/fail.hpp"

namespace patrec::mixture {
namespace {

constexpr PriorNames kPriorNames{"prior.mean", "prior.degrees_of_freedom", "prior.covariance"};
constexpr double kFirstNoise = 0.05;
// A share that rounding could not tell from none would never grow again.
constexpr double kLeastNoise = 1e-12;

std::vector<Index> held_components(const FixedComponents& held, const char* name, Index count) {
  std::vector<Index> components = held.components;
  if (held.all) {
    components.resize(count);
    std::iota(components.begin(), components.end(), 0);
  }
  for (const Index k : components) {
    require(k >= 0 && k < count, "fixed lists component ", k, " for the ", name, ", but they run from 0 to ",
            count - 1);
  }
  std::sort(components.begin(), components.end());
  components.erase(std::unique(components.begin(), components.end()), components.end());
  return components;
}

// The rows that a prior adds to the divisor of each covariance at the posterior's mode (Fraley and
// Raftery, 2007). A tied covariance counts its prior once in all.
double covariance_rows(CovarianceType type, double freedom, double count, double dims) {
  switch (type) {
    case CovarianceType::full: return freedom + dims + 2;
    case CovarianceType::tied: return (freedom + dims + count + 1) / count;
    case CovarianceType::diag: return freedom + 3;
    default: return (freedom + dims + 2) / dims;
  }
}

// A prior as degenerate as the rows would prevent no collapse. Then each variance gains what d rows
// of the whole table would add.
Moments made_sound(Moments all, CovarianceType type, const FitContext& context) {
  const GaussianParameters own = all.estimate(type, constant_columns(context));
  if (Components({1.0}, own, context).repairs.empty()) return all;
  const Index dims = all.dims();
  const double rows = std::min(static_cast<double>(dims), all.total_weight());
  for (Index j = 0; j < dims; ++j) {
    all.scatter[all.form == Scatter::diagonal ? j : j * (dims + 1)] += rows * context.variance[j];
  }
  return all;
}

}  // namespace

bool has_free_matrices(const GaussianMixtureOptions& options, CovarianceType type) {
  return scatter_for(storage_of(type)) != Scatter::diagonal && !options.prior && !options.reg_covar;
}

PointUpdate::PointUpdate(const GaussianMixtureOptions& options, Index count, CovarianceType type,
                         const FitContext& context, double total_weight, FunctionRef<Moments()> overall)
    : Update(type, options.reg_covar, context),
      family_(type),
      has_noise_(options.noise),
      may_borrow_(has_free_matrices(options, type)),
      total_weight_(total_weight),
      count_(count),
      dims_(length(context.mean)),
      held_weights_(held_components(options.fixed.weights, "weights", count)),
      held_means_(held_components(options.fixed.means, "means", count)),
      held_covariances_(held_components(options.fixed.covariances, "covariances", count)) {
  if (this->type() == CovarianceType::tied && !held_covariances_.empty()) {
    require(length(held_covariances_) == count,
            "fixed must hold a tied covariance in every component or none");
    held_covariances_ = {0};
  }
  read_given(options);
  if (options.prior) set_prior(*options.prior, overall);
}

void PointUpdate::read_given(const GaussianMixtureOptions& options) {
  given_weights_ = options.weights_init;
  given_means_ = options.means_init;
  if (options.precisions_init.empty()) return;
  const Shape shape = covariance_shape(type(), count_, dims_);
  require(options.precisions_init.shape() == shape, "precisions_init must have shape ", shape,
          " for covariance_type '", to_string(type()), "'; got ", options.precisions_init.shape());
  const GaussianParameters precisions{type(), Matrix(count_, dims_), options.precisions_init, ignored()};
  require_covariances("precisions_init", precisions);
  given_covariances_ = inverses(precisions);
}

void PointUpdate::set_prior(MixturePrior prior, FunctionRef<Moments()> overall) {
  check_prior(prior, kPriorNames, type(), dims_);
  const auto count = static_cast<double>(count_);
  const auto dims = static_cast<double>(used_dims());
  if (needs_data(prior)) {
    fill_from_data(prior, made_sound(overall(), type(), context()), type(), std::pow(count, -2 / dims),
                   ignored());
  }
  prior_rows_ = imaginary_rows(prior, type(), count_, 1 / variance_sharers(type(), count_, used_dims()));
  prior_weight_rows_ = prior.weight_concentration - 1;
  prior_covariance_rows_ = covariance_rows(type(), prior.degrees_of_freedom.value_or(dims + 2), count, dims);
}

void PointUpdate::hold_from(const Components& fitted) {
  if (given_weights_.empty()) given_weights_ = fitted.weights;
  if (given_means_.empty()) given_means_ = fitted.gaussians.means;
  if (given_covariances_.empty()) given_covariances_ = fitted.gaussians.covariances;
}

void PointUpdate::require_held_values() const {
  require(held_weights_.empty() || !given_weights_.empty(), "fixed holds weights, so give weights_init");
  require(held_means_.empty() || !given_means_.empty(), "fixed holds means, so give means_init");
  require(held_covariances_.empty() || !given_covariances_.empty(),
          "fixed holds covariances, so give precisions_init");
}

bool PointUpdate::needs_every_component() const {
  return held_weights_.empty() && held_means_.empty() && held_covariances_.empty();
}

std::optional<Components> PointUpdate::given_start() const {
  if (given_weights_.empty() || given_means_.empty() || given_covariances_.empty()) return std::nullopt;
  return given_components(given_weights_, {type(), given_means_, given_covariances_, ignored()});
}

Components PointUpdate::given_components(Vector weights, GaussianParameters gaussians) const {
  if (has_noise_) weights = normalised(std::move(weights));
  for (double& weight : weights) weight *= has_noise_ ? 1 - kFirstNoise : 1;
  return in_family({std::move(weights), std::move(gaussians)});
}

Components PointUpdate::in_family(Components components) const {
  if (family_ != type()) components.named_type = family_;
  const double left = 1 - std::accumulate(components.weights.begin(), components.weights.end(), 0.0);
  if (has_noise_) components.noise = Noise::over(context(), ignored(), std::max(left, kLeastNoise));
  return components;
}

Moments PointUpdate::as_start(Moments moments) const {
  if (has_noise_) moments.scale(std::min(1.0, (1 - kFirstNoise) * total_weight_ / moments.total_weight()));
  return moments;
}

void PointUpdate::impose_given(Components& start) const {
  if (given_weights_.empty() && given_means_.empty() && given_covariances_.empty()) return;
  GaussianParameters gaussians = start.gaussians;
  if (!given_means_.empty()) gaussians.means = given_means_;
  if (!given_covariances_.empty()) gaussians.covariances = given_covariances_;
  start = given_components(given_weights_.empty() ? start.weights : given_weights_, std::move(gaussians));
}

Vector PointUpdate::next_weights(const Moments& moments) const {
  Vector weights = moments.weights;
  for (double& weight : weights) weight += prior_weight_rows_;
  double free_share = has_noise_ ? std::min(moments.total_weight() / total_weight_, 1.0) : 1;
  for (const Index k : held_weights_) {
    weights[k] = 0;
    free_share -= given_weights_[k];
  }
  const double free_rows = std::accumulate(weights.begin(), weights.end(), 0.0);
  if (free_rows == 0) return given_weights_.empty() ? weights : given_weights_;
  for (double& weight : weights) weight = weight / free_rows * std::max(free_share, 0.0);
  for (const Index k : held_weights_) weights[k] = given_weights_[k];
  return weights;
}

GaussianParameters PointUpdate::estimate(const Moments& moments, const Components& previous) const {
  const bool has_empty =
      std::find(moments.weights.begin(), moments.weights.end(), 0) != moments.weights.end();
  if (!prior_rows_ && !has_empty && held_means_.empty()) return moments.estimate(type(), ignored());
  Moments posterior = prior_rows_.value_or(moments);
  if (prior_rows_) posterior.merge(moments);
  for (Index k = 0; k < count_; ++k) {
    if (posterior.weights[k] == 0) recentre(posterior, k, previous.gaussians.means.row(k));
  }
  for (const Index k : held_means_) recentre(posterior, k, given_means_.row(k));
  Vector divisors = moments.weights;
  for (double& divisor : divisors) divisor += prior_covariance_rows_;
  return estimate_over(std::move(posterior), std::move(divisors), type(), ignored());
}

// Returns what floor_at_steps does. A shared covariance may rest on groups that have no spread of their own.
Vector PointUpdate::hold_to_family(GaussianParameters& gaussians, const Moments& moments,
                                   const Components& previous) const {
  const Constraint family(family_);
  if (!family.binds() || moments.total_weight() == 0) return floor_by_default(gaussians);
  Vector weights = moments.weights;
  for (double& weight : weights) weight += prior_covariance_rows_;
  const bool goes_on = previous.named_type == family_;
  const Vector lacked = family.is_shared() ? Vector() : floor_by_default(gaussians);
  // Only a start from labels is worth the search for a common orientation.
  const GaussianParameters* earlier = goes_on                ? &previous.gaussians
                                      : previous.count() > 0 ? &gaussians
                                                             : nullptr;
  constrain(gaussians, family_, weights, context(), earlier);
  Vector still_lacked = floor_by_default(gaussians);
  if (family.is_shared() || (lacked.empty() && still_lacked.empty())) return still_lacked;
  // Floor and family were not met at once, so the step need not be one up.
  const auto cost_of = [&](const Array<double>& covariances) {
    const Components tried(weights, {type(), gaussians.means, covariances, ignored()}, context());
    double cost = squared_distances(moments, tried);
    for (Index k = 0; k < count_; ++k) cost += weights[k] * tried.bank.log_determinant(k);
    return cost;
  };
  if (goes_on && !prior_rows_ && cost_of(previous.gaussians.covariances) < cost_of(gaussians.covariances))
    gaussians.covariances = previous.gaussians.covariances;
  return lacked.empty() ? still_lacked : lacked;
}

Components PointUpdate::maximise(const Moments& moments, const Components& previous) const {
  GaussianParameters gaussians = estimate(moments, previous);
  for (Index k = 0; k < gaussians.n_covariances(); ++k) add_to_variances(gaussians, k, reg_covar());
  if (may_borrow_) borrow_rows(gaussians, moments.weights, context());
  Vector lacked = hold_to_family(gaussians, moments, previous);
  for (const Index k : held_covariances_) {
    if (!lacked.empty()) lacked[k] = 0;
    const Span<double> held = covariance_values(gaussians, k);
    std::copy_n(given_covariances_.data() + k * held.size(), held.size(), held.data());
  }
  const Repairs repairs = lasting_repairs(gaussians, previous.repairs, context());
  Components next(next_weights(moments), std::move(gaussians), context(), repairs);
  next.repairs.lacked = std::move(lacked);
  return in_family(std::move(next));
}

double PointUpdate::objective(const Components& used, const Expectation& pass,
                              const Components& /*next*/) const {
  return (pass.log_likelihood + (prior_rows_ ? log_prior(used) : 0)) /
         (has_noise_ ? total_weight_ : pass.moments.total_weight());
}

// Up to a constant.
double PointUpdate::log_prior(const Components& components) const {
  double sum = 0;
  for (Index k = 0; k < count_; ++k) {
    sum -= prior_covariance_rows_ * components.bank.log_determinant(k) / 2;
    if (prior_weight_rows_ > 0 && components.weights[k] > 0) {
      sum += prior_weight_rows_ * std::log(components.weights[k]);
    }
  }
  return sum - squared_distances(*prior_rows_, components) / 2;
}

}  // namespace patrec::mixture
