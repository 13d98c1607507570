#include "density/gaussian/em/remedies.hpp"
#include "linalg/views.hpp"

namespace patrec::mixture {

bool fill_in_for_scarce_rows(const Components& used, Expectation& pass, const FitContext& context,
                             bool chooses_rows, bool was_damped) {
  // Responsibilities are fractions, so sharp limits could make EM cycle.
  const auto ramp = [](double value) { return std::clamp(value, 0.0, 1.0); };
  const GaussianParameters& own = used.gaussians;
  const Index dims = used.dims();
  const Index sharers = pass.moments.form == Scatter::pooled ? used.count() : 1;
  const auto width = static_cast<double>(used.used_dims());
  const auto means = static_cast<double>(sharers);
  bool is_damped = false;
  for (Index k = 0; own.type != CovarianceType::spherical && k < used.count(); k += sharers) {
    const double weight = linalg::as_array(pass.moments.weights).segment(k, sharers).sum();
    const double rows = pass.rows_per_weight() * weight;
    const linalg::RowArray lacking =
        pass.rows_per_weight() * linalg::as_array(pass.gaps).middleRows(k, sharers).colwise().sum();
    const double shortfall = width + means - (rows - lacking[dims]);
    const double added = width * ramp(lacking[dims]) * ramp(chooses_rows ? 1 + shortfall / width : shortfall);
    // Ample rows usually have a maximum all the same, so they are left alone unless EM drifts.
    const bool damps = own.has_matrices() && added > 1e-9 &&
                       (was_damped || rows + 0.5 <= 8 * width || is_nearly_singular(own, k, 1e-3));
    const Matrix precision = damps ? inverses(own.select(k)) : Matrix();
    const double needed = own.has_matrices() ? width + 1 - lacking.head(dims).sum() / rows : 2 * means;
    double* scatter = pass.moments.scatter.row(k);
    Vector kept(dims, 1.0);
    for (Index j = 0; rows > 0 && j < dims; ++j) {
      const Index at = own.has_matrices() ? j * (dims + 1) : j;
      const double spare = std::max(rows - lacking[j] - means, 0.0);
      const double lacks_most = ramp(lacking[j] / (spare + 1) - 2) * ramp(2 - spare / std::max(needed, 1.0));
      const double doubt = std::max(lacks_most, ramp(1 - spare) * ramp(2 * lacking[j] - 1));
      scatter[at] += doubt * (weight * context.variance[j] - scatter[at]);
      // Only what the other columns leave unexplained is damped, so a collinearity that many rows show stays.
      const double inflation = damps ? std::max(own.covariance(k)[at] * precision[at], 1.0) : 1;
      const double unexplained = damps ? std::max(1 / inflation, 1 - rows / (2 * width)) : 0;
      kept[j] = (1 - doubt) * std::sqrt(1 - unexplained * added / (rows + added));
    }
    for (Index i = 0; own.has_matrices() && i < dims; ++i)
      for (Index j = 0; j < dims; ++j) scatter[i * dims + j] *= i == j ? 1 : kept[i] * kept[j];
    is_damped = is_damped || damps;
  }
  return is_damped;
}

}  // namespace patrec::mixture
