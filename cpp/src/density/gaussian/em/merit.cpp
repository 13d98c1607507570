#include "density/gaussian/em/merit.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <tuple>

#include "density/gaussian/constraint.hpp"

namespace patrec::mixture {
namespace {

constexpr double kEmptyShare = 1e-14;
constexpr double kFlatShare = 1e-20;
constexpr double kWildDeviations = 10;

// Whether a component's own rows hold one value of a column. Gaps carry the floor of a step into the next.
bool is_flat(const Fit& fit, Index k, Index j, const FitContext& context) {
  const Moments& own = *fit.moments;
  if (own.form == Scatter::pooled) return false;
  const double squares = own.scatter.row(k)[own.form == Scatter::diagonal ? j : j * (own.dims() + 1)];
  return squares <=
         (context.has_missing ? kVarianceFloor : kFlatShare) * own.weights[k] * context.variance[j];
}

// Whether, from every component that has not failed, it lies very far in some column.
bool is_wild(const GaussianParameters& gaussians, Index k, const std::vector<Index>& failed) {
  for (Index other = 0; other < gaussians.count(); ++other) {
    if (std::binary_search(failed.begin(), failed.end(), other)) continue;
    const Vector variances = gaussians.variances(other);
    bool is_far = false;
    for (Index j = 0; j < gaussians.dims(); ++j) {
      const double distance = std::abs(gaussians.means(k, j) - gaussians.means(other, j));
      is_far = is_far || (variances[j] > 0 && distance > kWildDeviations * std::sqrt(variances[j]));
    }
    if (!is_far) return false;
  }
  return length(failed) < gaussians.count();
}

}  // namespace

double least_rows(const Components& components) {
  const Constraint family(components.type());
  const bool has_axes = family.orientation == 'V' || (family.orientation == 'E' && family.shape == 'V');
  return family.is_shared() ? 0 : has_axes ? static_cast<double>(components.used_dims()) + 0.5 : 1.5;
}

double unearned_likelihood(const Fit& fit, const Survey& survey, const FitContext& context) {
  const auto& [weights, gaussians, lacked] =
      std::tie(fit.components.weights, fit.components.gaussians, fit.components.repairs.lacked);
  double total = 0;
  for (Index k = 0; k < gaussians.count(); ++k) {
    if (!lacked.empty()) total += weights[k] * lacked[k % length(lacked)] / 2;
    if (gaussians.type == CovarianceType::spherical || !fit.moments) continue;
    const Vector variances = gaussians.variances(k);
    Vector fair(gaussians.dims());
    for (const Heap& heap : survey.heaps()) {
      fair[heap.column] = std::max(fair[heap.column], heap.least_variance(gaussians.means(k, heap.column)));
    }
    for (Index j = 0; j < gaussians.dims(); ++j) {
      const bool has_no_spread = context.step(j) == 0 && is_flat(fit, k, j, context);
      if (has_no_spread && fair[j] == 0) fair[j] = context.variance[j];
      if (fair[j] > variances[j] && variances[j] > 0)
        total += weights[k] * (std::log(fair[j] / variances[j]) + (has_no_spread ? 1 : 0)) / 2;
    }
  }
  return total;
}

std::vector<Index> failed_components(const Fit& fit, const FitContext& context, bool is_strict,
                                     bool has_tails) {
  const Components& components = fit.components;
  const auto holds = [](const std::vector<Index>& list, Index k) {
    return std::binary_search(list.begin(), list.end(), k);
  };
  const auto is_empty = [&](Index k) {
    return fit.moments->weights[k] <= kEmptyShare * fit.moments->total_weight();
  };
  const double least = least_rows(components);
  std::vector<Index> failed;
  for (Index k = 0; fit.moments && components.count_with_noise() > 1 && k < components.count(); ++k) {
    const double rows = fit.moments->weights[k] * fit.rows_per_weight;
    const bool is_singular = holds(components.repairs.singular, k);
    const bool is_held_up = is_singular || holds(components.repairs.floored, k) ||
                            components.repairs.lacks(k) || Constraint(components.type()).binds();
    bool is_point = is_strict || components.noise;
    for (Index j = 0; j < components.dims(); ++j)
      is_point = is_point && (context.is_constant(j) || is_flat(fit, k, j, context));
    // If all are singular, the rows are so as a whole.
    const bool is_doubtful =
        rows < (least > 2 ? 2 * least - 0.5 : 1.5) ||
        (is_singular && length(components.repairs.singular) < components.gaussians.n_covariances());
    if (is_empty(k) || is_point || (is_held_up && rows < least) || (is_strict && is_doubtful))
      failed.push_back(k);
  }
  std::vector<Index> tame;
  std::copy_if(failed.begin(), failed.end(), std::back_inserter(tame), [&](Index k) {
    return components.noise || has_tails || is_empty(k) || !is_wild(components.gaussians, k, failed);
  });
  return tame;
}

}  // namespace patrec::mixture
