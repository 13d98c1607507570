#include <algorithm>
#include <cmath>
#include <numeric>

#include "density/gaussian/borrowing.hpp"
#include "density/gaussian/class_gaussians.hpp"
#include "density/gaussian/linear_map.hpp"
#include "density/gaussian/operations.hpp"
#include "density/gaussian/shrinkage.hpp"
#include "linalg/linalg.hpp"
#include "runtime/fail.hpp"
#include "runtime/lazy.hpp"

namespace patrec {
namespace {

using linalg::Transpose;

// Singular values that come from a Gram matrix are noise below this share of the largest.
constexpr double kLeastResolved = 1e-7;

// scikit-learn's two shrinkages: by a given amount in the data's units, or by each class's own
// amount in units of its deviations.
GaussianParameters estimate_shrunk(const Moments& moments, CovarianceStructure structure,
                                   const Vector& amounts, bool standardise, const FitContext& context) {
  GaussianParameters parameters = estimate_classes(moments, structure, context);
  for (Index k = 0; k < parameters.n_covariances(); ++k) {
    const Vector scales = standardise ? standardising_scales(parameters, k) : Vector(moments.dims(), 1.0);
    shrink(parameters, k, amounts[k], shrinkage_target(parameters.variances(k), scales, context));
  }
  return parameters;
}

// Each class's mean as an offset from `centre`; zero for a class without rows.
Matrix class_offsets(const Matrix& means, const Vector& centre, const Vector& weights) {
  Matrix offsets = centred(means, centre.data());
  for (Index k = 0; k < means.rows(); ++k) {
    if (!(weights[k] > 0)) std::fill_n(offsets.row(k), means.cols(), 0.0);
  }
  return offsets;
}

// The squared singular values and right singular vectors of a matrix, from its smaller Gram matrix.
linalg::Eigensystem right_singular(const Matrix& matrix) {
  if (matrix.rows() >= matrix.cols()) {
    return linalg::symmetric_eigen(linalg::multiply(matrix, matrix, Transpose::first).data(), matrix.cols());
  }
  linalg::Eigensystem system =
      linalg::symmetric_eigen(linalg::multiply(matrix, matrix, Transpose::second).data(), matrix.rows());
  system.vectors = linalg::multiply(system.vectors, matrix);
  for (Index i = 0; i < matrix.rows() && system.values[i] > 0; ++i) {
    for (Index j = 0; j < matrix.cols(); ++j) system.vectors(i, j) /= std::sqrt(system.values[i]);
  }
  return system;
}

// Points each axis away from the first class that lies clearly off its origin, which is a sign that
// depends on neither units nor rounding.
void orient(Matrix& axes, const Matrix& offsets) {
  const Matrix places = linalg::multiply(axes, offsets, Transpose::second);
  for (Index i = 0; i < axes.rows(); ++i) {
    const double* first = places.row(i);
    const double* last = places.row(i + 1);
    const double clear = 1e-6 * std::sqrt(std::inner_product(first, last, first, 0.0));
    const double* place = std::find_if(first, last, [&](double value) { return std::abs(value) > clear; });
    if (place == last || *place < 0) continue;
    for (Index j = 0; j < axes.cols(); ++j) axes(i, j) = -axes(i, j);
  }
}

bool has_gap(const DataView& x, Index row) {
  for (Index j = 0; j < x.cols(); ++j) {
    if (std::isnan(x.at(row, j))) return true;
  }
  return false;
}

}  // namespace

// Predictions need none of this, so the costly parts wait until they are wanted.
struct LinearDiscriminantAnalysis::Axes {
  struct Directions {
    Matrix scalings;
    Vector variance_ratios;  ///< one for each axis that the classes and columns allow
  };
  struct Discriminants {
    Matrix slopes;
    Vector squared_distances;  ///< of the class means from xbar
  };

  Matrix whitened_offsets(const LinearDiscriminantAnalysis& model) const {
    return model.whiten(class_offsets(model.means(), xbar, model.class_weights()));
  }

