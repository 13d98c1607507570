// What has a closed form when the classes are Gaussian.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "decision/analysis/problem.hpp"
#include "linalg/linalg.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"

namespace patrec::analysis {
namespace {

/// A covariance as W with W' W its inverse.
struct Whitening {
  Matrix factor;
  double log_determinant = 0;

  explicit Whitening(Matrix covariance) : factor(covariance.rows(), covariance.rows()) {
    const Index n = covariance.rows();
    require(linalg::cholesky(covariance.data(), n), "a class covariance is singular; fit with shrinkage");
    linalg::invert_lower(covariance.data(), n, factor.data());
    for (Index j = 0; j < n; ++j) log_determinant += 2 * std::log(covariance(j, j));
  }
};

/// A Gaussian over the columns that take part in its density. A mean is a matrix of one column.
struct Normal {
  std::vector<Index> columns;
  Matrix mean;
  Matrix covariance;

  Normal(const Vector& centre, const Matrix& whole) {
    for (Index j = 0; j < whole.rows(); ++j) {
      if (whole(j, j) > 0) columns.push_back(j);
    }
    const Index n = length(columns);
    mean = Matrix(n, 1);
    covariance = Matrix(n, n);
    for (Index i = 0; i < n; ++i) {
      mean[i] = centre[columns[i]];
      for (Index j = 0; j < n; ++j) covariance(i, j) = whole(columns[i], columns[j]);
    }
  }
};

std::optional<Normal> as_normal(const std::shared_ptr<const Density>& density) {
  const std::optional<NormalLaw> law = density->normal_law();
  if (!law) return {};
  return Normal(law->mean, law->covariance);
}

Normal normal_of(const std::shared_ptr<const Density>& density, const char* purpose) {
  require(density != nullptr, purpose, " needs classes that had training rows");
  std::optional<Normal> normal = as_normal(density);
  if (normal) return std::move(*normal);
  fail(purpose, " needs Gaussian classes, and these are of kind '", density->kind(),
       "'; bayes_error and predict_joint_log_proba serve any density");
}

/// a * first + b * second.
Matrix combine(double a, Matrix first, double b, const Matrix& second) {
  for (Index i = 0; i < first.size(); ++i) first[i] = a * first[i] + b * second[i];
  return first;
}

double squared_norm(const Matrix& vector) {
  double sum = 0;
  for (const double value : vector) sum += value * value;
  return sum;
}

double normal_tail(double z) { return std::erfc(z / std::sqrt(2.0)) / 2; }

/// The integral of min(a p, b q) for Gaussians p and q a Mahalanobis `distance` apart, and a, b > 0.
double overlap(double a, double b, double distance) {
  if (distance == 0) return std::min(a, b);
  const double shift = std::log(a / b) / distance;
  return a * normal_tail(distance / 2 + shift) + b * normal_tail(distance / 2 - shift);
}

/// Two Gaussians in the coordinates where their mean covariance is the identity and each is diagonal,
/// so that the Chernoff integral for any exponent takes one pass over the axes.
class GaussianPair {
 public:
  GaussianPair(const Normal& first, const Normal& second) {
    require(first.columns == second.columns, "the classes ignore different constant columns");
    const Whitening pooled(combine(0.5, first.covariance, 0.5, second.covariance));
    first_log_determinant_ = Whitening(first.covariance).log_determinant - pooled.log_determinant;
    second_log_determinant_ = Whitening(second.covariance).log_determinant - pooled.log_determinant;
    if (first.columns.empty()) return;
    const Matrix whitened = linalg::multiply(linalg::multiply(pooled.factor, first.covariance), pooled.factor,
                                             linalg::Transpose::second);
    linalg::Eigensystem axes = linalg::symmetric_eigen(whitened.data(), whitened.rows());
    gap_ = linalg::multiply(axes.vectors,
                            linalg::multiply(pooled.factor, combine(1, first.mean, -1, second.mean)));
    first_variances_ = std::move(axes.values);
  }

  /// The log of the integral of p^s q^(1 - s).
  double log_integral(double s) const {
    if (s == 0 || s == 1) return 0;
    double exponent = -(1 - s) * first_log_determinant_ - s * second_log_determinant_;
    for (Index j = 0; j < length(first_variances_); ++j) {
      const double own = std::clamp(first_variances_[j], 0.0, 2.0);
      const double variance = (1 - s) * own + s * (2 - own);
      exponent += s * (1 - s) * gap_[j] * gap_[j] / variance + std::log(variance);
    }
    return -exponent / 2;
  }

