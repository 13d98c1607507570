#pragma once

#include <functional>

#include "compose/mixture/start.hpp"

// Whole runs of EM for a Gaussian mixture of one structure.
namespace patrec::mixture {

/// What a search over structures adds to a fit.
struct Shortcuts {
  std::vector<Components> guesses;              ///< for search_start
  std::function<bool(const Fit&)> is_hopeless;  ///< of the best short run, which is then not taken further
};

/// The best of short runs on the sample, from the `guesses` or else from k-means.
Fit search_start(SampledData& data, const Update& update, Index count, Random& random,
                 const std::vector<Components>& guesses);
/// Each component that fails takes half of the heaviest, for as long as that leaves fewer failures.
Fit run_with_recovery(Data& data, const Update& update, Fit start, const Stopping& stopping);

/// The best of `n_init` runs.
Fit fit_mixture(SampledData& data, const Update& update, Index count, const Shortcuts& shortcuts = {});

/// One run from an earlier fit of the same structure.
Fit continue_mixture(Data& data, const Update& update, const MixtureOptions& options, const Fit& earlier);

/// Throws unless the options and the data suit the mixture from which `what` is to go on.
void require_same_structure(const char* what, const MixtureOptions& options, const Fit& earlier, Index dims);

}  // namespace patrec::mixture
