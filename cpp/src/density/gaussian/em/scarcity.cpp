#include "density/gaussian/em/scarcity.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace patrec::mixture {
namespace {

// EM can come to rest just short of a singular matrix.
constexpr double kNearlyCollinear = 1e-3;
// In rows for each column.
constexpr double kFewRows = 2;
constexpr double kAmpleRows = 8;

// The components whose rows one covariance rests on.
struct Sharers {
  Index begin;
  Index end;
};

Index n_scatters(const Moments& moments) { return moments.form == Scatter::pooled ? 1 : moments.count(); }

Sharers sharers_of(const Moments& moments, Index scatter) {
  return moments.form == Scatter::pooled ? Sharers{0, moments.count()} : Sharers{scatter, scatter + 1};
}

double weight_of(const Moments& moments, Index scatter) {
  return moments.form == Scatter::pooled ? moments.total_weight() : moments.weights[scatter];
}

// Responsibilities are fractions, so sharp limits could make EM cycle.
double ramp(double value) { return std::clamp(value, 0.0, 1.0); }

// How far gaps hide a column, from 0 to 1.
struct Ignorance {
  double of_variance;
  double of_correlations;
};

// How many columns one of a covariance's rows observes, on average.
double columns_seen(const Expectation& pass, Index scatter) {
  const Sharers sharers = sharers_of(pass.moments, scatter);
  const Index dims = pass.moments.dims();
  double unseen = 0;
  for (Index k = sharers.begin; k < sharers.end; ++k) {
    unseen = std::accumulate(pass.gaps.row(k), pass.gaps.row(k) + dims, unseen);
  }
  return static_cast<double>(dims) - (unseen > 0 ? unseen / weight_of(pass.moments, scatter) : 0);
}

// A value of the column is regressed on `predictors` others.
Ignorance ignorance_of(const Expectation& pass, Index scatter, Index j, double predictors,
                       bool chooses_rows) {
  const double unit = pass.rows_per_weight();
  const Sharers sharers = sharers_of(pass.moments, scatter);
  double unseen = 0;
  double beyond_means = 0;
  for (Index k = sharers.begin; k < sharers.end; ++k) {
    unseen += unit * pass.gaps(k, j);
    beyond_means += std::max(unit * (pass.moments.weights[k] - pass.gaps(k, j)) - 1, 0.0);
  }
  const double mostly_gaps = ramp(unseen / (beyond_means + 1) - 2);
  const auto too_few_for = [&](double unknowns) {
    return mostly_gaps * ramp(kFewRows - beyond_means / unknowns);
  };
  const double of_variance =
      std::max(ramp(1 - beyond_means) * ramp(2 * unseen - 1), chooses_rows ? too_few_for(2) : 0);
  return {of_variance, std::max(of_variance, too_few_for(predictors + 1))};
}

struct Support {
  double rows;
  double complete;
};

Support support_of(const Expectation& pass, Index scatter) {
  const Sharers sharers = sharers_of(pass.moments, scatter);
  const double weight = weight_of(pass.moments, scatter);
  double complete = weight;
  for (Index k = sharers.begin; k < sharers.end; ++k) complete -= pass.gaps(k, pass.moments.dims());
  return {weight * pass.rows_per_weight(), complete * pass.rows_per_weight()};
}

Index n_matrices(const Moments& moments) {
  return moments.form == Scatter::diagonal ? 0 : n_scatters(moments);
}

// Each column gives up `amount` times its entry of `shares` of its variance to noise of its own.
void damp(Moments& moments, Index scatter, double amount, Vector shares) {
  for (double& share : shares) share = std::sqrt(1 - amount * share);
  const Index dims = moments.dims();
  double* matrix = moments.scatter.row(scatter);
  for (Index i = 0; i < dims; ++i) {
    for (Index j = 0; j < dims; ++j) {
      if (i != j) matrix[i * dims + j] *= shares[i] * shares[j];
    }
  }
}

// The share of each column's variance that the others do not explain, but at least `least`.
Vector unexplained_shares(const double* covariance, const double* precision, Index dims, double least) {
  Vector shares(dims);
  for (Index j = 0; j < dims; ++j) {
    shares[j] = std::max(1 / std::max(covariance[j * (dims + 1)] * precision[j * (dims + 1)], 1.0), least);
  }
  return shares;
}

}  // namespace

