#include "density/gaussian/constraint.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string_view>
#include <utility>
#include <vector>

#include "density/gaussian/common_axes.hpp"
#include "density/gaussian/operations.hpp"
#include "density/gaussian/regularise.hpp"
#include "linalg/linalg.hpp"
#include "runtime/constants.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

using Matrices = std::vector<Matrix>;

// Each group gains this share of the pooled variance, so that it has a volume and a shape.
constexpr double kTraceOfSpread = 1e-10;
constexpr double kSettled = 1e-11;
constexpr int kMostTurns = 500;
// EM goes on from where these leave the axes.
constexpr int kTurnsInOneStep = 2;

Matrix weighted_mean(const Matrices& values, const Vector& weights, const Vector& divisors) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  Matrix mean = Matrix::filled(values[0].shape());
  for (Index k = 0; k < length(values); ++k) {
    const double factor = weights[k] / total / divisors[k];
    for (Index i = 0; i < mean.size(); ++i) mean[i] += factor * values[k][i];
  }
  return mean;
}

Matrix weighted_mean(const Matrices& values, const Vector& weights) {
  return weighted_mean(values, weights, Vector(values.size(), 1.0));
}

Matrix times(Matrix values, double factor) {
  for (double& value : values) value *= factor;
  return values;
}

// Here and below a spread is a covariance matrix, or one row of variances along any axes.
double log_volume_of(const Matrix& spread) {
  const auto dims = static_cast<double>(spread.cols());
  if (spread.rows() > 1) {
    if (const auto factor = whitening_factor(spread.data(), spread.cols(), {}))
      return factor->log_determinant / dims;
  }
  double sum = 0;
  for (Index j = 0; j < spread.cols(); ++j) sum += std::log(spread(spread.rows() > 1 ? j : 0, j));
  return sum / dims;
}

Matrix inverse_of(Matrix spread) {
  if (spread.rows() > 1) {
    const auto factor = whitening_factor(spread.data(), spread.cols(), {});
    return factor ? linalg::multiply(factor->inverse_root, factor->inverse_root, linalg::Transpose::first)
                  : Matrix();
  }
  for (double& variance : spread) variance = 1 / variance;
  return spread;
}

void share_volume(Matrices& spreads, const Vector& weights) {
  Matrices volumes;
  for (const Matrix& spread : spreads) volumes.push_back({{std::exp(log_volume_of(spread))}});
  const double common = weighted_mean(volumes, weights)[0];
  for (Index k = 0; k < length(spreads); ++k)
    spreads[k] = times(std::move(spreads[k]), common / volumes[k][0]);
}

// The shape and the volumes are each best for the other in turn, which leads to the one maximum.
void share_shape(Matrices& spreads, const Vector& weights, bool volumes_vary) {
  Vector volumes(spreads.size(), 1.0);
  Matrix shape = weighted_mean(spreads, weights);
  for (int turn = 0; volumes_vary && turn < kMostTurns; ++turn) {
    check_interrupt();
    const Matrix inverse = inverse_of(shape);
    double change = 0;
    for (Index k = 0; !inverse.empty() && k < length(spreads); ++k) {
      const double volume = std::inner_product(inverse.begin(), inverse.end(), spreads[k].begin(), 0.0) /
                            static_cast<double>(shape.cols());
      change = std::max(change, std::abs(std::exchange(volumes[k], volume) / volume - 1));
    }
    // The likelihood is short of its maximum by about the square.
    if (change * change < kSettled * 1e-4) break;
    shape = weighted_mean(spreads, weights, volumes);
  }
  for (Index k = 0; k < length(spreads); ++k) spreads[k] = times(shape, volumes[k]);
}

void share_parts(Matrices& spreads, const Constraint& family, const Vector& weights) {
  if (family.shape != 'V') {
    share_shape(spreads, weights, family.volume == 'V');
  } else if (family.volume == 'E') {
    share_volume(spreads, weights);
  }
}

// The covariance with these variances along the rows of `axes`.
Matrix along_axes(Matrix axes, const Matrix& variances) {
  for (Index at = 0; at < axes.size(); ++at) axes[at] *= std::sqrt(variances[at / axes.cols()]);
  return linalg::multiply(axes, axes, linalg::Transpose::first);
}

void share_shape_on_own_axes(Matrices& matrices, const Constraint& family, const Vector& weights) {
  const Index dims = matrices[0].cols();
  Matrices variances(matrices.size());
  parallel_for(length(matrices), 10 * static_cast<double>(length(matrices) * dims * dims * dims),
               [&](Index k, int) {
                 linalg::Eigensystem own = linalg::symmetric_eigen(matrices[k].data(), dims);
                 for (double& value : own.values) value = std::max(value, kEpsilon * own.values[0]);
                 variances[k] = Matrix::from_values({1, dims}, std::move(own.values));
                 matrices[k] = std::move(own.vectors);
               });
  share_parts(variances, family, weights);
  for (Index k = 0; k < length(matrices); ++k) matrices[k] = along_axes(std::move(matrices[k]), variances[k]);
}

