#pragma once

#include "density/gaussian/em/fit.hpp"

namespace patrec::mixture {

/// Runs EM. Each component that fails then takes half of a large one, for as long as that leaves fewer
/// failures.
Fit run_with_recovery(Data& data, const Update& update, Fit start, const Stopping& stopping);

}  // namespace patrec::mixture