  const Directions& directions(const LinearDiscriminantAnalysis& model) const {
    return known_directions.get([&] {
      Matrix offsets = whitened_offsets(model);
      for (Index i = 0; i < offsets.size(); ++i) offsets[i] *= std::sqrt(shares[i / offsets.cols()]);
      const linalg::Eigensystem between = right_singular(offsets);
      const double total = std::accumulate(between.values.begin(), between.values.end(), 0.0);
      const double least = std::pow(std::max(model.options_.tol, kLeastResolved), 2) * between.values[0];
      Vector ratios;
      Index rank = 0;
      for (Index i = 0; i < std::min(offsets.rows() - 1, offsets.cols()); ++i) {
        ratios.push_back(between.values[i] > 0 ? between.values[i] / total : 0);
        if (between.values[i] > least) ++rank;
      }
      Matrix leading = top_rows(between.vectors, rank);
      orient(leading, offsets);
      return Directions{linalg::transposed(model.whiten_transposed(std::move(leading))), std::move(ratios)};
    });
  }

  const Discriminants& discriminants(const LinearDiscriminantAnalysis& model) const {
    return known_discriminants.get([&] {
      const Matrix offsets = whitened_offsets(model);
      Vector squares(offsets.rows());
      for (Index k = 0; k < offsets.rows(); ++k)
        squares[k] = std::inner_product(offsets.row(k), offsets.row(k + 1), offsets.row(k), 0.0);
      return Discriminants{model.whiten_transposed(offsets), std::move(squares)};
    });
  }

