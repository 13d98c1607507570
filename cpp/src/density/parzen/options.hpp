#pragma once

#include "patrec/parzen.hpp"

namespace patrec {

/// Reads what `bandwidth_state` wrote. The values are not checked.
Bandwidth read_bandwidth(const State& state);

}  // namespace patrec
