#pragma once

#include "density/gaussian/em/pass.hpp"

namespace patrec::mixture {

/// With gaps the likelihood has no maximum where too few rows observe a column, or the columns together. What
/// they cannot tell is then taken from the table: its variances, and no correlation. Components that choose
/// their rows need twice as many. Returns whether correlations were damped.
bool fill_in_for_scarce_rows(const Components& used, Expectation& pass, const FitContext& context,
                             bool chooses_rows, bool was_damped);

}  // namespace patrec::mixture
