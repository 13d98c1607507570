#pragma once

#include "density/gaussian/em/fit.hpp"
#include "em/merit.hpp"

// A Gaussian can reach any likelihood by shrinking onto a value or a few rows, which must not count.
namespace patrec::mixture {

/// What each column shows by itself, in a small sample of the rows.
struct Survey {
  Survey(const DataView& x, const FitContext& context);
  /// The variances that a component with this mean needs, so as to owe nothing to a heap.
  Vector least_variances(const double* mean) const;

  /// Values that far more rows share than share their neighbours, each with the variance of the rows around.
  std::vector<std::vector<std::pair<double, double>>> heaps;
  std::vector<bool>
      is_far;        ///< of each row: twice the range of the middle four fifths beyond it, in some column
  Vector plainness;  ///< near 1 for one mode, and small for deep valleys or wild values
};

/// A component with fewer rows than this has no covariance of its own.
double least_rows(const Components& components);
/// In nats a row: the gain from rows that lie exactly on a step, a heap or one value.
double unearned_likelihood(const Fit& fit, const Survey& survey, const FitContext& context);
/// Those that are empty, or that a repair holds up for want of rows; if `is_strict`, also those with under
/// twice the rows they need, points, and small singular ones. Wild rows may have one, unless noise or tails
/// take them.
std::vector<Index> failed_components(const Fit& fit, const FitContext& context, bool is_strict = false,
                                     bool has_tails = false);
em::Merit merit_of(const Fit& fit, const Update& update, const Survey& survey);

/// With gaps the likelihood has no maximum where too few rows observe a column, or the columns together. What
/// they cannot tell is then taken from the table: its variances, and no correlation. Components that choose
/// their rows need twice as many. Returns whether correlations were damped.
bool fill_in_for_scarce_rows(const Components& used, Expectation& pass, const FitContext& context,
                             bool chooses_rows, bool was_damped);

}  // namespace patrec::mixture
