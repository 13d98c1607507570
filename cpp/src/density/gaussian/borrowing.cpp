#include "density/gaussian/borrowing.hpp"

#include <algorithm>
#include <numeric>

#include "density/gaussian/shrinkage.hpp"

namespace patrec {

double borrowed_share(const GaussianParameters& gaussians, Index k, const Vector& weights,
                      const FitContext& context) {
  if (context.lent_variance.empty() || context.classes.empty()) return 0;
  const Index owner = length(context.classes) == 1 ? 0 : k;
  const double weight = gaussians.type == CovarianceType::tied
                            ? std::accumulate(weights.begin(), weights.end(), 0.0)
                            : weights[k];
  const double rows =
      weight > 0 ? context.class_rows.at(owner) * (weight / context.classes.at(owner).total_weight) : 0;
  const auto dims = static_cast<double>(gaussians.dims() - length(gaussians.ignored));
  const double borrowed = dims - rows / 3;
  return borrowed > 0 ? std::min(borrowed / (rows + borrowed), 0.5) : 0;
}

void borrow_rows(GaussianParameters& gaussians, const Vector& weights, const FitContext& context) {
  for (Index k = 0; k < gaussians.n_covariances(); ++k) {
    const double share = borrowed_share(gaussians, k, weights, context);
    if (share == 0) continue;
    Vector lent = context.lent_variance;
    for (const Index j : gaussians.ignored) lent[j] = 0;
    shrink(gaussians, k, share, lent);
  }
}

}  // namespace patrec
