#pragma once

#include "compose/mixture/sampled_data.hpp"
#include "density/gaussian/em/fit.hpp"
#include "runtime/random.hpp"

namespace patrec::mixture {

Fit after_m_step(const Update& update, Moments moments, const Components& guess);
/// An M step from the rows as a guess shares them out.
Fit start_from(Data& data, const Update& update, const Components& guess);

/// From given parameters or labels, or by scikit-learn's `init_params`; nothing if that is left to a search.
std::optional<Fit> start_as_asked(SampledData& data, const Update& update, Index count, Random& random);

}  // namespace patrec::mixture
