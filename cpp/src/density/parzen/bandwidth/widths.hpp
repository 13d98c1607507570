#pragma once

#include "density/parzen/window.hpp"

// Arithmetic on bandwidths that are not rules.
namespace patrec {

/// Longer by a factor in every column, or by one for each. A single width takes only the first form.
Bandwidth stretched(Bandwidth bandwidth, double factor);
Bandwidth stretched(Bandwidth bandwidth, const Vector& factors);

/// For each column, how many times wider the window must be to have this deviation there, with the other
/// columns held. It is 0 for an ignored column.
Vector shortfalls(const Window& window, const Vector& least);
/// Widened until the window has at least these deviations along the columns that it does not ignore.
Bandwidth no_narrower(const KernelDensityOptions& options, Bandwidth bandwidth, const Vector& least);

}  // namespace patrec
