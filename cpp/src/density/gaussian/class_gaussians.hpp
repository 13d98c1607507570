#pragma once

#include "density/gaussian/moments.hpp"
#include "patrec/gaussian_classifiers.hpp"

namespace patrec {

Scatter scatter_for(CovarianceStructure structure);
/// That, or while they take under 512 kB each class's own matrix, so that a class can be removed exactly.
Scatter scatter_to_keep(CovarianceStructure structure, Index n_classes, Index dims);

/// Of all the classes, or of the largest.
Index rows_per_covariance(const Labels& y, bool is_shared);

/// The context of all the rows, as far as the classes' moments tell it. Its ranges show which columns
/// are constant, but are not the true ones. What is `given` goes before that.
FitContext context_from(const Moments& moments, const FitContext& given = {});

/// Maximum likelihood for the classes, with the constant columns ignored. A shared matrix is tied;
/// shared variances are repeated. A class without rows stands in as a copy of one that has some.
GaussianParameters estimate_classes(const Moments& moments, CovarianceStructure structure,
                                    const FitContext& context);

/// Gives every class the weighted mean of their covariances, in the same way.
void share_covariances(GaussianParameters& parameters, const Moments& moments);

struct ShrunkStructure {
  CovarianceStructure structure;
  double shrinkage = 0;
  ShrinkageTrace trace = ShrinkageTrace::own;
};

/// The same, shrunk in units of the columns' ranges.
GaussianParameters estimate_shrunk_classes(const Moments& moments, const ShrunkStructure& recipe,
                                           const FitContext& context);

/// Of the constant columns, goes on ignoring only those that some covariance gives no variance.
void keep_smoothed_columns(GaussianParameters& parameters);

/// Each column's deviation in Gaussian k, or 1 where it has none.
Vector standardising_scales(const GaussianParameters& parameters, Index k);

/// The candidate whose posteriors are best on held-out rows, or the first if no row can be
/// held out.
ShrunkStructure cross_validate(const std::vector<ShrunkStructure>& candidates, const DataView& x,
                               const Labels& y, Span<const std::int32_t> groups, const FitContext& context);

}  // namespace patrec
