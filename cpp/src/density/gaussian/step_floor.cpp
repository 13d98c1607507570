#include "density/gaussian/regularise.hpp"
#include "linalg/large.hpp"
#include "linalg/linalg.hpp"
#include "linalg/views.hpp"

namespace patrec {
namespace {

Matrix gram(const Matrix& rows) { return linalg::multiply(rows, rows, linalg::Transpose::first); }

// In the frame where covariance + floor is the identity both are diagonal, and the greater is taken.
double raise_matrix(double* cells, const std::vector<Index>& ignored, const linalg::RowArray& least) {
  const Index dims = least.size();
  Eigen::Map<linalg::Rows> covariance(cells, dims, dims);
  const linalg::RowArray variances = covariance.matrix().diagonal().transpose();
  const auto factor_with = [&](const linalg::RowArray& diagonal) {
    Matrix moved = linalg::copy_of(cells, {dims, dims});
    linalg::as_array(moved).matrix().diagonal() = diagonal.transpose();
    return whitening_factor(moved.data(), dims, ignored);
  };
  if ((least <= kVarianceFloor * variances).all() || factor_with(variances - least)) return 0;
  // Continuous columns may be singular too, which is repaired later.
  auto sum = factor_with((variances + least > 0).select((1 + kCollinearShare) * variances + least, 1));
  if (!sum) return 0;
  linalg::as_array(sum->inverse_root).rowwise() *= least.sqrt();
  auto [shares, axes] = linalg::symmetric_eigen(gram(sum->inverse_root).data(), dims);
  const linalg::RowArray lacked = 2 - 1 / linalg::as_array(shares).max(0.5);
  linalg::as_array(axes).colwise() *= lacked.sqrt().transpose();
  linalg::as_array(axes).rowwise() *= least.sqrt();
  covariance += linalg::as_array(gram(axes));
  return lacked.sum();
}

}  // namespace

Vector floor_at_steps(GaussianParameters& gaussians, const FitContext& context) {
  if (context.grids.empty()) return {};
  linalg::RowArray least(gaussians.dims());
  for (Index j = 0; j < least.size(); ++j) least[j] = context.step(j) * context.step(j) / 12;
  for (const Index j : gaussians.ignored) least[j] = 0;
  const auto n = static_cast<double>(std::max<Index>(least.size() - length(gaussians.ignored), 1));
  const double sharers = gaussians.type == CovarianceType::spherical ? n : 1;
  if (gaussians.type == CovarianceType::spherical) least = linalg::RowArray::Constant(1, least.sum() / n);
  Vector lacked(gaussians.n_covariances());
  const double cost = gaussians.has_matrices() ? 10 * n * n * (n + 20) : n;
  parallel_for(length(lacked), cost * static_cast<double>(lacked.size()), [&](Index k, int) {
    double* cells = gaussians.covariances.row(k);
    if (gaussians.has_matrices()) lacked[k] = raise_matrix(cells, gaussians.ignored, least);
    for (Index j = 0; !gaussians.has_matrices() && j < least.size(); ++j)
      if (least[j] > 0 && cells[j] < least[j])
        lacked[k] += sharers * (1 - std::exchange(cells[j], least[j]) / least[j]);
  });
  return linalg::as_array(lacked).maxCoeff() > 0 ? lacked : Vector();
}

}  // namespace patrec
