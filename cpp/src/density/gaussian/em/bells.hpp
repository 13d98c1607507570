#pragma once

#include "em/family.hpp"
#include "patrec/covariance_type.hpp"

namespace patrec::mixture {

/// Gaussians or Student's densities as one family: each tile of rows is packed once for them all. `freedom`
/// is infinite for Gaussians, and empty if each member is to find its own.
std::shared_ptr<const em::Family> bell_family(const DataView& x, const FitContext& context, Index count,
                                              CovarianceType type, std::optional<double> freedom);

}  // namespace patrec::mixture
