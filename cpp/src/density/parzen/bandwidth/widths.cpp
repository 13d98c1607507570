#include "density/parzen/bandwidth/widths.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace patrec {

Bandwidth stretched(Bandwidth bandwidth, double factor) {
  if (const auto* width = std::get_if<double>(&bandwidth)) return *width * factor;
  const Vector factors(column_widths(bandwidth).size(), factor);
  return stretched(std::move(bandwidth), factors);
}

Bandwidth stretched(Bandwidth bandwidth, const Vector& factors) {
  auto* covariance = std::get_if<Matrix>(&bandwidth);
  for (Index i = 0; i < length(factors); ++i) {
    if (covariance == nullptr) std::get<Vector>(bandwidth)[i] *= factors[i];
    for (Index j = 0; covariance != nullptr && j < length(factors); ++j)
      (*covariance)(i, j) *= factors[i] * factors[j];
  }
  return bandwidth;
}

Vector shortfalls(const Window& window, const Vector& least) {
  Vector ratios(least.size());
  for (Index j = 0; j < length(least); ++j) {
    const double wanted = least[j] / window.shape().spread() * window.radius();
    for (Index i = j; i < length(least) && wanted > 0; ++i)
      ratios[j] += std::pow(window.slope(i, j) * wanted, 2);
    ratios[j] = std::sqrt(ratios[j]);
  }
  return ratios;
}

Bandwidth no_narrower(const KernelDensityOptions& options, Bandwidth bandwidth, const Vector& least) {
  const Window window(options, bandwidth, Vector(least.size()));
  const Vector ratios = shortfalls(window, least);
  for (Index j = 0; j < length(least); ++j) {
    if (ratios[j] <= 1) continue;
    const double wanted = least[j] / window.shape().spread();
    if (auto* covariance = std::get_if<Matrix>(&bandwidth)) {
      // The variance with the other columns held grows as the diagonal does.
      (*covariance)(j, j) += wanted * wanted * (1 - 1 / (ratios[j] * ratios[j]));
    } else {
      std::get<Vector>(bandwidth)[j] = wanted;
    }
  }
  return bandwidth;
}

}  // namespace patrec
