#pragma once

#include "model/bounds.hpp"

// Polynomials are coefficients from the constant up, and moments are E t, E t^2, ...
namespace patrec::maxent {

/// The polynomial q with q(t) = p(origin + scale * t).
Vector substitute(Vector p, double origin, double scale);

/// The moments of origin + scale * t.
Vector transform_moments(const Vector& moments, double origin, double scale);

/// The order of the first moment that no density on the domain can have, given the lower ones; or 0.
Index first_impossible_moment(const Vector& moments, Interval domain);

/// Whether the polynomial is sure to fall without limit from `start` on, in a direction of 1 or -1.
bool falls_beyond(const Vector& p, double start, double direction);

}  // namespace patrec::maxent
