#pragma once

#include "density/gaussian/parameters.hpp"

namespace patrec::mixture {

/// For each column alone, how many times less variance its best cut into at most `count` parts leaves
/// than that of a uniform column does. It is about 1 for a column of one mode, and exactly 1 for one of
/// few values. `standard` holds the columns' means and variances.
Vector clumping_of(const DataView& x, const GaussianParameters& standard, Index count);

}  // namespace patrec::mixture