void widen_unseen_columns(Expectation& pass, CovarianceType type, const FitContext& context,
                          bool chooses_rows) {
  if (type == CovarianceType::spherical) return;
  Moments& moments = pass.moments;
  const Index dims = moments.dims();
  const bool has_matrices = moments.form != Scatter::diagonal;
  for (Index k = 0; k < n_scatters(moments); ++k) {
    double* scatter = moments.scatter.row(k);
    const double predictors = columns_seen(pass, k);
    for (Index j = 0; j < dims; ++j) {
      const Ignorance ignorance = ignorance_of(pass, k, j, predictors, chooses_rows);
      if (ignorance.of_correlations == 0) continue;
      for (Index i = 0; has_matrices && i < dims; ++i) {
        if (i != j) scatter[i * dims + j] = scatter[j * dims + i] *= 1 - ignorance.of_correlations;
      }
      double& squares = scatter[has_matrices ? j * (dims + 1) : j];
      squares += ignorance.of_variance * (weight_of(moments, k) * context.variance[j] - squares);
    }
  }
}

bool has_drifted(const Components& used, const Expectation& pass) {
  const Index n_means = pass.moments.form == Scatter::pooled ? used.count() : 1;
  const double needed = static_cast<double>(used.used_dims() + n_means) - 0.5;
  for (Index k = 0; k < n_matrices(pass.moments); ++k) {
    const Support support = support_of(pass, k);
    if (support.complete >= needed || support.complete + 0.5 > support.rows) continue;
    const bool has_ridge = std::binary_search(used.repairs.singular.begin(), used.repairs.singular.end(), k);
    if (has_ridge || is_nearly_singular(used.gaussians, k, kNearlyCollinear)) return true;
  }
  return false;
}

bool has_scarce_rows(const Components& used, const Expectation& pass) {
  const auto dims = static_cast<double>(used.used_dims());
  for (Index k = 0; k < n_matrices(pass.moments); ++k) {
    const auto [rows, complete] = support_of(pass, k);
    // Halves keep whole numbers of rows off the limits.
    if (rows + 0.5 < kAmpleRows * dims && complete + 0.5 < std::min(kFewRows * dims, rows / 2 - 0.25))
      return true;
  }
  return false;
}

void damp_correlations(Moments& moments, double rows_per_weight) {
  const auto dims = static_cast<double>(moments.dims());
  for (Index k = 0; k < n_matrices(moments); ++k) {
    damp(moments, k, dims / (weight_of(moments, k) * rows_per_weight + dims), Vector(moments.dims(), 1.0));
  }
}

bool damp_correlations(const Components& used, Expectation& pass) {
  const auto dims = static_cast<double>(used.used_dims());
  Array<double> precisions;
  for (Index k = 0; k < n_matrices(pass.moments); ++k) {
    const Support support = support_of(pass, k);
    const double added_rows = dims * ramp(2 - support.complete / (kAmpleRows * dims));
    if (!(added_rows > 0)) continue;
    if (precisions.empty()) precisions = inverses(used.gaussians);
    const double* precision = precisions.data() + k * used.dims() * used.dims();
    // So few rows can bear out no collinearity at all.
    const double least_share = ramp(1 - support.rows / (kFewRows * dims));
    damp(pass.moments, k, added_rows / (support.rows + added_rows),
         unexplained_shares(used.gaussians.covariance(k), precision, used.dims(), least_share));
  }
  return !precisions.empty();
}

}  // namespace patrec::mixture
