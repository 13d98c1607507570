#include "density/maxent/polynomial.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "linalg/linalg.hpp"

namespace patrec::maxent {
namespace {

/// The mean of t^power p(t).
double mean_of(const Vector& p, Index power, const Vector& moments) {
  double total = 0;
  for (Index k = 0; k < length(p); ++k) total += p[k] * (k + power == 0 ? 1.0 : moments[k + power - 1]);
  return total;
}

/// Whether p(t) q(t)^2 has a positive mean for every q that keeps the product's degree at `order`.
bool has_positive_squares(const Vector& p, Index order, const Vector& moments) {
  const Index size = (order - length(p) + 1) / 2 + 1;
  Matrix hankel(size, size);
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j < size; ++j) hankel(i, j) = mean_of(p, i + j, moments);
  }
  const double corner = hankel(size - 1, size - 1);
  // A pivot that is mere rounding means that the moments are those of a few point masses.
  return linalg::cholesky(hankel.data(), size) && std::pow(hankel(size - 1, size - 1), 2) > 1e-13 * corner;
}

}  // namespace

Vector substitute(Vector p, double origin, double scale) {
  double power = 1;
  for (Index k = 0; k < length(p); ++k) {
    for (Index j = length(p) - 2; j >= k; --j) p[j] += origin * p[j + 1];
    p[k] *= power;
    power *= scale;
  }
  return p;
}

Vector transform_moments(const Vector& moments, double origin, double scale) {
  Vector result;
  for (Index order = 1; order <= length(moments); ++order) {
    Vector monomial(order + 1);
    monomial.back() = 1;
    result.push_back(mean_of(substitute(monomial, origin, scale), 0, moments));
  }
  return result;
}

// The conditions of Hamburger, Stieltjes and Hausdorff: a polynomial that is positive on the domain
// has a positive mean.
Index first_impossible_moment(const Vector& moments, Interval domain) {
  const auto [low, high] = domain;
  for (Index order = 1; order <= length(moments); ++order) {
    std::vector<Vector> factors;
    if (order % 2 == 0) {
      factors.push_back({1});
      if (std::isfinite(low * high)) factors.push_back({-low * high, low + high, -1});
    } else {
      if (std::isfinite(low)) factors.push_back({-low, 1});
      if (std::isfinite(high)) factors.push_back({high, -1});
    }
    for (const Vector& factor : factors) {
      if (!has_positive_squares(factor, order, moments)) return order;
    }
  }
  return 0;
}

bool falls_beyond(const Vector& p, double start, double direction) {
  const Vector outwards = substitute(p, start, direction);
  return std::all_of(outwards.begin() + 1, outwards.end(), [](double term) { return term <= 0; }) &&
         std::accumulate(outwards.begin() + 1, outwards.end(), 0.0) < 0;
}

}  // namespace patrec::maxent
