#include "density/gaussian/em/merit.hpp"

#include "density/gaussian/constraint.hpp"
#include "linalg/views.hpp"

namespace patrec::mixture {
namespace {

// Whether a component's own rows hold one value of a column. Gaps carry the floor of a step into the next.
bool is_flat(const Moments& own, Index k, Index j, const FitContext& context) {
  const Index at = own.form == Scatter::diagonal ? j : j * (own.dims() + 1);
  const double none = (context.has_missing ? kVarianceFloor : 1e-20) * own.weights[k] * context.variance[j];
  return own.form != Scatter::pooled && own.scatter.row(k)[at] <= none;
}

// Whether it lies ten deviations, in some column, from each component that has more rows.
bool is_wild(const Components& all, Index k) {
  const auto means = linalg::as_array(all.gaussians.means);
  for (Index other = 0; other < all.count(); ++other) {
    if (all.weights[other] <= all.weights[k]) continue;
    const Vector variances = all.gaussians.variances(other);
    const auto reach = 100 * linalg::as_array(variances);
    if (((means.row(k) - means.row(other)).square() <= reach || reach == 0).all()) return false;
  }
  return all.weights[k] < linalg::as_array(all.weights).maxCoeff() / 2;
}

}  // namespace

double least_rows(const Components& components) {
  const Constraint family(components.type());
  const bool has_axes = family.orientation == 'V' || (family.orientation == 'E' && family.shape == 'V');
  return family.is_shared() ? 0 : has_axes ? static_cast<double>(components.used_dims()) + 0.5 : 1.5;
}

double unearned_likelihood(const Fit& fit, const Survey& survey, const FitContext& context) {
  const Components& all = fit.components;
  double total = 0;
  for (Index k = 0; k < all.count(); ++k) {
    if (const Vector& lacked = all.repairs.lacked; !lacked.empty())
      total += all.weights[k] * lacked[k % length(lacked)];
    if (all.gaussians.type == CovarianceType::spherical || !fit.moments) continue;
    const Vector variances = all.gaussians.variances(k);
    Vector fair = survey.least_variances(all.gaussians.means.row(k));
    for (Index j = 0; j < all.dims(); ++j) {
      const bool has_no_spread = context.step(j) == 0 && is_flat(*fit.moments, k, j, context);
      if (has_no_spread && fair[j] == 0) fair[j] = context.variance[j];
      if (fair[j] > variances[j] && variances[j] > 0)
        total += all.weights[k] * (std::log(fair[j] / variances[j]) + (has_no_spread ? 1 : 0));
    }
  }
  return total / 2;
}

std::vector<Index> failed_components(const Fit& fit, const FitContext& context, bool is_strict,
                                     bool has_tails) {
  const Components& all = fit.components;
  const double least = !is_strict ? least_rows(all) : least_rows(all) > 2 ? 2 * least_rows(all) - 0.5 : 1.5;
  std::vector<Index> failed;
  for (Index k = 0; fit.moments && all.count_with_noise() > 1 && k < all.count(); ++k) {
    const double rows = fit.moments->weights[k] * fit.rows_per_weight;
    bool is_point = is_strict || all.noise;
    for (Index j = 0; is_point && j < all.dims(); ++j)
      is_point = context.is_constant(j) || is_flat(*fit.moments, k, j, context);
    // If all are singular, the rows are so as a whole.
    const bool is_odd = all.repairs.is_singular(k) && length(all.repairs.singular) < all.count();
    const bool is_held_up = is_strict || all.repairs.concern(k) || Constraint(all.type()).binds();
    const bool lacks_rows = (is_held_up && rows < least) || (is_strict && is_odd && least_rows(all) > 0);
    const bool is_weak = (is_point || lacks_rows) && (all.noise || has_tails || !is_wild(all, k));
    if (is_weak || fit.moments->weights[k] <= 1e-14 * fit.moments->total_weight()) failed.push_back(k);
  }
  return failed;
}

}  // namespace patrec::mixture
