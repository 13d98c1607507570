#pragma once

#include "density/gaussian/moments.hpp"

// Shrinkage moves a covariance S to (1 - amount) S + amount T. In units of a scale for each column,
// the target T is the multiple of the identity that has the trace of S. A column of scale zero is
// left out.
namespace patrec {

/// The diagonal of T for these variances or, if they are all zero, for the context's.
Vector shrinkage_target(const Vector& variances, Span<const double> scales, const FitContext& context);

/// Shrinks covariance k, unless it is spherical.
void shrink(GaussianParameters& parameters, Index k, double amount, const Vector& target);

/// Each column's range: a scale that depends on no unit and, unlike the deviation, does not magnify
/// a column that is rarely other than zero.
Vector column_ranges(const FitContext& context);

/// Ledoit and Wolf's amount for a covariance of this type. Gaussian k is the unregularised estimate from
/// `rows`; if those are few and complete, its diagonal serves for a full covariance too.
double ledoit_wolf_amount(CovarianceType type, const GaussianParameters& parameters, Index k,
                          const DataView& rows, Span<const double> scales);

}  // namespace patrec
