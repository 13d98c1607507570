#include "compose/mixture/variational.hpp"

#include <cmath>
#include <numeric>

#include "compose/mixture/conjugate.hpp"
#include "kernels/mixture.hpp"
#include "model/pack.hpp"
#include "runtime/variates.hpp"

namespace patrec::mixture {
namespace {

constexpr const char* kWeightPriorNames[] = {"dirichlet_process", "dirichlet_distribution"};
constexpr PriorNames kVariationalPriorNames{"mean_prior", "degrees_of_freedom_prior", "covariance_prior"};

// For x > 0, to about 1e-15: the recurrence up to 10, then the asymptotic series.
double digamma(double x) {
  constexpr double kSeries[] = {1.0 / 12,  -691.0 / 32760, 1.0 / 132, -1.0 / 240,
                                1.0 / 252, -1.0 / 120,     1.0 / 12};
  double result = 0;
  while (x < 10) {
    result -= 1 / x;
    x += 1;
  }
  double series = 0;
  for (const double coefficient : kSeries) series = (series + coefficient) / (x * x);
  return result + std::log(x) - 0.5 / x - series;
}

double sum_of(const Matrix& values) { return std::accumulate(values.begin(), values.end(), 0.0); }

bool is_stick_breaking(const Matrix& concentration) { return concentration.rows() == 2; }

Vector expected_log_weights(const Matrix& concentration) {
  Vector result(concentration.cols());
  double left = is_stick_breaking(concentration) ? 0 : -digamma(sum_of(concentration));
  for (Index k = 0; k < length(result); ++k) {
    result[k] = left + digamma(concentration(0, k));
    if (!is_stick_breaking(concentration)) continue;
    const double both = digamma(concentration(0, k) + concentration(1, k));
    result[k] -= both;
    left += digamma(concentration(1, k)) - both;
  }
  return result;
}

// Of the Dirichlet distribution, or of the product of beta distributions.
double log_normaliser(const Matrix& concentration) {
  double sum = is_stick_breaking(concentration) ? 0 : -log_gamma(sum_of(concentration));
  for (const double value : concentration) sum += log_gamma(value);
  for (Index k = 0; is_stick_breaking(concentration) && k < concentration.cols(); ++k) {
    sum -= log_gamma(concentration(0, k) + concentration(1, k));
  }
  return sum;
}

// A marginal of a Student distribution keeps its freedom and spread. With fewer columns `observed`
// than there are, the offset lacks the volume of the gaps.
Student student_of(const Components& components, const Concentrations& posterior, Index k, Index observed) {
  const CovarianceType type = components.gaussians.type;
  const auto dims = static_cast<double>(components.used_dims());
  const double freedom = posterior.degrees_of_freedom[k];
  Student student{freedom, freedom * (1 + 1 / posterior.mean_precision[k])};
  if (type == CovarianceType::spherical) {
    student.freedom *= std::max(dims, 1.0);
    student.spread *= std::max(dims, 1.0);
  } else if (type != CovarianceType::diag) {
    student.freedom += 1 - dims;
  }
  const bool is_product = type == CovarianceType::diag;
  const auto seen = static_cast<double>(observed);
  student.power = (student.freedom + (is_product ? 1 : seen)) / 2;
  student.offset =
      std::log(components.weights[k]) +
      (is_product ? seen : 1) * log_gamma_ratio(student.freedom / 2, (is_product ? 1 : seen) / 2) -
      (seen * std::log(kPi * student.spread) + (dims - seen) * kLogTwoPi +
       components.bank.log_determinant(k)) /
          2;
  return student;
}

}  // namespace

const char* name_of(WeightPriorType weight_prior) {
  return kWeightPriorNames[static_cast<int>(weight_prior)];
}

WeightPriorType weight_prior_from(const State& name) {
  return static_cast<WeightPriorType>(name.choice({kWeightPriorNames[0], kWeightPriorNames[1]}));
}

Concentrations::Concentrations(const MixturePrior& prior, WeightPriorType weight_prior, CovarianceType type,
                               const Vector& counts)
    : weights(weight_prior == WeightPriorType::dirichlet_process ? 2 : 1, length(counts)),
      mean_precision(counts),
      degrees_of_freedom(counts) {
  double later = 0;
  for (Index k = length(counts) - 1; k >= 0; --k) {
    weights(0, k) = counts[k] + (is_stick_breaking(weights) ? 1 : prior.weight_concentration);
    if (is_stick_breaking(weights)) weights(1, k) = prior.weight_concentration + later;
    later += counts[k];
    mean_precision[k] += prior.mean_precision;
  }
  const double average = later / static_cast<double>(counts.size());
  for (double& value : degrees_of_freedom) {
    value = *prior.degrees_of_freedom + (type == CovarianceType::tied ? average : value);
  }
}

Vector Concentrations::expected_weights() const {
  Vector result(weights.row(0), weights.row(1));
  double left = 1;
  for (Index k = 0; is_stick_breaking(weights) && k < length(result); ++k) {
    const double both = weights(0, k) + weights(1, k);
    result[k] *= left / both;
    left *= weights(1, k) / both;
  }
  return normalised(std::move(result));
}

void Concentrations::set_offsets(Components& components) const {
  const Index dims = components.used_dims();
  components.offsets = expected_log_weights(weights);
  for (Index k = 0; k < components.count(); ++k) {
    const double freedom = degrees_of_freedom[k];
    double twice = static_cast<double>(dims) * (std::log(2 / freedom) - 1 / mean_precision[k]);
    for (Index j = 0; j < dims; ++j) twice += digamma((freedom - static_cast<double>(j)) / 2);
    components.offsets[k] += components.bank.offsets()[k] + twice / 2;
  }
}

double Concentrations::bound(const Components& components) const {
  const auto dims = static_cast<double>(components.used_dims());
  double sum = log_normaliser(weights);
  for (Index k = 0; k < components.count(); ++k) {
    const double freedom = degrees_of_freedom[k];
    sum += freedom * (dims * std::log(2 / freedom) - components.bank.log_determinant(k)) / 2 -
           dims * std::log(mean_precision[k]) / 2;
    for (Index j = 0; j < components.used_dims(); ++j)
      sum += log_gamma((freedom - static_cast<double>(j)) / 2);
  }
  return sum;
}

VariationalUpdate::VariationalUpdate(const BayesianGaussianMixtureOptions& options, Index count,
                                     const FitContext& context, double total_weight,
                                     FunctionRef<Moments()> overall)
    : Update(*options.covariance_type, options.reg_covar, context),
      prior_{options.weight_concentration_prior.value_or(1 / static_cast<double>(*options.n_components)),
             options.mean_prior, options.mean_precision_prior.value_or(1), options.degrees_of_freedom_prior,
             options.covariance_prior},
      weight_prior_(options.weight_concentration_prior_type),
      total_weight_(total_weight) {
  check_prior(prior_, kVariationalPriorNames, type(), length(context.mean));
  if (needs_data(prior_)) fill_from_data(prior_, overall(), type(), 1, ignored());
  if (!prior_.degrees_of_freedom) prior_.degrees_of_freedom = static_cast<double>(used_dims());
  // A constant column has no variance but reg_covar, in a component without rows too.
  const Index step = prior_.covariance.rank() == 2 ? prior_.covariance.cols() + 1 : 1;
  for (Index at = 0; at < prior_.covariance.size(); at += step) {
    if (prior_.covariance[at] == 0) prior_.covariance[at] = reg_covar() * *prior_.degrees_of_freedom;
  }
  prior_rows_ = imaginary_rows(prior_, type(), count, 1);
}

Components VariationalUpdate::maximise(const Moments& moments, const Components& /*previous*/) const {
  const Concentrations posterior(prior_, weight_prior_, type(), moments.weights);
  Moments merged = prior_rows_;
  merged.merge(moments);
  GaussianParameters gaussians =
      estimate_over(std::move(merged), posterior.degrees_of_freedom, type(), ignored());
  for (Index k = 0; k < gaussians.n_covariances(); ++k) {
    // reg_covar belongs to the rows' own covariance, which has only its share in the posterior's.
    add_to_variances(gaussians, k,
                     reg_covar() * (1 - *prior_.degrees_of_freedom / posterior.degrees_of_freedom[k]));
  }
  Vector lacked = floor_by_default(gaussians);
  Components components(posterior.expected_weights(), std::move(gaussians), context());
  components.repairs.lacked = std::move(lacked);
  posterior.set_offsets(components);
  return components;
}

double VariationalUpdate::objective(const Components& used, const Expectation& pass,
                                    const Components& next) const {
  // The entropy of the responsibilities and the gaps is what the expected log joint density lacks.
  const Vector& counts = pass.moments.weights;
  const double expected = std::inner_product(counts.begin(), counts.end(), used.offsets.begin(), 0.0) -
                          squared_distances(pass.moments, used) / 2;
  return pass.log_likelihood - expected + Concentrations(prior_, weight_prior_, type(), counts).bound(next);
}

Posterior::Posterior(const MixturePrior& prior, WeightPriorType weight_prior, const Fit& fit)
    : prior(prior),
      weight_prior(weight_prior),
      concentrations(prior, weight_prior, fit.components.gaussians.type, fit.moments->weights),
      no_offsets(fit.components.count()) {
  const Components& components = fit.components;
  marginal_offsets = Matrix(components.count(), components.used_dims() + 1);
  for (Index k = 0; k < components.count(); ++k) {
    students.push_back(student_of(components, concentrations, k, components.used_dims()));
    for (Index observed = 0; observed <= components.used_dims(); ++observed) {
      marginal_offsets(k, observed) = student_of(components, concentrations, k, observed).offset;
    }
  }
  if (components.gaussians.type != CovarianceType::diag) return;
  column_scales = inverses(components.gaussians);
  for (Index i = 0; i < column_scales.size(); ++i) column_scales[i] /= students[i / components.dims()].spread;
}

void Posterior::score_complete(const Components& components, Index rows, const TileScratch& tile) const {
  const auto& kernel = kernels::mixture();
  if (column_scales.empty()) {
    components.bank.log_densities(tile.tile, rows, no_offsets.data(), tile.scores, kTileRows, tile.bank);
  }
  for (Index k = 0; k < components.count(); ++k) {
    const Student& student = students[k];
    double* scores = tile.scores + k * kTileRows;
    if (column_scales.empty()) {
      kernel.student(scores, rows, 1 / student.spread, student.power, student.offset);
    } else {
      kernel.student_product(tile.tile, components.dims(), rows, components.gaussians.means.row(k),
                             column_scales.row(k), student.power, student.offset, scores);
    }
  }
}

void Posterior::score_gaps(const Components& components, Index rows, const TileScratch& tile) const {
  const auto& kernel = kernels::mixture();
  const GappedTile gaps(components.bank, tile.tile, rows, tile.bank);
  Index observed[kTileRows];
  for (Index r = 0; r < rows; ++r) {
    observed[r] = components.used_dims() - gaps.gaps(r);
    for (const Index j : components.gaussians.ignored)
      observed[r] += std::isnan(tile.tile[j * kTileRows + r]) ? 1 : 0;
  }
  std::fill_n(tile.weights, kTileRows, 1.0);
  gaps.for_each_exponent([&](Index k, const double* exponents, const double* volumes) {
    const Student& student = students[k];
    double logs[kTileRows];  // of the base that the power raises
    if (column_scales.empty()) {
      std::copy_n(exponents, round_up(rows, kernels::kPadding), logs);
      kernel.student(logs, rows, 1 / student.spread, -1, 0);
    } else {
      kernel.student_product(gaps.completed(k, tile.weights), components.dims(), rows,
                             components.gaussians.means.row(k), column_scales.row(k), -1, 0, logs);
    }
    for (Index r = 0; r < rows; ++r) {
      if (gaps.gaps(r) == 0) continue;
      const double power =
          column_scales.empty() ? (student.freedom + static_cast<double>(observed[r])) / 2 : student.power;
      tile.scores[k * kTileRows + r] = marginal_offsets(k, observed[r]) + volumes[r] - power * logs[r];
    }
  });
}

void Posterior::score(const Components& components, const DataView& rows, double* out,
                      double* scratch) const {
  const TileScratch tile(components, scratch);
  const bool has_gaps = pack_tile(rows, nullptr, tile.tile, Missing::allow);
  score_complete(components, rows.rows(), tile);
  if (has_gaps) score_gaps(components, rows.rows(), tile);
  kernels::mixture().log_sum_exp(tile.scores, components.count(), rows.rows(), out);
}

}  // namespace patrec::mixture
