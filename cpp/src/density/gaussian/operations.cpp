#include "density/gaussian/operations.hpp"

#include <algorithm>
#include <cmath>

#include "density/gaussian/regularise.hpp"
#include "linalg/large.hpp"
#include "linalg/linalg.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

bool is_ignored(const GaussianParameters& parameters, Index column) {
  return std::binary_search(parameters.ignored.begin(), parameters.ignored.end(), column);
}

// Regresses the columns `rest` on the columns `given`. Returns the coefficients, a row for each
// given column, and takes the explained part out of `residual`, the covariance of the rest.
Matrix regress(const double* covariance, Index dims, const std::vector<Index>& given,
               const std::vector<Index>& rest, double* residual) {
  const auto factor = whitening_factor(submatrix(covariance, dims, given, given).data(), length(given), {});
  require(factor.has_value(), "the covariance must be positive definite");
  const Matrix cross = linalg::multiply(factor->inverse_root, submatrix(covariance, dims, given, rest));
  const Matrix explained = linalg::multiply(cross, cross, linalg::Transpose::first);
  for (Index i = 0; i < explained.size(); ++i) residual[i] -= explained[i];
  return linalg::multiply(factor->inverse_root, cross, linalg::Transpose::first);
}

}  // namespace

std::vector<Index> other_columns(const std::vector<Index>& columns, Index dims) {
  std::vector<bool> is_taken(dims);
  for (const Index j : columns) {
    require(j >= 0 && j < dims, "columns must be numbers from 0 to ", dims - 1, "; got ", j);
    require(!is_taken[j], "columns must be distinct; ", j, " is given twice");
    is_taken[j] = true;
  }
  std::vector<Index> others;
  for (Index j = 0; j < dims; ++j) {
    if (!is_taken[j]) others.push_back(j);
  }
  return others;
}

Matrix submatrix(const double* matrix, Index dims, const std::vector<Index>& rows,
                 const std::vector<Index>& columns) {
  Matrix part = linalg::zeros({length(rows), length(columns)});
  for (Index i = 0; i < part.rows(); ++i) {
    linalg::check_interrupt_at(i);
    for (Index j = 0; j < part.cols(); ++j) part(i, j) = matrix[rows[i] * dims + columns[j]];
  }
  return part;
}

Matrix centred(Matrix rows, const double* centre) {
  for (Index r = 0; r < rows.rows(); ++r) {
    for (Index j = 0; j < rows.cols(); ++j) rows(r, j) -= centre[j];
  }
  return rows;
}

GaussianParameters marginal_of(const GaussianParameters& parameters, const std::vector<Index>& columns) {
  require(!columns.empty(), "columns must name at least one column");
  const Index dims = parameters.dims();
  other_columns(columns, dims);
  const Index kept = length(columns);
  GaussianParameters result{parameters.type,
                            Matrix(parameters.count(), kept),
                            linalg::zeros(covariance_shape(parameters.type, parameters.count(), kept)),
                            {}};
  for (Index j = 0; j < kept; ++j) {
    if (is_ignored(parameters, columns[j])) result.ignored.push_back(j);
    for (Index k = 0; k < parameters.count(); ++k) {
      result.means(k, j) = parameters.means(k, columns[j]);
      if (parameters.type == CovarianceType::diag)
        result.covariances(k, j) = parameters.covariances(k, columns[j]);
    }
  }
  if (parameters.type == CovarianceType::spherical) result.covariances = parameters.covariances;
  for (Index k = 0; parameters.has_matrices() && k < parameters.n_covariances(); ++k) {
    const Matrix part = submatrix(parameters.covariance(k), dims, columns, columns);
    std::copy(part.begin(), part.end(), result.covariances.data() + k * part.size());
  }
  return result;
}

GaussianParameters conditional_of(const GaussianParameters& parameters, const std::vector<Index>& columns,
                                  const Vector& values) {
  require(values.size() == columns.size(), "values must have one entry for each of the ", columns.size(),
          " columns; got ", values.size());
  require_finite("values", values);
  const std::vector<Index> rest = other_columns(columns, parameters.dims());
  require(!rest.empty(), "columns must leave at least one column to have a distribution");
  GaussianParameters result = marginal_of(parameters, rest);
  std::vector<Index> given;
  Vector given_values;
  for (Index i = 0; i < length(columns); ++i) {
    if (is_ignored(parameters, columns[i])) continue;
    given.push_back(columns[i]);
    given_values.push_back(values[i]);
  }
  if (!parameters.has_matrices() || given.empty()) return result;
  Matrix coefficients;
  for (Index k = 0; k < parameters.count(); ++k) {
    if (k == 0 || parameters.type == CovarianceType::full) {
      coefficients =
          regress(parameters.covariance(k), parameters.dims(), given, rest, result.covariances.row(k));
    }
    for (Index i = 0; i < length(given); ++i) {
      const double offset = given_values[i] - parameters.means(k, given[i]);
      for (Index j = 0; j < length(rest); ++j) result.means(k, j) += offset * coefficients(i, j);
    }
  }
  return result;
}

GaussianSampler::GaussianSampler(const GaussianParameters& parameters)
    : type_(parameters.type), means_(parameters.means) {
  const Index dims = parameters.dims();
  roots_ = linalg::zeros({parameters.n_covariances(), parameters.has_matrices() ? dims * dims : dims});
  for (Index k = 0; k < roots_.rows(); ++k) {
    if (!parameters.has_matrices()) {
      const Vector variances = parameters.variances(k);
      for (Index j = 0; j < dims; ++j) roots_(k, j) = std::sqrt(variances[j]);
      continue;
    }
    Matrix root = parameters.covariance_matrix(k);
    for (const Index j : parameters.ignored) root(j, j) = 1;
    require(linalg::cholesky(root.data(), dims), "the covariance must be positive definite");
    for (const Index j : parameters.ignored) root(j, j) = 0;
    std::copy_n(linalg::transposed(root).data(), root.size(), roots_.row(k));
  }
}

void GaussianSampler::draw(Index k, Random& random, double* row) const {
  const Index dims = means_.cols();
  const double* root = &roots_(type_ == CovarianceType::tied ? 0 : k, 0);
  if (type_ == CovarianceType::diag || type_ == CovarianceType::spherical) {
    for (Index j = 0; j < dims; ++j) row[j] = root[j] * random.normal();
  } else {
    linalg::check_interrupt_before(dims * dims);
    std::fill_n(row, dims, 0.0);
    for (Index i = 0; i < dims; ++i) {
      const double normal = random.normal();
      for (Index j = i; j < dims; ++j) row[j] += normal * root[i * dims + j];
    }
  }
  for (Index j = 0; j < dims; ++j) row[j] += means_(k, j);
}

double GaussianSampler::row_cost() const { return static_cast<double>(roots_.cols() + 40 * means_.cols()); }

}  // namespace patrec
