#pragma once

#include "density/gaussian/em/fit.hpp"
#include "density/gaussian/em/survey.hpp"

// A component can reach any likelihood by shrinking onto a value or a few rows, which must not count.
namespace patrec::mixture {

/// A component with fewer rows than this has no covariance of its own.
double least_rows(const Components& components);
/// In nats a row: the gain from rows that lie exactly on a step, a heap or one value.
double unearned_likelihood(const Fit& fit, const Survey& survey, const FitContext& context);
/// Those that are empty, or that a repair holds up for want of rows; if `is_strict`, also the singular ones
/// and those with under twice the rows they need. Wild rows may have one, unless noise or tails take them.
std::vector<Index> failed_components(const Fit& fit, const FitContext& context, bool is_strict = false,
                                     bool has_tails = false);

}  // namespace patrec::mixture
