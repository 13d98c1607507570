#include "neighbors/column_map.hpp"

#include <cmath>

#include "linalg/linalg.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

/// A matrix W with W'W = VI, from the eigensystem of V or VI at unit diagonal, so that the
/// columns' units do not matter. VI may be singular, as a pseudo-inverse is.
Matrix whitening_of(const SearchOptions& options, Index d) {
  const bool is_inverse = options.covariance.empty();
  const Matrix& given = is_inverse ? options.inverse_covariance : options.covariance;
  const char* name = is_inverse ? "metric_params['VI']" : "metric_params['V']";
  require(given.shape() == Shape{d, d}, name, " must have shape ", Shape{d, d}, " for ", d, " features; got ",
          given.shape());
  Vector unit(d);
  for (Index j = 0; j < d; ++j) unit[j] = given(j, j) > 0 ? std::sqrt(given(j, j)) : 1;
  Matrix scaled(d, d);
  for (Index i = 0; i < d; ++i) {
    for (Index j = 0; j < d; ++j) scaled(i, j) = (given(i, j) + given(j, i)) / 2 / unit[i] / unit[j];
  }
  require_finite(name, scaled);
  auto [values, whitening] = linalg::symmetric_eigen(scaled.data(), d);
  if (is_inverse) {
    require(values.back() >= -std::sqrt(kEpsilon) * values.front(), name, " must be positive semi-definite");
  } else {
    require(values.back() > static_cast<double>(d) * kEpsilon * values.front(), name,
            " must be positive definite; add a little to its diagonal, or give a pseudo-inverse as 'VI'");
  }
  for (Index i = 0; i < d; ++i) {
    const double root = std::sqrt(std::max(values[i], 0.0));
    for (Index j = 0; j < d; ++j) whitening(i, j) *= is_inverse ? root * unit[j] : 1 / (root * unit[j]);
  }
  return std::move(whitening);
}

/// Empty for the Mahalanobis metric.
Vector factors_of(const SearchOptions& options, Index d) {
  if (options.metric == Metric::mahalanobis) return {};
  const bool is_weighted = options.variances.empty();
  Vector factors = is_weighted ? options.column_weights : options.variances;
  require(length(factors) == d, "metric_params['", is_weighted ? "w" : "V",
          "'] must have one value for each of the ", d, " features; got ", length(factors));
  for (double& factor : factors) {
    if (factor > 0) factor = std::pow(factor, is_weighted ? 1 / options.p : -0.5);
  }
  return factors;
}

}  // namespace

ColumnMap::ColumnMap(const SearchOptions& options, const DataView& training_rows)
    : factors_(factors_of(options, training_rows.cols())) {
  if (factors_.empty()) set_whitening(whitening_of(options, training_rows.cols()));
  centre_ = sampled_medians(training_rows.rows(), training_rows.cols(), [&](Index row, Index col) {
    const double value = training_rows.at(row, col);
    return std::isfinite(value) ? value : 0;  // packing names the bad cell
  });
}

ColumnMap::ColumnMap(const SearchOptions& options, Index n_features, const State& state)
    : centre_(state["centre"].vector(n_features)), factors_(factors_of(options, n_features)) {
  require_finite("centre", centre_);
  if (factors_.empty()) set_whitening(state["whitening"].array({n_features, n_features}));
}

void ColumnMap::write_to(State& state) const {
  state.set("centre", centre_);
  if (factors_.empty()) state.set("whitening", *whitening_);
}

void ColumnMap::set_whitening(Matrix whitening) {
  require_finite("whitening", whitening);
  whitening_panels_ = std::make_shared<const Panels<double>>(whitening);
  whitening_ = std::make_shared<const Matrix>(std::move(whitening));
}

void ColumnMap::apply(double* rows, Index count) const {
  const Index d = length(centre_);
  if (!factors_.empty()) {
    for (double* row = rows; row < rows + count * d; row += d)
      std::transform(row, row + d, factors_.begin(), row, std::multiplies<>());
    return;
  }
  const Index padded = round_up(d, Panels<double>::kRows);
  const Buffer<> products(count * padded);
  kernels::products().dot(
      {rows, count, d, whitening_panels_->data(), whitening_panels_->n_panels(), d, products.data(), padded});
  for (Index r = 0; r < count; ++r) std::copy_n(&products[r * padded], d, rows + r * d);
}

double ColumnMap::log_determinant() const {
  double sum = 0;
  for (const double factor : factors_) sum += std::log(factor);
  if (!factors_.empty()) return sum;
  Matrix precision = linalg::multiply(*whitening_, *whitening_, linalg::Transpose::first);
  if (!linalg::cholesky(precision.data(), precision.rows())) return -kInfinity;
  for (Index j = 0; j < precision.rows(); ++j) sum += std::log(precision(j, j));
  return sum;
}

double ColumnMap::column_scale(Index col) const {
  if (!factors_.empty()) return factors_[col];
  double scale = 0;
  for (Index i = 0; i < whitening_->rows(); ++i) scale = std::hypot(scale, (*whitening_)(i, col));
  return scale;
}

}  // namespace patrec
