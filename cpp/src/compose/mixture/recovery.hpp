#pragma once

#include "density/gaussian/em/fit.hpp"
#include "patrec/mixture.hpp"

namespace patrec::mixture {

/// A component with less weight than this has too few rows for a covariance of its own.
double least_rows(const Components& components);
/// The components that are empty, or were left too few rows for a covariance and had it repaired.
std::vector<Index> failed_components(const Fit& fit);
/// Fewer failed components come first, since a collapse makes the likelihood as high as one likes.
bool is_better(const Fit& fit, const Fit& other, const Update& update);

/// Runs EM, and runs it again with failed components started elsewhere for as long as that helps.
Fit run_with_recovery(Data& data, const Update& update, Fit start, const Stopping& stopping);

/// The share of a column's variance below which a component holds one value of it. Gaps carry the
/// floor of one step into the moments of the next.
inline double flat_share(const FitContext& context) {
  return context.has_missing ? kVarianceFloor : kEpsilon;
}
/// Whether a column has just two values.
bool is_flag(const FitContext& context, Index col);
enum class Columns : std::uint8_t { flags, others };
/// In nats a row, what components gain by holding one value of a column, against being as wide as
/// the rest of that column or, in a flag, as the column. It comes from the variance floor and
/// not from the rows, so comparisons leave it out.
/// Components of `most_rows` or more keep their gain.
double unearned_likelihood(const Fit& fit, const FitContext& context, Columns columns,
                           double most_rows = kInfinity);

}  // namespace patrec::mixture
