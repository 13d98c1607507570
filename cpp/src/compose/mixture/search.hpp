#pragma once

#include "compose/mixture/start.hpp"
#include "em/merit.hpp"

namespace patrec::mixture {

em::Merit merit_of(const Fit& fit, const Update& update, SampledData& data);
/// The best of short runs on the sample, from the `guesses` or else from k-means.
Fit search_start(SampledData& data, const Update& update, Index count, Random& random,
                 const std::vector<Components>& guesses);
/// Each component that fails takes half of a large one, for as long as that leaves fewer failures.
Fit run_with_recovery(Data& data, const Update& update, Fit start, const Stopping& stopping);

}  // namespace patrec::mixture
