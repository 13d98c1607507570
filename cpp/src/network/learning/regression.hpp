#pragma once

#include "network/continuous/moment_cell.hpp"

// A Gaussian's table from its moment cells, whose last dimension is the variable itself.
namespace patrec::network {

/// A configuration whose n rows leave under 1/n^2 of the usual residual variance holds equal values, or is
/// lucky. It is widened to 1/n, as if one of its rows were usual; during EM, which must not jump, it is only
/// held.
enum class Ties : std::uint8_t { held, widened };

/// Least squares in each configuration. One with too few rows to leave a residual keeps its own mean, and
/// takes its slopes and variance from all together. An input that others determine gets no coefficient.
/// `scale` is the variable's variance over all rows, if that is known, and a constant gets a millionth of it.
Vector fit_regressions(Span<const double> cells, Index dims, double scale, Ties ties = Ties::widened);

/// Of the rows behind the cells.
double regression_log_likelihood(Span<const double> cells, Index dims, const Vector& table);

}  // namespace patrec::network
