#pragma once

#include "compose/mixture/start.hpp"
#include "patrec/mixture.hpp"

namespace patrec::mixture {

inline bool is_started_by_user(const GaussianMixtureOptions& options) {
  return !options.means_init.empty() || !options.weights_init.empty() || !options.precisions_init.empty();
}

/// Fits a mixture of one size and covariance type.
Fit fit_structure(Starts& starts, const GaussianMixtureOptions& options, Index count, CovarianceType type);

/// Fits every size and type that the options leave open, lists them in `candidates`, and returns
/// the one of least BIC that did not collapse.
Fit select_by_bic(Data& data, const GaussianMixtureOptions& options,
                  std::vector<MixtureCandidate>& candidates);

double bic_of(double log_likelihood, Index n_parameters, double rows);

State candidates_state(const std::vector<MixtureCandidate>& candidates);
std::vector<MixtureCandidate> candidates_from_state(const State& state);

}  // namespace patrec::mixture
