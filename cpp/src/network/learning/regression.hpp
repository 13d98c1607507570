#pragma once

#include "network/continuous/moment_cell.hpp"

// A Gaussian's table from its moment cells, whose last dimension is the variable itself.
namespace patrec::network {

/// Least squares in each configuration. One with too few rows to leave a residual keeps its own mean, and
/// takes its slopes and variance from all together. An input that others determine gets no coefficient.
/// `scale` is the variable's variance over all rows, if that is known, and a constant gets a millionth of it.
Vector fit_regressions(Span<const double> cells, Index dims, double scale);

/// Of the rows behind the cells.
double regression_log_likelihood(Span<const double> cells, Index dims, const Vector& table);

}  // namespace patrec::network
