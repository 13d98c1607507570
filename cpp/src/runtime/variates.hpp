#pragma once

#include <cmath>

#include "runtime/random.hpp"

namespace patrec {

/// log(x!) for any x >= 0. Unlike std::lgamma it touches no global, so threads may share it.
double log_factorial(double x);
/// The same for the gamma function of any x > 0.
inline double log_gamma(double x) { return x >= 1 ? log_factorial(x - 1) : log_factorial(x) - std::log(x); }
/// log gamma(x + step) - log gamma(x), which keeps its digits for a large x.
double log_gamma_ratio(double x, double step);

/// Both take a time that grows with the logarithm of the mean, and throw if that is above 1e15.
double draw_binomial(Random& random, double trials, double probability);
double draw_poisson(Random& random, double rate);

}  // namespace patrec
