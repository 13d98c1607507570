#pragma once

#include "density/parzen/window_shape.hpp"

// Windows under the haversine metric. A place is a latitude and a longitude in radians, and a
// window's radius is an angle.
namespace patrec::sphere {

/// The columns of a place as a unit vector.
inline constexpr Index kVectorCols = 3;

/// Throws unless `place`, which is row `row` of `x`, has a latitude that exists.
void require_place(const double* place, const DataView& x, Index row);
/// Rewrites a place as a unit vector.
void to_vector(double* place);
/// The log of a window's integral over the unit sphere.
double log_integral(const WindowShape& shape, double radius);
/// Moves a place by a draw from the window around it.
void displace(double* place, const WindowShape& shape, double radius, Random& random);

}  // namespace patrec::sphere
