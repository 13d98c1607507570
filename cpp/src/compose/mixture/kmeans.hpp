#pragma once

#include "density/gaussian/em/pass.hpp"
#include "runtime/random.hpp"

// k-means under any Mahalanobis distance, which `metric`, one Gaussian, defines.
namespace patrec::mixture {

/// Equal Gaussians at the centres, with the metric's covariance times `spread`.
Components around(Matrix centres, const GaussianParameters& metric, double spread);
/// Gaussians so narrow that an E step gives each row wholly to its nearest centre.
Components partition(Matrix centres, const GaussianParameters& metric);

/// Rows drawn in proportion to their weights, distinct while there are enough. Here and below, a
/// row that becomes a centre takes the metric's mean in its gaps.
Matrix random_rows(const DataView& x, const GaussianParameters& metric, Index count, Random& random);
/// Each is the mean of a few such rows.
Matrix means_of_random_rows(const DataView& x, const GaussianParameters& metric, Index count, Random& random);
/// Greedy k-means++ (Arthur and Vassilvitskii, 2007).
Matrix spread_out_rows(const DataView& x, const GaussianParameters& metric, Index count, Random& random);
/// Lloyd's iteration.
Matrix kmeans(const DataView& x, const GaussianParameters& metric, Matrix centres);
/// The partition to which that leads from k-means++.
inline Components kmeans_cells(const DataView& x, const GaussianParameters& metric, Index count,
                               Random& random) {
  return partition(kmeans(x, metric, spread_out_rows(x, metric, count, random)), metric);
}

}  // namespace patrec::mixture
