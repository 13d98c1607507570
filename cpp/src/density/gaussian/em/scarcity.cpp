#include "density/gaussian/em/scarcity.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace patrec::mixture {
namespace {

constexpr double kAmpleRows = 8;  // for each column
constexpr double kDrifting = 1e-3;

// Responsibilities are fractions, so sharp limits could make EM cycle.
double ramp(double value) { return std::clamp(value, 0.0, 1.0); }

// The rows behind one scatter.
struct Witnesses {
  Witnesses(const Expectation& pass, Index scatter) : lacking(pass.gaps.cols()) {
    const bool is_pooled = pass.moments.form == Scatter::pooled;
    for (Index k = scatter; k < (is_pooled ? pass.moments.count() : scatter + 1); ++k, ++means) {
      rows += pass.rows_per_weight() * pass.moments.weights[k];
      for (Index j = 0; j < length(lacking); ++j) lacking[j] += pass.rows_per_weight() * pass.gaps(k, j);
    }
  }

  double rows = 0;
  double means = 0;
  Vector lacking;  ///< each column, and last any
};

Index n_scatters(const Moments& moments) { return moments.form == Scatter::pooled ? 1 : moments.count(); }

void scale_correlations(Moments& moments, Index scatter, const Vector& factors) {
  const Index dims = moments.dims();
  double* matrix = moments.scatter.row(scatter);
  for (Index i = 0; moments.form != Scatter::diagonal && i < dims; ++i) {
    for (Index j = 0; j < dims; ++j) matrix[i * dims + j] *= i == j ? 1 : factors[i] * factors[j];
  }
}

// In a column that is mostly gaps, a variance needs two values for each mean, and correlations two for each
// other column.
void fill_in_columns(Expectation& pass, Index scatter, const Witnesses& own, const FitContext& context,
                     bool chooses_rows) {
  const Index dims = pass.moments.dims();
  const double seen_in_row =
      static_cast<double>(dims) - std::accumulate(own.lacking.begin(), own.lacking.end() - 1, 0.0) / own.rows;
  Vector kept(dims);
  for (Index j = 0; j < dims; ++j) {
    const double spare = std::max(own.rows - own.lacking[j] - own.means, 0.0);
    const auto doubt = [&](double needed) {
      return ramp(own.lacking[j] / (spare + 1) - 2) * ramp(2 - spare / needed);
    };
    const double of_variance =
        std::max(ramp(1 - spare) * ramp(2 * own.lacking[j] - 1), chooses_rows ? doubt(2 * own.means) : 0);
    kept[j] = 1 - std::max(of_variance, doubt(seen_in_row + 1));
    double& squares =
        pass.moments.scatter.row(scatter)[pass.moments.form == Scatter::diagonal ? j : j * (dims + 1)];
    squares += of_variance * (own.rows / pass.rows_per_weight() * context.variance[j] - squares);
  }
  scale_correlations(pass.moments, scatter, kept);
}

// Only the part of a column that the others leave unexplained is damped, so that a collinearity that few rows
// show fades step by step, while one that many show stays.
void damp_unexplained(const Components& used, Moments& moments, Index k, double rows, double added_rows) {
  const Matrix precision = inverses(used.gaussians.select(k));
  Vector factors = used.gaussians.variances(k);
  const double least = ramp(1 - rows / (2 * static_cast<double>(used.used_dims())));
  for (Index j = 0; j < used.dims(); ++j) {
    const double unexplained =
        std::max(1 / std::max(factors[j] * precision[j * (used.dims() + 1)], 1.0), least);
    factors[j] = std::sqrt(1 - unexplained * added_rows / (rows + added_rows));
  }
  scale_correlations(moments, k, factors);
}

}  // namespace

bool fill_in_for_scarce_rows(const Components& used, Expectation& pass, const FitContext& context,
                             bool chooses_rows, bool was_damped) {
  const auto dims = static_cast<double>(used.used_dims());
  bool is_damped = false;
  for (Index k = 0; used.gaussians.type != CovarianceType::spherical && k < n_scatters(pass.moments); ++k) {
    const Witnesses own(pass, k);
    if (own.rows == 0) continue;
    fill_in_columns(pass, k, own, context, chooses_rows);
    const double shortfall = dims + own.means - (own.rows - own.lacking.back());
    const double added_rows =
        dims * ramp(own.lacking.back()) * ramp(chooses_rows ? 1 + shortfall / dims : shortfall);
    if (!used.gaussians.has_matrices() || !(added_rows > 1e-9)) continue;
    // Ample rows usually have a maximum all the same, so they are left alone unless EM drifts.
    if (!was_damped && own.rows + 0.5 > kAmpleRows * dims &&
        !is_nearly_singular(used.gaussians, k, kDrifting))
      continue;
    damp_unexplained(used, pass.moments, k, own.rows, added_rows);
    is_damped = true;
  }
  return is_damped;
}

void damp_correlations(Moments& moments, double rows_per_weight) {
  for (Index k = 0; k < n_scatters(moments); ++k) {
    const double rows =
        rows_per_weight * (moments.form == Scatter::pooled ? moments.total_weight() : moments.weights[k]);
    scale_correlations(
        moments, k, Vector(moments.dims(), std::sqrt(rows / (rows + static_cast<double>(moments.dims())))));
  }
}

}  // namespace patrec::mixture
