#pragma once

#include "patrec/parzen.hpp"

namespace patrec {

/// Reads what `bandwidth_state` wrote. The values are not checked.
Bandwidth bandwidth_from(const State& state);

}  // namespace patrec
