#pragma once

#include "density/gaussian/em/pass.hpp"

// With gaps the likelihood has no maximum where too few rows observe a column, or the columns together. What
// the rows cannot tell is then taken from the table: its variances, and no correlation.
namespace patrec::mixture {

/// Changes the moments of a pass that met gaps. Components that choose their rows would choose those that
/// suit them, so they need twice as many. Returns whether correlations were damped.
bool fill_in_for_scarce_rows(const Components& used, Expectation& pass, const FitContext& context,
                             bool chooses_rows, bool was_damped);

/// Scales correlations by n / (n + d), as if there were one more uncorrelated row for each column.
void damp_correlations(Moments& moments, double rows_per_weight);

inline constexpr const char* kDampingNote =
    "too few rows observe the columns together for a full covariance, so correlations were damped";

}  // namespace patrec::mixture
