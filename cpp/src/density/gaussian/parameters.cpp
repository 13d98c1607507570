#include "density/gaussian/parameters.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "linalg/large.hpp"
#include "model/constant.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

// Wide enough for a matrix that was computed in single precision.
constexpr double kSymmetryTolerance = 1e-5;
constexpr double kSameMean = 1e-12;  // relative

void require_symmetric(const double* matrix, Index dims) {
  Vector deviations(dims);
  for (Index i = 0; i < dims; ++i) {
    linalg::check_interrupt_at(i);
    deviations[i] = std::sqrt(std::abs(matrix[i * dims + i]));
    for (Index j = 0; j < i; ++j) {
      const double scale = deviations[i] * deviations[j];
      if (std::abs(matrix[i * dims + j] - matrix[j * dims + i]) > kSymmetryTolerance * scale) {
        fail("a covariance must be symmetric; entry (", i, ", ", j, ") is ", matrix[i * dims + j],
             " and entry (", j, ", ", i, ") is ", matrix[j * dims + i]);
      }
    }
  }
}

Shape triangles_shape(Shape shape) {
  const Index dims = shape.back();
  shape.pop_back();
  shape.back() = element_count({dims, dims + 1}) / 2;
  return shape;
}

}  // namespace

Vector GaussianParameters::variances(Index k) const {
  const Index step = has_matrices() ? dims() + 1 : type == CovarianceType::diag ? 1 : 0;
  const double* values = covariance(k);
  Vector result(dims());
  for (Index j = 0; j < dims(); ++j) result[j] = values[j * step];
  for (const Index j : ignored) result[j] = 0;
  return result;
}

Matrix GaussianParameters::covariance_matrix(Index k) const {
  const Shape shape{dims(), dims()};
  Matrix matrix = has_matrices() ? linalg::copy_of(covariance(k), shape) : linalg::zeros(shape);
  if (has_matrices()) {
    for (const Index i : ignored) {
      for (Index j = 0; j < dims(); ++j) matrix(i, j) = matrix(j, i) = 0;
    }
  } else {
    const Vector diagonal = variances(k);
    for (Index j = 0; j < dims(); ++j) matrix(j, j) = diagonal[j];
  }
  return matrix;
}

GaussianParameters GaussianParameters::select(Index k) const {
  const CovarianceType own = has_matrices() ? CovarianceType::full : type;
  return {own, linalg::copy_of(means.row(k), {1, dims()}),
          linalg::copy_of(covariance(k), covariance_shape(own, 1, dims())), ignored};
}

void GaussianParameters::validate() const {
  require(means.rank() == 2 && !means.empty(), "the means must have a row for each Gaussian and at least ",
          "one column; got shape ", means.shape());
  const Shape expected = covariance_shape(type, count(), dims());
  require(covariances.shape() == expected, "'", to_string(type), "' covariances for means of shape ",
          means.shape(), " must have shape ", expected, "; got ", covariances.shape());
  require_finite("the mean", means);
  require_finite("the covariance", covariances);
  const bool ascends =
      std::adjacent_find(ignored.begin(), ignored.end(), std::greater_equal<>()) == ignored.end();
  require(ascends && (ignored.empty() || (ignored.front() >= 0 && ignored.back() < dims())),
          "the ignored columns must be ascending column numbers");
  if (!has_matrices()) return;
  for (Index at = 0; at < covariances.size(); at += dims() * dims()) {
    require_symmetric(covariances.data() + at, dims());
  }
}

void GaussianParameters::ignore_constant_columns() {
  if (type == CovarianceType::spherical) return;
  const Index size = has_matrices() ? dims() : 1;
  const auto is_zero = [](double value) { return value == 0; };
  ignored.clear();
  for (Index j = 0; j < dims(); ++j) {
    bool is_constant = true;
    for (Index k = 0; is_constant && k < count(); ++k) {
      const double* row = covariance(k) + j * size;
      is_constant = std::all_of(row, row + size, is_zero) &&
                    std::abs(means(k, j) - means(0, j)) <= kSameMean * std::abs(means(0, j));
    }
    if (is_constant) ignored.push_back(j);
  }
  if (length(ignored) == dims()) ignored.clear();
}

State GaussianParameters::state() const {
  return State::map()
      .set("covariance_type", to_string(type))
      .set("means", means)
      .set("covariances", has_matrices() ? triangles_state(covariances) : State(covariances))
      .set("ignored", ignored);
}

GaussianParameters GaussianParameters::from_state(const State& state, Index dims) {
  GaussianParameters result;
  result.type = storage_of(covariance_type_from(state["covariance_type"]));
  result.means = state["means"].array({kAnySize, dims});
  const Shape shape = covariance_shape(result.type, result.count(), result.dims());
  const State& covariances = state["covariances"];
  result.covariances =
      result.has_matrices() ? triangles_from_state(covariances, shape) : covariances.array(shape);
  result.ignored = state["ignored"].vector<Index>();
  result.validate();
  return result;
}

std::vector<Index> constant_columns(const FitContext& context) {
  std::vector<Index> columns;
  for (Index j = 0; j < length(context.mean); ++j) {
    if (is_constant_but_for_rounding(context, j)) columns.push_back(j);
  }
  return columns;
}

State triangles_state(const Array<double>& matrices) {
  const Index dims = matrices.shape().back();
  Shape shape = triangles_shape(matrices.shape());
  const auto values = std::make_shared<Vector>();
  values->reserve(element_count(shape));
  for (Index row = 0; row * dims < matrices.size(); ++row) {
    linalg::check_interrupt_at(row);
    const double* start = matrices.data() + row * dims;
    values->insert(values->end(), start, start + row % dims + 1);
  }
  return Tensor{DType::f64, std::move(shape), std::shared_ptr<const void>(values, values->data())};
}

Array<double> triangles_from_state(const State& state, const Shape& shape) {
  const Array<double> triangles = state.array(triangles_shape(shape));
  const Index dims = shape.back();
  Array<double> matrices = linalg::zeros(shape);
  const double* next = triangles.data();
  for (double* matrix = matrices.data(); matrix != matrices.data() + matrices.size(); matrix += dims * dims) {
    for (Index i = 0; i < dims; next += ++i) std::copy_n(next, i + 1, matrix + i * dims);
    linalg::mirror_lower(matrix, dims);
  }
  return matrices;
}

}  // namespace patrec
