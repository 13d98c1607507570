#pragma once

#include "density/gaussian/em/pass.hpp"

// With gaps, the likelihood has no maximum when too few rows observe a column, or some columns
// together, and EM drifts towards a singular covariance. These remedies change the moments of a
// pass, for a mixture and for one Gaussian a class alike. A pass must have met gaps.
namespace patrec::mixture {

/// A column that a covariance's rows nearly all lack is taken to be uncorrelated with the others. If
/// they show it fewer than twice, it also gets its variance over all rows. Components that choose their
/// rows would choose values that lie close, so they need a few more.
void widen_unseen_columns(Expectation& pass, CovarianceType type, const FitContext& context,
                          bool chooses_rows);

/// Whether a matrix of `used` is nearly singular without more complete rows than columns to bear
/// that out.
bool has_drifted(const Components& used, const Expectation& pass);
/// Whether a matrix rests on few rows, most of them incomplete. A mixture that chooses its rows can
/// then overfit without nearing a singular matrix.
bool has_scarce_rows(const Components& used, const Expectation& pass);

/// Scales correlations by n / (n + d), as if there were one more uncorrelated row for each column.
void damp_correlations(Moments& moments, double rows_per_weight);
/// Does that only to the part of each column that the others leave unexplained in `used`, and not where
/// complete rows are ample. A collinearity that few rows show then fades step by step, while one that
/// many show stays, however close it is. Returns whether any matrix was damped.
bool damp_correlations(const Components& used, Expectation& pass);

inline constexpr const char* kDampingNote =
    "too few rows observe the columns together for a full covariance, so correlations were damped";

}  // namespace patrec::mixture