void share_orientation(Matrices& matrices, const Constraint& family, const Vector& weights,
                       const Matrices& previous) {
  const Matrix pooled = weighted_mean(previous.empty() ? matrices : previous, weights);
  CommonAxes frame(linalg::symmetric_eigen(pooled.data(), pooled.cols()).vectors, matrices);
  Matrices variances;
  for (int turn = 0, turns = previous.empty() ? kMostTurns : kTurnsInOneStep; turn <= turns; ++turn) {
    variances = frame.variances();
    share_parts(variances, family, weights);
    if (turn < turns && frame.turn_towards(variances, weights) < kSettled) turns = turn + 1;
  }
  for (Index k = 0; k < length(matrices); ++k) matrices[k] = along_axes(frame.axes(), variances[k]);
}

// The numbers of each covariance that concern the columns in use.
class SpreadLayout {
 public:
  explicit SpreadLayout(const GaussianParameters& gaussians)
      : columns_(gaussians.type == CovarianceType::spherical
                     ? std::vector<Index>{0}
                     : other_columns(gaussians.ignored, gaussians.dims())),
        shape_{gaussians.has_matrices() ? length(columns_) : 1, length(columns_)} {
    for (Index i = 0; i < shape_[0]; ++i) {
      for (const Index j : columns_)
        places_.push_back((gaussians.has_matrices() ? columns_[i] * gaussians.dims() : 0) + j);
    }
  }

  const std::vector<Index>& columns() const { return columns_; }
  Matrices read(const GaussianParameters& gaussians) const {
    Matrices spreads(gaussians.count(), Matrix::filled(shape_));
    for (Index k = 0; k < gaussians.count(); ++k) {
      const double* covariance = gaussians.covariance(k);
      for (Index i = 0; i < length(places_); ++i) spreads[k][i] = covariance[places_[i]];
    }
    return spreads;
  }
  void write(const Matrices& spreads, GaussianParameters& gaussians) const {
    for (Index k = 0; k < gaussians.count(); ++k) {
      double* covariance = gaussians.covariances.row(k);
      for (Index i = 0; i < length(places_); ++i) covariance[places_[i]] = spreads[k][i];
    }
  }

 private:
  std::vector<Index> columns_;
  Shape shape_;
  std::vector<Index> places_;
};

const char* letters_of(CovarianceType type) {
  constexpr const char* kOfStorage[] = {"VVV", "EEE", "VVI", "VII"};
  return type < CovarianceType::EII ? kOfStorage[static_cast<int>(type)] : to_string(type);
}

}  // namespace

Constraint::Constraint(CovarianceType type)
    : volume(letters_of(type)[0]),
      shape(letters_of(type)[1]),
      orientation(letters_of(type)[2]),
      binds_(std::string_view(letters_of(type)) != letters_of(storage_of(type))) {}

Index Constraint::n_parameters(Index count, Index dims) const {
  const auto copies = [&](char part) { return part == 'V' ? count : part == 'E' ? 1 : 0; };
  return dims == 0
             ? 0
             : copies(volume) + copies(shape) * (dims - 1) + copies(orientation) * dims * (dims - 1) / 2;
}

void constrain(GaussianParameters& gaussians, CovarianceType type, const Vector& weights,
               const FitContext& context, const GaussianParameters* previous) {
  const Constraint family(type);
  if (!family.binds() || gaussians.type == CovarianceType::tied || gaussians.count() == 1) return;
  const SpreadLayout layout(gaussians);
  if (layout.columns().empty()) return;
  Matrices spreads = layout.read(gaussians);
  const Matrix pooled = weighted_mean(spreads, weights);
  for (Index j = 0; !family.is_shared() && j < pooled.cols(); ++j) {
    const Index at = j * (pooled.rows() > 1 ? pooled.cols() + 1 : 1);
    const double trace =
        pooled[at] > 0 ? kTraceOfSpread * pooled[at] : kVarianceFloor * context.variance[layout.columns()[j]];
    for (Matrix& spread : spreads) spread[at] += trace;
  }
  if (family.shape == 'E' && family.orientation == 'V') {
    share_shape_on_own_axes(spreads, family, weights);
  } else if (family.shape == 'V' && family.orientation == 'E') {
    share_orientation(spreads, family, weights, previous != nullptr ? layout.read(*previous) : Matrices());
  } else {
    share_parts(spreads, family, weights);
  }
  layout.write(spreads, gaussians);
}

}  // namespace patrec