 private:
  double first_log_determinant_;
  double second_log_determinant_;
  Vector first_variances_;  ///< the second's are 2 less these
  Matrix gap_;
};

/// The least value of a convex function on [0, 1], by ternary search.
template <class Function>
double least_on_unit_interval(const Function& function) {
  double low = 0;
  double high = 1;
  while (high - low > 1e-9) {
    const double third = (high - low) / 3;
    if (function(low + third) < function(high - third)) {
      high -= third;
    } else {
      low += third;
    }
  }
  return std::min({function(0.0), function((low + high) / 2), function(1.0)});
}

/// Adds `weight` times the log density, less the constant that all classes share.
void add_log_density(const Normal& normal, double weight, DecisionSurface& surface) {
  if (normal.columns.empty()) return;
  const Whitening whitening(normal.covariance);
  const Matrix precision = linalg::multiply(whitening.factor, whitening.factor, linalg::Transpose::first);
  const Matrix whitened_mean = linalg::multiply(whitening.factor, normal.mean);
  const Matrix linear = linalg::multiply(whitening.factor, whitened_mean, linalg::Transpose::first);
  for (Index i = 0; i < precision.rows(); ++i) {
    surface.linear[normal.columns[i]] += weight * linear[i];
    for (Index j = 0; j < precision.cols(); ++j) {
      surface.quadratic(normal.columns[i], normal.columns[j]) -= weight * precision(i, j) / 2;
    }
  }
  surface.constant -= weight * (squared_norm(whitened_mean) + whitening.log_determinant) / 2;
}

}  // namespace

std::optional<double> closed_form_risk(const Problem& problem) {
  if (problem.n_classes() != 2 || problem.loss.cols() != 2) return {};
  const std::optional<Normal> first = as_normal(problem.densities[0]);
  const std::optional<Normal> second = as_normal(problem.densities[1]);
  if (!first || !second || first->columns != second->columns) return {};
  if (first->covariance.values() != second->covariance.values()) return {};
  const Matrix gap = combine(1, first->mean, -1, second->mean);
  const double distance =
      gap.empty() ? 0 : std::sqrt(squared_norm(linalg::multiply(Whitening(first->covariance).factor, gap)));

  const Vector& priors = problem.priors;
  const Matrix& loss = problem.loss;
  const double when_right = priors[0] * loss(0, 0) + priors[1] * loss(1, 1);
  // What each class adds to that where it is decided wrongly.
  const double a = priors[0] * (loss(0, 1) - loss(0, 0));
  const double b = priors[1] * (loss(1, 0) - loss(1, 1));
  if (a > 0 && b > 0) return when_right + overlap(a, b, distance);
  if (a < 0 && b < 0) return when_right + a + b + overlap(-a, -b, distance);
  return when_right + std::min(a, b);
}

DecisionSurface decision_surface(const Classifier& classifier, Index i, Index j, const Vector& priors) {
  const Normal first = normal_of(density_of(classifier, i), "decision_surface");
  const Normal second = normal_of(density_of(classifier, j), "decision_surface");
  require(first.columns == second.columns, "the classes ignore different constant columns");
  const Vector shares = priors_of(classifier, priors);
  require(shares[i] > 0 && shares[j] > 0, "a class of prior 0 is never decided, and so has no surface");
  const Index n = classifier.n_features();
  DecisionSurface surface{Matrix(n, n), Vector(n), 0};
  add_log_density(first, 1 / classifier.temperature(), surface);
  add_log_density(second, -1 / classifier.temperature(), surface);
  surface.constant += std::log(shares[i] / shares[j]);
  return surface;
}

double chernoff_bound(const Classifier& classifier, std::optional<double> s, const Vector& priors) {
  require(!s || (*s >= 0 && *s <= 1), "s must be from 0 to 1; got ", s.value_or(0));
  const Problem problem(classifier, priors, {});
  std::vector<Normal> normals;
  normals.reserve(problem.densities.size());
  for (const auto& density : problem.densities) normals.push_back(normal_of(density, "the bound"));
  const Index n = problem.n_classes();
  Matrix terms(n, n);
  parallel_for(n * n, 10 * std::pow(problem.n_features() + 5, 3) * n * n, [&](Index cell, int /*worker*/) {
    const Index i = cell / n;
    const Index j = cell % n;
    if (i >= j) return;
    const GaussianPair pair(normals[i], normals[j]);
    const auto log_term = [&](double power) {
      return power * std::log(problem.priors[i]) + (1 - power) * std::log(problem.priors[j]) +
             pair.log_integral(power);
    };
    terms[cell] = std::exp(s ? log_term(*s) : least_on_unit_interval(log_term));
  });
  return std::accumulate(terms.begin(), terms.end(), 0.0);
}

double bhattacharyya_bound(const Classifier& classifier, const Vector& priors) {
  return chernoff_bound(classifier, 0.5, priors);
}

}  // namespace patrec::analysis
