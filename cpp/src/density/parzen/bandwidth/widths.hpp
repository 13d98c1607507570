#pragma once

#include "patrec/parzen.hpp"

// Arithmetic on bandwidths that are not rules.
namespace patrec {

/// Longer by a factor in every column, or by one for each. A single width takes only the first form.
Bandwidth stretched(Bandwidth bandwidth, double factor);
Bandwidth stretched(Bandwidth bandwidth, const Vector& factors);

/// Widened until the window has at least these deviations along the columns that it does not ignore.
Bandwidth no_narrower(const KernelDensityOptions& options, Bandwidth bandwidth, const Vector& least);

}  // namespace patrec
