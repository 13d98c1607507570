#pragma once

#include <vector>

#include "density/gaussian/em/fit.hpp"
#include "density/gaussian/em/survey.hpp"

// A component can have any likelihood by shrinking onto a value or onto a few rows. Fits are compared without
// that.
namespace patrec::mixture {

/// A component with fewer rows than this has no covariance of its own.
double least_rows(const Components& components);

/// In nats a row: what the components gain from rows that lie exactly on a step, a heap or one value, against
/// being as wide as the step, the rows around the heap, or the column.
double unearned_likelihood(const Fit& fit, const Survey& survey, const FitContext& context);

/// The components that are empty, or that only regularisation holds up for want of rows. If `is_strict`, also
/// those that are singular or have under twice the rows that they need. Wild rows may have a component
/// however few they are, unless noise or heavy tails take them.
std::vector<Index> failed_components(const Fit& fit, const FitContext& context, bool is_strict = false,
                                     bool has_tails = false);

}  // namespace patrec::mixture
