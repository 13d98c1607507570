#include "density/maxent/quadrature.hpp"
#include "runtime/lazy.hpp"

#include <algorithm>
#include <cmath>

namespace patrec::maxent {
namespace {

/// The rule on [-1, 1]: Newton's method finds the roots of the Legendre polynomial.
Quadrature gauss_legendre() {
  constexpr int kOrder = Quadrature::kPanelPoints;
  Quadrature rule;
  for (int i = 0; i < kOrder; ++i) {
    double x = -std::cos(kPi * (i + 0.75) / (kOrder + 0.5));
    double slope = 1;
    for (int step = 0; step < 6; ++step) {
      double lower = 1;
      double value = x;
      for (int n = 2; n <= kOrder; ++n) {
        const double higher = ((2 * n - 1) * x * value - (n - 1) * lower) / n;
        lower = value;
        value = higher;
      }
      slope = kOrder * (lower - x * value) / (1 - x * x);
      x -= value / slope;
    }
    rule.points.push_back(x);
    rule.weights.push_back(2 / ((1 - x * x) * slope * slope));
  }
  return rule;
}

}  // namespace

Quadrature Quadrature::on_panels(const Vector& edges) {
  // Never destroyed: a thread may still be at work when the program ends.
  static const auto* const kept = new Lazy<Quadrature>();
  const Quadrature& rule = kept->get(gauss_legendre);
  Quadrature result;
  for (Index panel = 0; panel + 1 < length(edges); ++panel) {
    const double half = 0.5 * (edges[panel + 1] - edges[panel]);
    for (Index i = 0; i < kPanelPoints; ++i) {
      result.points.push_back(edges[panel] + half * (1 + rule.points[i]));
      result.weights.push_back(half * rule.weights[i]);
    }
  }
  return result;
}

Vector graded_edges(Interval domain, double centre, double scale, int octaves) {
  const double reach = std::ldexp(scale, octaves);
  const double low = std::isfinite(domain.low) ? domain.low : centre - reach;
  const double high = std::isfinite(domain.high) ? domain.high : centre + reach;
  Vector edges{low, high};
  // A sliver of a panel would have points that round to the end, where a feature may be infinite.
  const auto add = [&](double edge) {
    if (edge - low > scale / 64 && high - edge > scale / 64) edges.push_back(edge);
  };
  add(centre);
  for (int octave = 0; std::ldexp(scale, octave) < std::max(centre - low, high - centre); ++octave) {
    add(centre - std::ldexp(scale, octave));
    add(centre + std::ldexp(scale, octave));
  }
  std::sort(edges.begin(), edges.end());
  edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
  return edges;
}

}  // namespace patrec::maxent