  Vector shares;  ///< of the classes at the fit
  Vector xbar;
  Lazy<Directions> known_directions;
  Lazy<Discriminants> known_discriminants;
};

LinearDiscriminantAnalysis::LinearDiscriminantAnalysis(Options options, DecisionOptions decision)
    : ModelKind(std::move(decision)), options_(options) {
  options_.validate();
}

std::optional<CovarianceStructure> LinearDiscriminantAnalysis::fixed_structure() const {
  if (options_.shrinkage.is_automatic) return std::nullopt;
  return CovarianceStructure{CovarianceType::full, true};
}

LinearDiscriminantAnalysis::Settings LinearDiscriminantAnalysis::choose_settings(
    const DataView& x, const Labels& y, const Moments& moments, const FitContext& context) const {
  Settings settings = GaussianClassifierBase::choose_settings(x, y, moments, context);
  settings.structure.shared = true;
  return settings;
}

GaussianParameters LinearDiscriminantAnalysis::estimate(const Moments& moments, const Settings& settings,
                                                        const FitContext& context) const {
  const bool by_class = options_.shrinkage.is_automatic;
  GaussianParameters parameters =
      estimate_shrunk(moments, {settings.structure.type, !by_class}, settings.shrinkages, by_class, context);
  if (by_class) share_covariances(parameters, moments);
  keep_smoothed_columns(parameters);
  return parameters;
}

void LinearDiscriminantAnalysis::after_fit() {
  const Index most = std::min(n_classes() - 1, n_features());
  require(options_.n_components.value_or(0) <= most,
          "n_components cannot be larger than min(n_features, n_classes - 1); got ",
          options_.n_components.value_or(0), " for ", n_features(), " feature(s) and ", n_classes(),
          " class(es)");
  const Matrix class_means = means();
  Vector shares = priors();
  for (Index k = 0; k < n_classes(); ++k) shares[k] = class_weights()[k] > 0 ? shares[k] : 0;
  if (*std::max_element(shares.begin(), shares.end()) == 0) shares = class_weights();
  const double total_share = std::accumulate(shares.begin(), shares.end(), 0.0);
  for (double& share : shares) share /= total_share;

  const auto axes = std::make_shared<Axes>();
  axes->xbar = linalg::multiply(Matrix::from_values({1, n_classes()}, shares), class_means).values();
  axes->shares = std::move(shares);
  axes_ = axes;
}

const LinearDiscriminantAnalysis::Axes& LinearDiscriminantAnalysis::axes() const {
  require_fitted();
  return *axes_;
}

const Vector& LinearDiscriminantAnalysis::xbar() const { return axes().xbar; }
const Matrix& LinearDiscriminantAnalysis::scalings() const { return axes().directions(*this).scalings; }

Index LinearDiscriminantAnalysis::n_components() const {
  return std::min(scalings().cols(), options_.n_components.value_or(n_features()));
}

Vector LinearDiscriminantAnalysis::explained_variance_ratio() const {
  Vector ratios = axes().directions(*this).variance_ratios;
  ratios.resize(std::min(length(ratios), options_.n_components.value_or(n_features())));
  return ratios;
}

Matrix LinearDiscriminantAnalysis::transform(const DataView& x) const {
  const LinearMap projection(top_rows(linalg::transposed(scalings()), n_components()), xbar());
  return projection.apply(query_rows(x), Precision::of_rows, [&](const DataView& rows, double* result) {
    const Matrix expected = projection.apply(impute(rows), Precision::full);
    std::copy(expected.begin(), expected.end(), result);
  });
}

Matrix LinearDiscriminantAnalysis::coef() const {
  Matrix slopes = axes().discriminants(*this).slopes;
  for (double& slope : slopes) slope /= temperature();
  return slopes;
}

Vector LinearDiscriminantAnalysis::centred_intercept() const {
  Vector result = axes().discriminants(*this).squared_distances;
  for (Index k = 0; k < n_classes(); ++k) {
    result[k] = std::log(class_weights()[k] > 0 ? priors()[k] : 0) - result[k] / 2 / temperature();
  }
  return result;
}

Vector LinearDiscriminantAnalysis::intercept() const {
  Vector result = centred_intercept();
  const Matrix slopes = coef();
  for (Index k = 0; k < n_classes(); ++k) {
    result[k] -= std::inner_product(xbar().begin(), xbar().end(), slopes.row(k), 0.0);
  }
  return result;
}

Matrix LinearDiscriminantAnalysis::decision_function(const DataView& x) const {
  const LinearMap discriminants(coef(), xbar(), centred_intercept());
  return discriminants.apply(query_rows(x), Precision::full, [&](const DataView& rows, double* result) {
    const Matrix exact = predict_log_proba(rows);
    for (Index r = 0; r < rows.rows(); ++r) {
      if (has_gap(rows, r)) std::copy_n(exact.row(r), n_classes(), result + r * n_classes());
    }
  });
}

State LinearDiscriminantAnalysis::fitted_state() const {
  return GaussianClassifierBase::fitted_state()
      .set("xbar", axes_->xbar)
      .set("scalings", axes_->directions(*this).scalings)
      .set("explained_variance_ratio", axes_->directions(*this).variance_ratios)
      .set("slopes", axes_->discriminants(*this).slopes)
      .set("squared_distances", axes_->discriminants(*this).squared_distances);
}

void LinearDiscriminantAnalysis::restore_fitted(const State& fitted) {
  GaussianClassifierBase::restore_fitted(fitted);
  const auto axes = std::make_shared<Axes>();
  axes->xbar = fitted["xbar"].vector(n_features());
  require_finite("xbar", axes->xbar);
  axes->known_directions.get([&] {
    return Axes::Directions{fitted["scalings"].array({n_features(), kAnySize}),
                            fitted["explained_variance_ratio"].vector()};
  });
  require_finite("scalings", axes->directions(*this).scalings);
  if (fitted.has("slopes")) {
    axes->known_discriminants.get([&] {
      return Axes::Discriminants{fitted["slopes"].array({n_classes(), n_features()}),
                                 fitted["squared_distances"].vector(n_classes())};
    });
  }
  axes_ = axes;
}

QuadraticDiscriminantAnalysis::QuadraticDiscriminantAnalysis(Options options, DecisionOptions decision)
    : ModelKind(std::move(decision)), options_(options) {
  options_.validate();
}

std::optional<CovarianceStructure> QuadraticDiscriminantAnalysis::fixed_structure() const {
  if (options_.shrinkage.is_automatic) return std::nullopt;
  return CovarianceStructure{};
}

GaussianParameters QuadraticDiscriminantAnalysis::estimate(const Moments& moments, const Settings& settings,
                                                           const FitContext& context) const {
  GaussianParameters parameters = estimate_shrunk(moments, settings.structure, settings.shrinkages,
                                                  options_.shrinkage.is_automatic, context);
  borrow_rows(parameters, moments.weights, context);
  const Vector identity(n_features(), 1.0);
  for (Index k = 0; k < n_classes(); ++k) shrink(parameters, k, options_.reg_param, identity);
  keep_smoothed_columns(parameters);
  return parameters;
}

QuadraticDiscriminantAnalysis::PrincipalAxes QuadraticDiscriminantAnalysis::principal_axes(
    Index class_number) const {
  linalg::Eigensystem system = linalg::symmetric_eigen(covariance(class_number).data(), n_features());
  for (double& value : system.values) value = std::max(value, 0.0);
  return {std::move(system.values), linalg::transposed(system.vectors)};
}

}  // namespace patrec
