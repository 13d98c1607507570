#pragma once

#include "density/gaussian/moments.hpp"

namespace patrec {

/// The principal axes of one Gaussian, in rows, by descending variance. Each ignored column leaves a
/// row of zeros at the end.
struct PrincipalFrame {
  Vector variances;
  Matrix forward;   ///< the eigenvectors over their deviations, which whiten a centred row
  Matrix backward;  ///< the eigenvectors times their deviations, which undo that
};

PrincipalFrame principal_frame(const GaussianParameters& gaussian);

/// Only the axes in which the rows vary. It takes n^2 d operations for n rows, and forms no covariance.
PrincipalFrame frame_of_rows(const DataView& x, const FitContext& context, const std::vector<Index>& ignored);

/// An axis that owes its variance to a ridge and not to the rows would only magnify noise. It
/// becomes a row of zeros at the end, as a constant column does.
PrincipalFrame without_empty_axes(const PrincipalFrame& frame, const Moments& moments);

}  // namespace patrec
