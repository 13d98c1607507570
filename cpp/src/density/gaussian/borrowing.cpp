#include "density/gaussian/borrowing.hpp"

#include <algorithm>
#include <numeric>

#include "density/gaussian/shrinkage.hpp"

namespace patrec {

double borrowed_share(const GaussianParameters& gaussians, double weight, const FitContext& context) {
  const double rows = weight * context.rows_per_weight();
  const double borrowed = static_cast<double>(gaussians.dims() - length(gaussians.ignored)) - rows / 8;
  return borrowed > 0 && !context.lent_variance.empty() ? borrowed / (rows + borrowed) : 0;
}

void borrow_rows(GaussianParameters& gaussians, const Vector& weights, const FitContext& context) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (Index k = 0; k < gaussians.n_covariances(); ++k) {
    const double share =
        borrowed_share(gaussians, gaussians.type == CovarianceType::tied ? total : weights[k], context);
    if (share == 0) continue;
    // Enough to meet the floor of a step, which saves its eigendecomposition.
    Vector lent = context.lent_variance;
    for (Index j = 0; j < length(lent); ++j)
      lent[j] = std::max(lent[j], (1 + 1e-6) * context.step(j) * context.step(j) / 12 / share);
    for (const Index j : gaussians.ignored) lent[j] = 0;
    shrink(gaussians, k, share, lent);
  }
}

}  // namespace patrec
