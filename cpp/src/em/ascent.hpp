#pragma once

#include "em/assignment.hpp"
#include "em/family.hpp"
#include "em/loop.hpp"

namespace patrec::em {

/// A family and the chances of an assignment, and how EM came to them.
struct Ascent {
  std::shared_ptr<const Family> family;
  Matrix chances;
  Vector shares = {};  ///< of the weight that each member had in the last M step
  Climb climb = {};    ///< its objectives are mean log-likelihoods

  double log_likelihood() const { return climb.objectives.empty() ? -kInfinity : climb.objectives.back(); }
  Merit merit() const { return family->merit(log_likelihood()); }
};

/// Runs EM for any family under any assignment. Both must be about the same rows. It holds one Table, and
/// three if it is accelerated. A chance that starts at 0 stays there, and no other reaches it.
Ascent ascend(const Assignment& assignment, Ascent start, const Stopping& stopping);

/// Chances that are not 0, less one for each of their rows.
Index free_chances(const Matrix& chances);

}  // namespace patrec::em
