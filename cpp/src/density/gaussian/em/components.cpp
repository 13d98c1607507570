#include "density/gaussian/em/components.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "density/gaussian/constraint.hpp"
#include "linalg/linalg.hpp"
#include "runtime/fail.hpp"

namespace patrec::mixture {
namespace {

// Weights that were stored in 32 bits add up to 1 no more closely.
constexpr double kWeightSumTolerance = 1e-6;

Array<double> invert(const GaussianParameters& gaussians, bool as_root) {
  Array<double> result = gaussians.covariances;
  if (!gaussians.has_matrices()) {
    for (double& value : result) value = value > 0 ? 1 / (as_root ? std::sqrt(value) : value) : 0;
    for (Index k = 0; gaussians.type == CovarianceType::diag && k < gaussians.count(); ++k) {
      for (const Index j : gaussians.ignored) result(k, j) = 0;
    }
    return result;
  }
  const Index dims = gaussians.dims();
  for (Index k = 0; k < gaussians.n_covariances(); ++k) {
    const auto factor = whitening_factor(gaussians.covariance(k), dims, gaussians.ignored);
    require(factor.has_value(), "matrix ", k, " must be positive definite");
    const Matrix& root = factor->inverse_root;
    const Matrix part =
        as_root ? linalg::transposed(root) : linalg::multiply(root, root, linalg::Transpose::first);
    std::copy(part.begin(), part.end(), result.data() + k * dims * dims);
  }
  return result;
}

}  // namespace

Components::Components(Vector weights, GaussianParameters gaussians)
    : weights(std::move(weights)), gaussians(std::move(gaussians)), bank(this->gaussians) {
  set_offsets();
}

Components::Components(Vector weights, GaussianParameters gaussians, const FitContext& context,
                       const Repairs& earlier)
    : weights(std::move(weights)), gaussians(std::move(gaussians)) {
  bank = GaussianBank::regularised(this->gaussians, context, repairs, earlier);
  set_offsets();
}

void Components::set_offsets() {
  offsets = bank.offsets();
  for (Index k = 0; k < count(); ++k) offsets[k] += std::log(weights[k]);
}

Index Components::n_parameters() const {
  // As in mclust, the volume of the noise counts too.
  return count() - 1 + (noise ? 2 : 0) + count() * used_dims() +
         Constraint(type()).n_parameters(count(), used_dims());
}

Array<double> inverses(const GaussianParameters& gaussians) { return invert(gaussians, false); }

Array<double> inverse_roots(const GaussianParameters& gaussians) { return invert(gaussians, true); }

bool is_nearly_singular(const GaussianParameters& gaussians, Index k, double share) {
  const auto factor = whitening_factor(gaussians.covariance(k), gaussians.dims(), gaussians.ignored);
  return !factor || has_collinear_column(*factor, gaussians.covariance(k), share);
}

Repairs lasting_repairs(const GaussianParameters& estimated, Repairs earlier, const FitContext& context) {
  if (context.has_missing) return earlier;
  const auto has_healed = [&](Index k) { return !is_nearly_singular(estimated, k, kVarianceFloor); };
  std::vector<Index>& singular = earlier.singular;
  singular.erase(std::remove_if(singular.begin(), singular.end(), has_healed), singular.end());
  return earlier;
}

Span<double> covariance_values(GaussianParameters& gaussians, Index k) {
  const Index size = gaussians.covariances.size() / gaussians.n_covariances();
  return {gaussians.covariances.data() + k * size, size};
}

void add_to_variances(GaussianParameters& gaussians, Index k, double amount) {
  const Span<double> values = covariance_values(gaussians, k);
  const Index step = gaussians.has_matrices() ? gaussians.dims() + 1 : 1;
  for (Index at = 0; at < values.size(); at += step) values[at] += amount;
}

Matrix repeated_rows(Span<const double> row, Index count) {
  Matrix result(count, row.size());
  for (Index k = 0; k < count; ++k) std::copy(row.begin(), row.end(), result.row(k));
  return result;
}

Vector normalised(Vector weights) {
  const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight /= sum;
  return weights;
}

void require_mixing_weights(const char* name, const Vector& weights, Index count) {
  require(length(weights) == count, name, " must have one entry for each of the ", count, " components; got ",
          length(weights));
  for (Index k = 0; k < count; ++k) {
    require(weights[k] >= 0, name, " must not be negative; entry ", k, " is ", weights[k]);
  }
  const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  require(std::abs(sum - 1) <= kWeightSumTolerance, name, " must add up to 1; got ", sum);
}

void require_covariances(const char* name, const GaussianParameters& gaussians) {
  require_finite(name, gaussians.covariances);
  try {
    gaussians.validate();
    const GaussianBank factored(gaussians);
  } catch (const InvalidArgument&) {
    fail(name, " must be ", gaussians.has_matrices() ? "symmetric and positive definite" : "positive");
  }
}

}  // namespace patrec::mixture
