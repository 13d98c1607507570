#include <algorithm>
#include <array>
#include <cmath>

#include "decision/analysis/problem.hpp"
#include "runtime/parallel.hpp"

namespace patrec::analysis {
namespace {

constexpr Index kProbes = 4096;
constexpr Index kLeastClassProbes = 128;
constexpr int kTailDoublings = 40;
constexpr Index kMaxPanels = 300'000;
constexpr double kPanelTolerance = 1e-12;
constexpr double kMassTolerance = 1e-7;

// The 7-point Kronrod extension of the 4-point Lobatto rule on [-1, 1]. Both take in the ends, so a
// decision boundary or an edge of a density cannot hide beside one.
constexpr Index kNodes = 7;
constexpr std::array<double, kNodes> kAbscissae = {
    -1, -0.816496580927726, -0.4472135954999579, 0, 0.4472135954999579, 0.816496580927726, 1};
constexpr std::array<double, kNodes> kFineWeights = {77.0 / 1470,  432.0 / 1470, 625.0 / 1470, 672.0 / 1470,
                                                     625.0 / 1470, 432.0 / 1470, 77.0 / 1470};
constexpr std::array<double, kNodes> kCoarseWeights = {1.0 / 6, 0, 5.0 / 6, 0, 5.0 / 6, 0, 1.0 / 6};
// Both rules are blind to what is odd about the middle, such as two equal steps. These weights see it,
// and give 0 for polynomials up to degree 4.
constexpr std::array<double, kNodes> kOddWeights = {
    0.07 / kAbscissae[0], -0.12 / kAbscissae[1], 0.05 / kAbscissae[2], 0,
    0.05 / kAbscissae[4], -0.12 / kAbscissae[5], 0.07 / kAbscissae[6]};

struct Panel {
  double low;
  double high;

  double half_width() const { return (high - low) / 2; }
  double middle() const { return low + half_width(); }
};

/// Panels that follow each class's draws, then widen into its tails. None if a class is discrete.
std::vector<Panel> first_panels(const Problem& problem) {
  Vector edges;
  for (const auto& density : problem.densities) {
    Vector draws = density->sample(std::max(kProbes / problem.n_classes(), kLeastClassProbes)).values();
    std::sort(draws.begin(), draws.end());
    if (std::all_of(draws.begin(), draws.end(), [](double x) { return x == std::floor(x); })) return {};
    edges.insert(edges.end(), draws.begin(), draws.end());
    double reach = (draws.back() - draws.front()) / 64;
    for (int i = 0; i < kTailDoublings; ++i, reach *= 2) {
      edges.push_back(draws.front() - reach);
      edges.push_back(draws.back() + reach);
    }
  }
  std::sort(edges.begin(), edges.end());
  std::vector<Panel> panels;
  for (Index i = 1; i < length(edges); ++i) {
    if (edges[i] > edges[i - 1]) panels.push_back({edges[i - 1], edges[i]});
  }
  return panels;
}

/// For each panel, the mass of each class and then the risk.
struct Integrals {
  Matrix values;
  Matrix even_errors;
  Matrix odd_errors;
};

Integrals integrate(const Problem& problem, const std::vector<Panel>& panels) {
  const Index n_classes = problem.n_classes();
  Matrix nodes(length(panels) * kNodes, 1);
  for (Index i = 0; i < nodes.rows(); ++i) {
    const Panel& panel = panels[i / kNodes];
    nodes[i] = panel.middle() + panel.half_width() * kAbscissae[i % kNodes];
  }
  const Matrix scores = problem.log_densities(nodes);
  const Matrix zeros(length(panels), n_classes + 1);
  Integrals result{zeros, zeros, zeros};
  Vector heights(n_classes + 1);
  for (Index i = 0; i < nodes.rows(); ++i) {
    const Index p = i / kNodes;
    const Index node = i % kNodes;
    const double log_width = std::log(panels[p].half_width());
    for (Index k = 0; k < n_classes; ++k) heights[k] = problem.priors[k] * std::exp(scores(k, i) + log_width);
    heights[n_classes] = problem.least_risk(heights.data());
    for (Index k = 0; k <= n_classes; ++k) {
      result.values(p, k) += kFineWeights[node] * heights[k];
      result.odd_errors(p, k) += kOddWeights[node] * heights[k];
      result.even_errors(p, k) += (kFineWeights[node] - kCoarseWeights[node]) * heights[k];
    }
  }
  return result;
}

/// Adds the panels that are accurate enough to `totals`, and returns the halves of the others.
std::vector<Panel> refine(const Problem& problem, const std::vector<Panel>& panels, Vector& totals) {
  const Integrals integrals = integrate(problem, panels);
  Vector sizes = totals;
  for (Index k = 0; k < length(sizes); ++k) {
    sizes[k] = std::abs(sizes[k]);
    for (Index p = 0; p < length(panels); ++p) sizes[k] += std::abs(integrals.values(p, k));
  }
  std::vector<Panel> halves;
  for (Index p = 0; p < length(panels); ++p) {
    bool is_rough = false;
    for (Index k = 0; k < length(sizes); ++k) {
      const double error = std::abs(integrals.even_errors(p, k)) + std::abs(integrals.odd_errors(p, k));
      is_rough = is_rough || error > kPanelTolerance * sizes[k];
    }
    const double middle = panels[p].middle();
    if (is_rough && middle > panels[p].low && middle < panels[p].high) {
      halves.push_back({panels[p].low, middle});
      halves.push_back({middle, panels[p].high});
    } else {
      for (Index k = 0; k < length(totals); ++k) totals[k] += integrals.values(p, k);
    }
  }
  return halves;
}

}  // namespace

std::optional<double> quadrature_risk(const Problem& problem) {
  if (problem.n_features() != 1) return {};
  Vector totals(problem.n_classes() + 1);
  std::vector<Panel> panels = first_panels(problem);
  for (Index used = 0; !panels.empty(); panels = refine(problem, panels, totals)) {
    used += length(panels);
    if (used > kMaxPanels) return {};
    check_interrupt();
  }
  // Mass that is missing lies where no panel looked, and some risk may lie there too.
  for (Index k = 0; k < problem.n_classes(); ++k) {
    if (!(std::abs(totals[k] / problem.priors[k] - 1) < kMassTolerance)) return {};
  }
  return totals.back();
}

}  // namespace patrec::analysis
