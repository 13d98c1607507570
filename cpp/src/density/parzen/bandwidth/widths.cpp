#include "density/parzen/bandwidth/widths.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "density/parzen/window.hpp"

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

Bandwidth no_narrower(const KernelDensityOptions& options, Bandwidth bandwidth, const Vector& least) {
  const Index cols = length(least);
  const Window window(options, bandwidth, Vector(cols));
  auto* covariance = std::get_if<Matrix>(&bandwidth);
  for (Index j = 0; j < cols; ++j) {
    if (window.ignores(j) || least[j] == 0) continue;
    const double wanted = least[j] / window.shape().spread();
    if (covariance == nullptr) {
      double& width = std::get<Vector>(bandwidth)[j];
      width = std::max(width, wanted);
      continue;
    }
    // What counts is the width with the other columns held, which grows as the diagonal does.
    double precision = 0;
    for (Index i = j; i < cols; ++i) precision += std::pow(window.slope(i, j) * window.radius(), 2);
    (*covariance)(j, j) += std::max(wanted * wanted - 1 / precision, 0.0);
  }
  return bandwidth;
}

}  // namespace patrec
