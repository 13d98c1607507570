#include "density/maxent/column.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>

#include "density/maxent/solver.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"

namespace patrec::maxent {
namespace {

/// Sampling treats the density as flat in each of this many cells of a panel.
constexpr Index kCellsOfPanel = 512;
constexpr Index kMostEdges = 10000;

/// A pole of the density counts as the largest float64, and infinities that cancel as no density.
double tamed(double log_density) {
  if (std::isnan(log_density)) return -kInfinity;
  return log_density == kInfinity ? std::log(std::numeric_limits<double>::max()) : log_density;
}

double polynomial_at(const Vector& coefficients, double t) {
  double value = coefficients.back();
  for (Index k = length(coefficients) - 2; k >= 0; --k) value = value * t + coefficients[k];
  return tamed(value);
}

Vector log_densities_at(const Constraints& constraints, const Vector& coefficients, const Vector& points) {
  Vector result(points.size(), coefficients[0]);
  if (constraints.features == nullptr) {
    for (Index i = 0; i < length(points); ++i) result[i] = polynomial_at(coefficients, points[i]);
    return result;
  }
  const Matrix features = evaluate(constraints.features, constraints.count, points);
  for (Index i = 0; i < length(points); ++i) {
    for (Index k = 0; k < constraints.count; ++k) result[i] += coefficients[k + 1] * features(k, i);
    result[i] = tamed(result[i]);
  }
  return result;
}

}  // namespace

bool Constraints::contains(double value) const {
  return support.empty() ? domain.contains(value) : std::binary_search(support.begin(), support.end(), value);
}

double ColumnDensity::entropy() const {
  return -std::inner_product(means.begin(), means.end(), coefficients.begin() + 1, coefficients[0]);
}

void ColumnDensity::add_log_densities(const Constraints& constraints, Span<const double> values,
                                      double* out) const {
  if (is_ignored()) return;
  if (constraints.features == nullptr) {
    for (Index i = 0; i < values.size(); ++i) {
      out[i] += constraints.contains(values[i]) ? polynomial_at(coefficients, (values[i] - origin) / scale)
                                                : -kInfinity;
    }
    return;
  }
  // The user's functions need not be defined outside the domain.
  Vector inside;
  std::copy_if(values.begin(), values.end(), std::back_inserter(inside),
               [&](double value) { return constraints.contains(value); });
  const Vector scores = log_densities_at(constraints, coefficients, inside);
  auto next = scores.begin();
  for (Index i = 0; i < values.size(); ++i) out[i] += constraints.contains(values[i]) ? *next++ : -kInfinity;
}

Vector ColumnDensity::draw(const Constraints& constraints, Index n_samples, Random& random) const {
  Vector samples(n_samples, origin);
  if (is_ignored()) return samples;
  Vector centres;
  Vector widths;
  for (const double value : constraints.support) {
    centres.push_back((value - origin) / scale);
    widths.push_back(1);
  }
  for (Index panel = 0; panel + 1 < length(edges); ++panel) {
    const double width = (edges[panel + 1] - edges[panel]) / kCellsOfPanel;
    for (Index cell = 0; cell < kCellsOfPanel; ++cell) {
      centres.push_back(edges[panel] + (static_cast<double>(cell) + 0.5) * width);
      widths.push_back(width);
    }
  }
  Vector cumulative = log_densities_at(constraints, coefficients, centres);
  const double top = *std::max_element(cumulative.begin(), cumulative.end());
  double total = 0;
  for (Index i = 0; i < length(centres); ++i) {
    total += widths[i] * std::exp(cumulative[i] - top);
    cumulative[i] = total;
  }
  require(total > 0 && std::isfinite(total), "the density has no mass to sample from");
  for (Index i = 0; i < n_samples; ++i) {
    if (i % 4096 == 0) check_interrupt();
    const Index cell = random.pick(cumulative);
    if (constraints.support.empty()) {
      const double t = centres[cell] + (random.uniform() - 0.5) * widths[cell];
      samples[i] = std::clamp(origin + scale * t, constraints.domain.low, constraints.domain.high);
    } else {
      samples[i] = constraints.support[cell];
    }
  }
  return samples;
}

State ColumnDensity::state() const {
  State state;
  state.set("origin", origin).set("scale", scale).set("means", means);
  state.set("coefficients", coefficients).set("edges", edges);
  return state;
}

ColumnDensity ColumnDensity::from_state(const Constraints& constraints, const State& state) {
  ColumnDensity density{state["origin"].real(), state["scale"].real(),
                        state["means"].vector(constraints.count),
                        state["coefficients"].vector(constraints.count + 1), state["edges"].vector()};
  require(std::isfinite(density.origin) && std::isfinite(density.scale) && density.scale >= 0,
          "origin and scale must be finite, and scale not negative");
  require_finite("means", density.means);
  require_finite("coefficients", density.coefficients);
  require_finite("edges", density.edges);
  const Index n_edges = length(density.edges);
  const bool has_panels = constraints.support.empty() && !density.is_ignored();
  require(has_panels ? n_edges >= 2 && n_edges <= kMostEdges : n_edges == 0, "a density cannot have ",
          n_edges, " edges");
  require(std::is_sorted(density.edges.begin(), density.edges.end()), "edges must ascend");
  return density;
}

}  // namespace patrec::maxent
