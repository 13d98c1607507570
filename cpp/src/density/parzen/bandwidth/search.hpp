#pragma once

#include <optional>

#include "density/parzen/bandwidth/bandwidth.hpp"

// Leave-one-out chooses among a few proportions for a window, and its size.
namespace patrec {

/// The proportions that are worth a search, safest first: the robust deviations; the plain ones, where those
/// differ; and if the window may slant, the covariance within classes, where there are rows enough to know it
/// and it is far from diagonal. A deviation of 0 marks an ignored column, and no other is below `least`.
std::vector<Bandwidth> window_shapes(Span<const DistinctRows> classes, const Vector& deviations,
                                     const Vector& least, bool may_slant);

/// The best multiple of one of the shapes. A later one must be clearly better than the earlier ones. None if
/// no row can be left out. The caller will widen it to the deviations `least`.
std::optional<Bandwidth> best_bandwidth(const KernelDensityOptions& options, Span<const DistinctRows> classes,
                                        const std::vector<Bandwidth>& shapes, const Vector& least,
                                        Index most_queries = kMostQueries);

}  // namespace patrec
