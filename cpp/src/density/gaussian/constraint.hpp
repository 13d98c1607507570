#pragma once

#include "density/gaussian/parameters.hpp"

// A family of covariances as an M step (Celeux and Govaert, 1995).
namespace patrec {

/// Which parts of their covariances the Gaussians of a family have to themselves.
struct Constraint {
  explicit Constraint(CovarianceType type);

  /// Whether the family asks for more than its storage does.
  bool binds() const { return binds_; }
  bool is_shared() const { return volume == 'E' && shape != 'V' && orientation != 'V'; }
  /// Of `count` covariances.
  Index n_parameters(Index count, Index dims) const;

  // 'E' for equal, 'V' for varying, 'I' for the identity's.
  char volume;
  char shape;
  char orientation;

 private:
  bool binds_;
};

/// Replaces each group's own covariance, held as `storage_of(type)`, by the likeliest of the family. A common
/// orientation has no closed form: from `previous`, which may be null and is of the family, it is only
/// improved.
void constrain(GaussianParameters& gaussians, CovarianceType type, const Vector& weights,
               const FitContext& context, const GaussianParameters* previous = nullptr);

}  // namespace patrec
