#pragma once

#include "density/parzen/distinct_rows.hpp"

namespace patrec {

/// The covariance of the Gaussian window with the least asymptotic integrated squared error, from an estimate
/// of the density's curvature. In one column it is the rule of Sheather and Jones (1991), and in two the
/// two-stage rule of Duong and Hazelton (2003) on sphered rows. Each column varies, and was recorded in its
/// step, or 0.
Matrix plug_in_covariance(const DistinctRows& rows, const Vector& steps, bool is_diagonal);

}  // namespace patrec
