#include "network/inference/alike_cases.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "model/pack.hpp"
#include "runtime/constants.hpp"
#include "runtime/parallel.hpp"

namespace patrec::network {
namespace {

/// The gains take a query for each observed variable, and must save this many times more.
constexpr Index kCasesPerQuery = 4;
constexpr Index kFewestAlike = 64;
/// Past this many gains for each variable, a case is quicker through the tree.
constexpr Index kMostGainsPerVariable = 200;
constexpr Index kMostUnitCells = 1U << 21U;

/// What the first case observes, if enough cases after it observe the same; or else nothing.
std::vector<Index> usual_findings(const DataView& cases) {
  std::vector<Index> observed;
  for (Index v = 0; v < cases.cols(); ++v) {
    if (!std::isnan(cases.at(0, v))) observed.push_back(v);
  }
  const Index needed = std::max(kFewestAlike, kCasesPerQuery * length(observed));
  if (cases.rows() < needed) return {};
  for (Index r = 1; r < needed; ++r) {
    for (Index v = 0; v < cases.cols(); ++v) {
      if (std::isnan(cases.at(r, v)) != std::isnan(cases.at(0, v))) return {};
    }
  }
  return observed;
}

/// For each target, a row for each observed variable: how far a unit of that moves its mean, and its
/// variance. They hold NaN if the observed variables are tied by an exact relation.
std::vector<Matrix> unit_responses(BayesianNetwork network, const std::vector<Index>& observed,
                                   const std::vector<Index>& targets) {
  for (Index v = 0; v < network.n_variables(); ++v) {
    LinearGaussian law = network.gaussian(v);
    law.intercept = {0};
    network.set_gaussian(v, law);
  }
  Matrix units = Matrix::filled({length(observed), network.n_variables()}, kNaN);
  for (Index i = 0; i < length(observed); ++i) {
    for (Index j = 0; j < length(observed); ++j) units(i, observed[j]) = i == j ? 1 : 0;
  }
  return network.marginals_batch(units, targets, OnImpossible::mark);
}

/// `tile` has a column for each variable.
void write_marginals(const double* tile, Index count, const std::vector<Index>& observed, const Vector& prior,
                     Index target, const Matrix& responses, double* out) {
  std::array<double, kTileRows> shifts{};
  const bool is_observed = std::binary_search(observed.begin(), observed.end(), target);
  for (Index i = 0; i < length(observed) && !is_observed; ++i) {
    const double gain = responses(i, 0);
    const double centre = prior[observed[i]];
    const double* column = tile + observed[i] * kTileRows;
    for (Index r = 0; r < kTileRows; ++r) shifts[r] += gain * (column[r] - centre);
  }
  const double variance = responses(0, 1);
  for (Index r = 0; r < count; ++r) {
    out[2 * r] = is_observed ? tile[target * kTileRows + r] : prior[target] + shifts[r];
    out[2 * r + 1] = variance;
  }
}

}  // namespace

std::optional<std::vector<Index>> answer_alike_cases(const BayesianNetwork& network, const Graph& graph,
                                                     const DataView& cases, const std::vector<Index>& targets,
                                                     std::vector<Matrix>& marginals) {
  const Index n = graph.size();
  const auto is_gaussian = [](const Graph::Node& node) { return node.kind == VariableKind::gaussian; };
  if (cases.rows() < kFewestAlike || !std::all_of(graph.nodes().begin(), graph.nodes().end(), is_gaussian))
    return {};
  const std::vector<Index> observed = usual_findings(cases);
  const Index n_gains = length(observed) * length(targets);
  if (observed.empty() || n_gains > kMostGainsPerVariable * n || length(observed) * n > kMostUnitCells)
    return {};
  const std::vector<Matrix> responses = unit_responses(network, observed, targets);
  if (std::any_of(responses[0].begin(), responses[0].end(), [](double x) { return std::isnan(x); }))
    return {};
  Vector prior(n);
  for (const Index v : graph.order())
    prior[v] = Regression{graph[v].table.data(), graph[v].inputs}.mean(prior.data());

  Marks differs(cases.rows());
  WorkerScratch<> tiles(n * kTileRows);
  parallel_blocks(cases.rows(), kTileRows, static_cast<double>(n_gains + 4 * n),
                  [&](Index begin, Index count, int worker) {
                    double* tile = tiles[worker];
                    pack_tile(cases.slice(begin, count), nullptr, tile, Missing::allow);
                    for (Index v = 0; v < n; ++v) {
                      const bool is_observed = std::binary_search(observed.begin(), observed.end(), v);
                      for (Index r = 0; r < count; ++r) {
                        if (std::isnan(tile[v * kTileRows + r]) == is_observed) differs[begin + r] = 1;
                      }
                    }
                    for (Index t = 0; t < length(targets); ++t) {
                      write_marginals(tile, count, observed, prior, targets[t], responses[t],
                                      marginals[t].row(begin));
                      for (Index r = begin; r < begin + count; ++r) {
                        if (differs[r]) std::fill_n(marginals[t].row(r), 2, kNaN);
                      }
                    }
                  });
  std::vector<Index> others;
  for (Index r = 0; r < cases.rows(); ++r) {
    if (differs[r]) others.push_back(r);
  }
  return others;
}

}  // namespace patrec::network
