#include "compose/mixture/conjugate.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/fail.hpp"

namespace patrec::mixture {
namespace {

// The shape of one covariance.
Shape single_shape(CovarianceType type, Index dims) {
  if (type == CovarianceType::spherical) return {1};
  return type == CovarianceType::diag ? Shape{dims} : Shape{dims, dims};
}

}  // namespace

Moments overall(const Moments& moments) {
  const Index dims = moments.dims();
  const Index size = moments.form == Scatter::diagonal ? dims : dims * dims;
  Shape shape = moments.scatter.shape();
  if (moments.form != Scatter::pooled) shape[0] = 1;
  Moments all{moments.form, {0.0}, Matrix(1, dims), Array<double>::filled(shape)};
  Moments group = all;
  for (Index k = 0; k < moments.count(); ++k) {
    group.weights[0] = moments.weights[k];
    std::copy_n(moments.means.row(k), dims, group.means.data());
    all.merge(group);
  }
  for (Index i = 0; i < moments.scatter.size(); ++i) all.scatter[i % size] += moments.scatter[i];
  return all;
}

void recentre(Moments& moments, Index k, const double* centre) {
  Vector offset(moments.dims());
  for (Index j = 0; j < moments.dims(); ++j) {
    offset[j] = moments.means(k, j) - centre[j];
    moments.means(k, j) = centre[j];
  }
  add_outer_product(moments, k, moments.weights[k], offset);
}

void fill_from_data(MixturePrior& prior, const Moments& all, CovarianceType type, double shrink,
                    const std::vector<Index>& ignored) {
  if (prior.mean.empty()) prior.mean = all.means.values();
  if (!prior.covariance.empty()) return;
  const double rows = all.total_weight();
  const double divisor = (rows >= 2 ? rows - 1 : rows) / shrink;
  prior.covariance = Array<double>::from_values(
      single_shape(type, all.dims()), estimate_over(all, {divisor}, type, ignored).covariances.values());
}

void check_prior(const MixturePrior& prior, const PriorNames& names, CovarianceType type, Index dims) {
  require(prior.mean.empty() || length(prior.mean) == dims, names.mean,
          " must have one entry for each of the ", dims, " features; got ", length(prior.mean));
  require_finite(names.mean, prior.mean);
  if (const std::optional<double> freedom = prior.degrees_of_freedom) {
    require(*freedom > static_cast<double>(dims - 1) && std::isfinite(*freedom), names.degrees_of_freedom,
            " must be greater than the number of features less one, ", dims - 1, "; got ", *freedom);
  }
  if (prior.covariance.empty()) return;
  const Shape shape = single_shape(type, dims);
  require(prior.covariance.shape() == shape, names.covariance, " must have shape ", shape,
          " for covariance_type '", to_string(type), "'; got ", prior.covariance.shape());
  const GaussianParameters gaussian{
      type,
      Matrix(1, dims),
      Array<double>::from_values(covariance_shape(type, 1, dims), prior.covariance.values()),
      {}};
  require_covariances(names.covariance, gaussian);
}

Moments imaginary_rows(const MixturePrior& prior, CovarianceType type, Index count, double factor) {
  const Index dims = length(prior.mean);
  Vector scatter =
      type == CovarianceType::spherical ? Vector(dims, prior.covariance[0]) : prior.covariance.values();
  const bool is_tied = type == CovarianceType::tied;
  for (double& value : scatter) value *= factor * static_cast<double>(is_tied ? count : 1);
  const Shape shape =
      covariance_shape(type == CovarianceType::spherical ? CovarianceType::diag : type, count, dims);
  return {scatter_for(type), Vector(count, prior.mean_precision), repeated_rows(prior.mean, count),
          Array<double>::from_values(shape, repeated_rows(scatter, is_tied ? 1 : count).values())};
}

GaussianParameters estimate_over(Moments moments, Vector divisors, CovarianceType type,
                                 const std::vector<Index>& ignored) {
  moments.weights = std::move(divisors);
  return moments.estimate(type, ignored);
}

double variance_sharers(CovarianceType type, Index count, Index dims) {
  return static_cast<double>(type == CovarianceType::tied        ? count
                             : type == CovarianceType::spherical ? dims
                                                                 : 1);
}

double squared_distances(Moments moments, const Components& components) {
  const GaussianParameters& gaussians = components.gaussians;
  const Index count = gaussians.count();
  for (Index k = 0; k < count; ++k) recentre(moments, k, gaussians.means.row(k));
  const Array<double> scatter =
      estimate_over(std::move(moments), Vector(count, 1.0), gaussians.type, gaussians.ignored).covariances;
  return std::inner_product(scatter.begin(), scatter.end(), inverses(gaussians).begin(), 0.0) *
         variance_sharers(gaussians.type, count, components.used_dims());
}

}  // namespace patrec::mixture
