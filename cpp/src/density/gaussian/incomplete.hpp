#pragma once

#include "density/gaussian/moments.hpp"
#include "density/gaussian/regularise.hpp"
#include "patrec/gaussian_classifiers.hpp"
#include "runtime/function_ref.hpp"

// Fits of Gaussians to groups of rows with gaps. Each route ends in the moments that the complete
// rows are expected to have, from which a fit goes on as it would without gaps.
namespace patrec {

/// Throws, naming the first column of `x` in which the context has no value.
void require_observed_columns(const FitContext& context, const DataView& x);
/// For a fit in parts, where later rows may yet observe them: makes such columns constant, and
/// returns a note that names them, if there are any.
std::optional<std::string> ignore_unobserved_columns(FitContext& context);
/// group_moments for a fit in parts, which can take gaps only if the form is diagonal.
Moments mergeable_moments(const DataView& x, Span<const std::int32_t> groups, Index n_groups, Scatter form);

/// The maximum of the likelihood under a diagonal or spherical structure, which has a closed form.
/// A column that a group never observes gets the context's mean and, unless the structure shares
/// one, its variance. One that it observes once gets that variance too.
Moments filled_moments(const Moments& observed, CovarianceStructure structure, const FitContext& context);

/// Rows with gaps, and the moments of what they observe.
struct IncompleteRows {
  const DataView& x;
  Span<const std::int32_t> groups;  ///< as for group_moments
  const Moments& observed;
  const FitContext& context;
};

struct ExpectedMoments {
  Moments moments;
  Repairs repairs;  ///< those that the last step needed
  bool converged = true;
  bool is_damped = false;

  /// What the user should know of the run, if anything.
  std::optional<Note> note() const;
};

/// Runs EM, with `estimate` as its M step, for a `form` that is not diagonal. If it drifts
/// towards a singular matrix, correlations are damped from then on, as density/gaussian/em/remedies.hpp says.
ExpectedMoments expected_moments(const IncompleteRows& rows, Scatter form,
                                 FunctionRef<GaussianParameters(const Moments&)> estimate);

/// Moments from which to choose a shrinkage or a structure: those of a short run whose correlations
/// are damped as if there were one more uncorrelated row for each column, so that scarce rows do
/// not make it degenerate. Any form will do.
Moments pilot_moments(const IncompleteRows& rows, Scatter form);

}  // namespace patrec
