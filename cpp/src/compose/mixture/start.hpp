#pragma once

#include "compose/mixture/sampled_data.hpp"
#include "runtime/random.hpp"

namespace patrec::mixture {

/// From given parameters or labels, or by scikit-learn's `init_params`. By default it is the best of short
/// runs on the sample, from the `guesses` or else from k-means.
Fit find_start(SampledData& data, const Update& update, Index count, Random& random,
               const std::vector<Components>& guesses);
/// Each component that fails takes half of the heaviest, for as long as that leaves fewer failures.
Fit run_with_recovery(Data& data, const Update& update, Fit start, const Stopping& stopping);

}  // namespace patrec::mixture
