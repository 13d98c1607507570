#include "density/gaussian/step_floor.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "density/gaussian/operations.hpp"
#include "density/gaussian/regularise.hpp"
#include "linalg/linalg.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

double raise_variance(double& variance, double least) {
  const double lacked = variance < least ? 1 - variance / least : 0;
  variance = std::max(variance, least);
  return lacked;
}

// In the frame where covariance + floor is the identity both are diagonal, and the greater is taken on each
// axis.
double raise_matrix(double* covariance, Index dims, const std::vector<Index>& used, const Vector& least) {
  const auto matters = [&](Index j) { return least[j] > kVarianceFloor * covariance[j * (dims + 1)]; };
  if (std::none_of(used.begin(), used.end(), matters)) return 0;
  const Index n = length(used);
  Matrix root = submatrix(covariance, dims, used, used);
  Matrix work = root;
  for (Index i = 0; i < n; ++i) {
    work(i, i) -= least[used[i]];
    // Continuous columns may be singular too, which is repaired later.
    root(i, i) = root(i, i) + least[used[i]] > 0 ? (1 + kCollinearShare) * root(i, i) + least[used[i]] : 1;
  }
  if (linalg::cholesky(work.data(), n) || !linalg::cholesky(root.data(), n)) return 0;
  linalg::invert_lower(root.data(), n, work.data());
  for (Index at = 0; at < n * n; ++at) work[at] *= std::sqrt(least[used[at % n]]);
  auto [shares, axes] =
      linalg::symmetric_eigen(linalg::multiply(work, work, linalg::Transpose::second).data(), n);
  const Index narrow = std::count_if(shares.begin(), shares.end(), [](double share) { return share > 0.5; });
  if (narrow == 0) return 0;
  Matrix lacking(narrow, n);
  double lacked = 0;
  for (Index a = 0; a < narrow; ++a) {
    lacked += 2 - 1 / shares[a];
    for (Index i = 0; i < n; ++i) lacking(a, i) = axes(a, i) * std::sqrt(2 * shares[a] - 1);
  }
  lacking = linalg::multiply(lacking, root, linalg::Transpose::second);
  const Matrix added = linalg::multiply(lacking, lacking, linalg::Transpose::first);
  for (Index at = 0; at < n * n; ++at) covariance[used[at / n] * dims + used[at % n]] += added[at];
  return lacked;
}

}  // namespace

Vector floor_at_steps(GaussianParameters& gaussians, const FitContext& context) {
  if (context.grids.empty()) return {};
  const Index dims = gaussians.dims();
  const std::vector<Index> used = other_columns(gaussians.ignored, dims);
  Vector least(dims);
  for (const Index j : used) least[j] = context.step(j) * context.step(j) / 12;
  const auto n = static_cast<double>(used.size());
  Vector lacked(gaussians.n_covariances());
  const double cost = gaussians.has_matrices() ? 10 * n * n * (n + 20) : n;
  parallel_for(
      used.empty() ? 0 : length(lacked), cost * static_cast<double>(lacked.size()), [&](Index k, int) {
        double* covariance = gaussians.covariances.row(k);
        if (gaussians.has_matrices()) {
          lacked[k] = raise_matrix(covariance, dims, used, least);
        } else if (gaussians.type == CovarianceType::diag) {
          for (const Index j : used) lacked[k] += least[j] > 0 ? raise_variance(covariance[j], least[j]) : 0;
        } else {
          lacked[k] = n * raise_variance(*covariance, std::accumulate(least.begin(), least.end(), 0.0) / n);
        }
      });
  return *std::max_element(lacked.begin(), lacked.end()) > 0 ? lacked : Vector();
}

}  // namespace patrec
