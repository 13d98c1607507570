#pragma once

#include <vector>

#include "compose/mixture/runs.hpp"
#include "patrec/mixture.hpp"

namespace patrec::mixture {

inline bool is_started_by_user(const GaussianMixtureOptions& options) {
  return !options.means_init.empty() || !options.weights_init.empty() || !options.precisions_init.empty();
}

/// Fits a mixture of one size and covariance type.
Fit fit_structure(SampledData& data, const GaussianMixtureOptions& options, Index count, CovarianceType type,
                  const Shortcuts& shortcuts = {});

/// Fits every size and type that the options leave open, lists them in `candidates`, and returns
/// the one of least criterion that did not collapse.
Fit select_structure(Data& rows, const GaussianMixtureOptions& options,
                     std::vector<MixtureCandidate>& candidates);

/// What ICL adds to BIC: minus twice the log of each row's highest responsibility, summed by weight.
double overlap_of(const Components& components, const DataView& x);

PATREC_API State candidates_state(const std::vector<MixtureCandidate>& candidates);
std::vector<MixtureCandidate> candidates_from_state(const State& state);

}  // namespace patrec::mixture
