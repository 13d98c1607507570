#pragma once

#include "density/parzen/distinct_rows.hpp"

namespace patrec {

inline constexpr int kHighestDerivative = 6;

/// The mean, over all pairs of rows, of the derivatives of an even order of a round normal density with the
/// deviation `pilot`. Each estimates the integral of a density times that derivative of it. Entry k is taken
/// k times along the last of two columns; one column has one entry. The rows are in the order of their first
/// column, and are binned, so the time is linear and the error about 1%.
Vector curvatures(const DistinctRows& data, double pilot, int order);

}  // namespace patrec
