#include "density/maxent/solver.hpp"

#include <algorithm>
#include <cmath>

#include "density/maxent/dual.hpp"
#include "density/maxent/polynomial.hpp"
#include "density/maxent/quadrature.hpp"
#include "runtime/fail.hpp"

namespace patrec::maxent {
namespace {

using Outcome = Solution::Outcome;

constexpr Index kPoints = Quadrature::kPanelPoints;
/// A share of the mass, or of a mean's scale, that may be lost in one panel.
constexpr double kNegligible = 1e-12;
constexpr int kMostRefinements = 400;
constexpr int kMostFailures = 30;
constexpr Index kMostPanels = 2000;
/// Near a pole at 0, the points of a narrower panel would underflow.
constexpr double kNarrowestPanel = 1e-300;
/// How far an unbounded domain is followed, in octaves. Powers lose their precision beyond the
/// first limit; the second is for features that give heavy tails.
constexpr int kFirstOctaves = 6;
constexpr int kMostPowerOctaves = 18;
constexpr int kMostFeatureOctaves = 192;

Matrix excess_at(const Problem& problem, const Vector& points) {
  const Index count = length(problem.targets);
  const Matrix values = evaluate(problem.features, count, points);
  Matrix excess(count, length(points));
  for (Index k = 0; k < count; ++k) {
    for (Index i = 0; i < length(points); ++i) excess(k, i) = values(k, i) - problem.targets[k];
  }
  return excess;
}

Dual dual_on(const Problem& problem, const Vector& edges, const Vector& multipliers) {
  Quadrature rule = Quadrature::on_panels(edges);
  for (double& weight : rule.weights) weight = std::log(weight);
  Dual dual(excess_at(problem, rule.points), std::move(rule.weights));
  dual.set_multipliers(multipliers);
  return dual;
}

/// The mass of some points, then their part in the mean of each feature's excess over `scales`.
Vector integrals(const Dual& dual, Index first, Index count, const Vector& scales) {
  Vector totals(scales.size() + 1);
  for (Index i = first; i < first + count; ++i) {
    totals[0] += dual.masses()[i];
    for (Index k = 0; k < length(scales); ++k)
      totals[k + 1] += dual.masses()[i] * dual.excess()(k, i) / scales[k];
  }
  return totals;
}

/// Where to split a panel. One at the end of the domain, where the density may be singular, is cut short.
double cut_of(const Problem& problem, double low, double high) {
  const double share = low == problem.domain.low ? 0.125 : high == problem.domain.high ? 0.875 : 0.5;
  return low + share * (high - low);
}

/// Splits each panel whose integrals change when it is split. False if there is none.
bool refine(const Problem& problem, const Dual& dual, Vector& edges, bool is_matched) {
  // What the dual could not match is rounding, which no split removes.
  const double noise = is_matched ? 10 * dual.mismatch() : 0.0;
  Vector finer{edges.front()};
  for (Index panel = 0; panel + 1 < length(edges); ++panel) {
    finer.push_back(cut_of(problem, edges[panel], edges[panel + 1]));
    finer.push_back(edges[panel + 1]);
  }
  const Dual check = dual_on(problem, finer, dual.multipliers());
  const double log_ratio = check.value() - dual.value();
  Vector kept{edges.front()};
  for (Index panel = 0; panel + 1 < length(edges); ++panel) {
    const Vector whole = integrals(dual, panel * kPoints, kPoints, dual.scales());
    const Vector parts = integrals(check, 2 * panel * kPoints, 2 * kPoints, dual.scales());
    bool differs = false;
    for (Index k = 0; k < length(whole); ++k) {
      const double part = parts[k] * std::exp(std::min(log_ratio, 700.0));
      differs = differs || std::abs(whole[k] - part) > kNegligible + noise * std::abs(whole[k]);
    }
    const double high = edges[panel + 1];
    const bool has_room = high - edges[panel] > std::max(1e4 * kEpsilon * std::abs(high), kNarrowestPanel);
    if (differs && has_room) kept.push_back(finer[2 * panel + 1]);
    kept.push_back(high);
  }
  const bool has_grown = kept.size() > edges.size();
  edges = std::move(kept);
  return has_grown;
}

/// High coefficients that are mere rounding would still decide whether the density can be integrated.
void drop_idle_powers(Dual& dual) {
  const double allowed = std::max(1e-9, dual.mismatch());
  for (Index k = length(dual.multipliers()) - 1; k >= 0 && std::abs(dual.multipliers()[k]) < 1e-8; --k) {
    Vector before = dual.multipliers();
    Vector lower = before;
    lower[k] = 0;
    dual.set_multipliers(std::move(lower));
    if (dual.mismatch() <= allowed) continue;
    dual.set_multipliers(std::move(before));
    return;
  }
}

/// Whether nothing lies in or beyond the outermost panel of each unbounded side.
bool has_died_out(const Problem& problem, const Dual& dual, const Vector& edges) {
  Vector polynomial{0};
  polynomial.insert(polynomial.end(), dual.multipliers().begin(), dual.multipliers().end());
  const auto is_dead = [&](Index panel, double edge, double direction) {
    const Vector totals = integrals(dual, panel * kPoints, kPoints, dual.scales());
    return std::all_of(totals.begin(), totals.end(),
                       [](double total) { return std::abs(total) < kNegligible; }) &&
           (problem.features != nullptr || falls_beyond(polynomial, edge, direction));
  };
  return (std::isfinite(problem.domain.low) || is_dead(0, edges.front(), -1)) &&
         (std::isfinite(problem.domain.high) || is_dead(length(edges) - 2, edges.back(), 1));
}

/// Starts from an earlier solution, which is `unmatched` if there is none.
Solution solve_within(const Problem& problem, int octaves, const Solution& earlier) {
  Solution latest{Outcome::unmatched, earlier.multipliers, 0, {}};
  Vector edges = graded_edges(problem.domain, problem.centre, problem.scale, octaves);
  const bool has_powers = problem.features == nullptr;
  if (!has_powers) {
    // Around a pole or a narrow peak, the means may be out of reach without the earlier refinements.
    edges.insert(edges.end(), earlier.edges.begin(), earlier.edges.end());
    std::sort(edges.begin(), edges.end());
    edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
  }
  // Once powers were matched, a failure is one of precision, which more points do not cure. Features
  // may have been matched by one lucky point in a peak that is still too narrow for the panels.
  int failures_left = has_powers && earlier.outcome != Outcome::unmatched ? 0 : kMostFailures;
  for (int round = 0; round < kMostRefinements && length(edges) < kMostPanels && length(edges) > 1; ++round) {
    Dual dual = dual_on(problem, edges, problem.start);
    dual.approach(latest.multipliers);
    const bool is_matched = dual.solve();
    if (is_matched) {
      if (has_powers) failures_left = 0;
      if (has_powers && !has_died_out(problem, dual, edges)) drop_idle_powers(dual);
      latest.multipliers = dual.multipliers();
      latest.edges = edges;
      latest.outcome = has_died_out(problem, dual, edges) ? Outcome::unmatched : Outcome::unattained;
    } else if (failures_left-- == 0) {
      break;
    }
    // A failure leaves the mass on the points that came nearest, which is where more are needed.
    if (refine(problem, dual, edges, is_matched)) continue;
    if (!is_matched || latest.outcome == Outcome::unattained) break;
    return {Outcome::solved, latest.multipliers, dual.value(), edges};
  }
  return latest;
}

}  // namespace

Matrix evaluate(const FeatureFunctions* features, Index count, Span<const double> points) {
  const Index n = points.size();
  Matrix values(features != nullptr ? features->count() : count, n);
  if (features == nullptr) {
    for (Index k = 0; k < count; ++k) {
      for (Index i = 0; i < n; ++i) values(k, i) = k == 0 ? points[i] : points[i] * values(k - 1, i);
    }
    return values;
  }
  if (n > 0) features->evaluator()(points, values.data());
  for (Index at = 0; at < values.size(); ++at) {
    if (!std::isnan(values[at])) continue;
    fail("features[", at / n, "] is NaN at x = ", points[at % n], "; give bounds within which it is defined");
  }
  return values;
}

Solution solve(const Problem& problem) {
  if (!problem.support.empty()) {
    Dual dual(excess_at(problem, problem.support), Vector(problem.support.size()));
    const bool is_matched = dual.solve();
    return {is_matched ? Outcome::solved : Outcome::unmatched, dual.multipliers(), dual.value(), {}};
  }
  const bool is_bounded = std::isfinite(problem.domain.low) && std::isfinite(problem.domain.high);
  const bool has_powers = problem.features == nullptr;
  Solution best{Outcome::unmatched, problem.start, 0, {}};
  for (int octaves = kFirstOctaves; octaves <= (has_powers ? kMostPowerOctaves : kMostFeatureOctaves);
       octaves += has_powers ? 4 : octaves) {
    Solution solution = solve_within(problem, octaves, best);
    if (solution.outcome == Outcome::solved || is_bounded) return solution;
    if (solution.outcome == Outcome::unmatched && best.outcome == Outcome::unattained) break;
    best = std::move(solution);
  }
  return best;
}

}  // namespace patrec::maxent
