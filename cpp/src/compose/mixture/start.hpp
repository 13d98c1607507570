#pragma once

#include <vector>

#include "compose/mixture/sampled_data.hpp"
#include "density/gaussian/em/fit.hpp"
#include "em/merit.hpp"

namespace patrec::mixture {

em::Merit merit_of(const Fit& fit, const Update& update, SampledData& data);

/// What the user gave or the options ask for; by default the best of short runs on the sample, each from
/// k-means in other units, and every other one without the rows that seem to be noise. If there are
/// `guesses`, the short runs begin with those. Distinct attempts draw distinct numbers.
Fit find_start(SampledData& data, const Update& update, Index count, Index attempt,
               const std::vector<Components>& guesses);

}  // namespace patrec::mixture
