#pragma once

#include "kernels/svm.hpp"

namespace patrec::svm {

/// Solves a block by an active-set method, whose steps move all the free coefficients together and so do not
/// mind the kernel's condition or rank. Its work is limited and returned in pairwise steps; rounding may stop
/// it short of `tolerance`.
Index optimise_free_set(const kernels::DualBlock& block, double tolerance, Index max_steps);

}  // namespace patrec::svm
