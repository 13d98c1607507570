#include "density/gaussian/bayesian/posterior.hpp"

#include <algorithm>
#include <cmath>

#include "density/gaussian/shrinkage.hpp"
#include "linalg/large.hpp"
#include "model/constant.hpp"
#include "runtime/fail.hpp"

namespace patrec::bayesian {
namespace {

constexpr double kDefaultMeanPrecision = 0.01;
// The default covariance prior is worth a row, and this much more for each column: the more columns,
// the more directions that a class's own rows leave unexplored.
constexpr double kPriorRowsPerColumn = 0.25;

GaussianParameters one_gaussian(Vector mean, const Matrix& covariance) {
  const Index dims = length(mean);
  return {CovarianceType::full,
          Matrix::from_values({1, dims}, std::move(mean)),
          linalg::copy_of(covariance.data(), {1, dims, dims}),
          {}};
}

Matrix diagonal_matrix(const Vector& diagonal) {
  Matrix matrix = linalg::zeros({length(diagonal), length(diagonal)});
  for (Index j = 0; j < length(diagonal); ++j) matrix(j, j) = diagonal[j];
  return matrix;
}

Matrix as_matrix(const char* name, const Array<double>& given, Index dims) {
  const bool is_matrix = given.shape() == Shape{dims, dims};
  require(is_matrix || given.shape() == Shape{dims} || (given.rank() < 2 && given.size() == 1), name,
          " must be a number or have shape ", Shape{dims}, " or ", Shape{dims, dims},
          " to match X; got shape ", given.shape());
  if (!is_matrix) return diagonal_matrix(given.size() == 1 ? Vector(dims, given[0]) : given.values());
  // What was symmetric only to rounding must be the same matrix once its lower triangle is stored.
  Matrix matrix = linalg::copy_of(given.data(), given.shape());
  linalg::mirror_lower(matrix.data(), dims);
  return matrix;
}

Vector prior_centre(const BayesianGaussianOptions& options, const FitContext& context) {
  const Index dims = length(context.mean);
  const Vector& given = options.mean_prior;
  if (length(given) == 1) return Vector(dims, given[0]);
  require(given.empty() || length(given) == dims,
          "mean_prior must be a number or have one entry for each of ", "the ", dims, " columns; got ",
          given.size());
  if (!given.empty()) return given;
  for (Index j = 0; j < dims; ++j) {
    if (std::isnan(context.mean[j]))
      fail("column ", j, " of X has no observed value; drop it, or give mean_prior");
  }
  return context.mean;
}

Matrix prior_covariance_of_mean(const BayesianGaussianOptions& options, const FitContext& context) {
  const Index dims = length(context.mean);
  if (!options.mean_prior_covariance.empty()) {
    return as_matrix("mean_prior_covariance", options.mean_prior_covariance, dims);
  }
  Matrix matrix = known_covariance(options, dims);
  // By default the prior is vague even where the classes lie many deviations apart.
  for (Index j = 0; j < dims && !options.mean_precision_prior; ++j) {
    if (!is_constant_but_for_rounding(context, j)) matrix(j, j) += context.variance[j];
  }
  for (double& value : matrix) value /= options.mean_precision_prior.value_or(kDefaultMeanPrecision);
  return matrix;
}

// The scale matrix under which the expected covariance is the target of shrinkage.
Matrix default_scale(double prior_rows, const FitContext& context) {
  const Vector ranges = column_ranges(context);
  Vector variances = context.variance;
  // Where classes lie far apart, a class has the spread of a uniform law over its own range.
  for (Index j = 0; j < length(ranges); ++j) {
    if (ranges[j] < context.range(j)) variances[j] = ranges[j] * ranges[j] / 48;
  }
  variances = shrinkage_target(variances, ranges, context);
  for (double& variance : variances) variance *= prior_rows;
  return diagonal_matrix(variances);
}

}  // namespace

Matrix known_covariance(const BayesianGaussianOptions& options, Index dims) {
  return as_matrix("covariance", options.covariance, dims);
}

Posterior normal_posterior(const BayesianGaussianOptions& options, Evidence rows, const FitContext& context) {
  rows.merge(Evidence::of_prior(prior_centre(options, context), prior_covariance_of_mean(options, context)));
  const Matrix covariance = inverse_of(rows.precision);
  Vector step(rows.centre.size());
  add_product(step, covariance, rows.pull);
  for (Index j = 0; j < length(step); ++j) rows.centre[j] += step[j];
  return {one_gaussian(std::move(rows.centre), covariance)};
}

Posterior wishart_posterior(const BayesianGaussianOptions& options, Moments rows, const FitContext& context) {
  require(rows.count() == 1 && rows.form == Scatter::full, "these statistics are not a BayesianGaussian's");
  const Index dims = rows.dims();
  const bool has_scale = !options.covariance_prior.empty();
  std::vector<Index> ignored = has_scale ? std::vector<Index>() : constant_columns(context);
  const auto columns = static_cast<double>(dims);
  const double default_rows =
      has_scale ? 1 : 1 + kPriorRowsPerColumn * static_cast<double>(dims - length(ignored));
  const double freedom = options.degrees_of_freedom_prior.value_or(columns + 1 + default_rows);
  require(freedom > columns - 1,
          "degrees_of_freedom_prior must be greater than the number of columns less one, ", dims - 1,
          "; got ", freedom);

  const double n_rows = rows.total_weight();
  const double mean_precision = options.mean_precision_prior.value_or(kDefaultMeanPrecision);
  const Matrix scale = has_scale ? as_matrix("covariance_prior", options.covariance_prior, dims)
                                 : default_scale(std::max(freedom - columns - 1, 1.0), context);
  for (Index i = 0; i < scale.size(); ++i) rows.scatter[i] += scale[i];
  Vector centre = prior_centre(options, context);
  // The middle of classes that lie far apart says nothing of this one, and its distance would count as
  // spread.
  const Vector ranges = column_ranges(context);
  for (Index j = 0; j < dims && options.mean_prior.empty(); ++j) {
    if (ranges[j] < context.range(j)) centre[j] = rows.means[j];
  }
  rows.merge_mean(0, mean_precision, centre.data());
  return {{CovarianceType::full, std::move(rows.means), std::move(rows.scatter), std::move(ignored)},
          mean_precision + n_rows,
          freedom + n_rows};
}

}  // namespace patrec::bayesian
