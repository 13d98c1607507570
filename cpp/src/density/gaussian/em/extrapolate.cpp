#include "density/gaussian/em/extrapolate.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/linalg.hpp"

namespace patrec::mixture {
namespace {

// The share of its weight and spread that a component must keep.
constexpr double kLeastShare = 0.1;
// Lets a scatter that was already singular pass the test of being positive definite.
constexpr double kSingularSlack = 1e-10;
constexpr double kLongestStride = 1e4;
constexpr int kAttempts = 3;

// Where a component's scatter lies. A pooled one counts as the first component's.
struct Extent {
  Index begin = 0;
  Index size = 0;
};

Extent scatter_of(const Moments& moments, Index k) {
  if (moments.form == Scatter::pooled) return {0, k == 0 ? moments.scatter.size() : 0};
  const Index size = moments.scatter.size() / moments.count();
  return {k * size, size};
}

}  // namespace

Extrapolation::Extrapolation(const Moments& first, const Moments& second, const Moments& third,
                             const GaussianParameters& gaussians)
    : first_(first), second_(second), third_(third), gaussians_(gaussians) {
  double speed = 0;
  double bend = 0;
  const auto add = [&](double a, double b, double c, double information) {
    speed += information * (b - a) * (b - a);
    bend += information * ((c - b) - (b - a)) * ((c - b) - (b - a));
  };
  for (Index k = 0; k < third.count(); ++k) {
    const double weight = std::min({first.weights[k], second.weights[k], third.weights[k]});
    if (weight == 0) continue;
    add(first.weights[k], second.weights[k], third.weights[k], 1 / first.weights[k]);
    const Vector variances = gaussians.variances(k);
    for (Index j = 0; j < third.dims(); ++j) {
      if (variances[j] == 0) continue;
      add(first.means(k, j), second.means(k, j), third.means(k, j), weight / variances[j]);
    }
  }
  if (bend > 0 && speed > bend) stride_ = std::min(std::sqrt(speed / bend), kLongestStride);
}

Moments Extrapolation::at(double stride) const {
  Moments result = third_;
  for (Index k = 0; k < result.count(); ++k) {
    double own_stride = stride;
    for (int attempt = 1;; ++attempt) {
      move_component(k, own_stride, result);
      if (own_stride == 1 || is_safe(k, result)) break;
      own_stride = attempt < kAttempts ? (own_stride + 1) / 2 : 1;
    }
  }
  result.scale(third_.total_weight() / result.total_weight());
  return result;
}

void Extrapolation::move_component(Index k, double stride, Moments& result) const {
  // Written about the third point, so that a stride of 1 gives exactly that.
  const double beyond = stride - 1;
  const auto along = [&](double a, double b, double c) {
    return c + beyond * (2 * (c - b) + beyond * ((c - b) - (b - a)));
  };
  result.weights[k] = along(first_.weights[k], second_.weights[k], third_.weights[k]);
  for (Index j = 0; j < result.dims(); ++j) {
    result.means(k, j) = along(first_.means(k, j), second_.means(k, j), third_.means(k, j));
  }
  const Extent extent = scatter_of(result, k);
  for (Index i = extent.begin; i < extent.begin + extent.size; ++i) {
    result.scatter[i] = along(first_.scatter[i], second_.scatter[i], third_.scatter[i]);
  }
}

bool Extrapolation::is_safe(Index k, const Moments& result) const {
  if (!(result.weights[k] > kLeastShare * third_.weights[k])) return false;
  const Extent extent = scatter_of(result, k);
  if (extent.size == 0) return true;
  Vector spare(extent.size);
  for (Index i = 0; i < extent.size; ++i) {
    spare[i] = result.scatter[extent.begin + i] - kLeastShare * third_.scatter[extent.begin + i];
  }
  const Vector variances = gaussians_.variances(k);
  const Index dims = result.dims();
  const Index step = result.form == Scatter::diagonal ? 1 : dims + 1;
  for (Index j = 0; j < dims; ++j) {
    spare[j * step] += variances[j] > 0 ? kSingularSlack * result.weights[k] * variances[j] : 1;
    if (!(spare[j * step] > 0)) return false;
  }
  return result.form == Scatter::diagonal || linalg::cholesky(spare.data(), dims);
}

}  // namespace patrec::mixture
