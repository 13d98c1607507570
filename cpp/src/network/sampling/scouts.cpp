// Gibbs sampling at several temperatures, whose chains swap their cases. The hot ones cross between
// explanations of the evidence, and the cold one visits each about as often as it deserves.

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "network/continuous/island_pass.hpp"
#include "network/sampling/draws.hpp"
#include "network/sampling/factor_graph.hpp"
#include "runtime/parallel.hpp"

namespace patrec::network {
namespace {

/// The powers to which the chains raise the posterior.
constexpr std::array kChainPowers{1.0, 0.78, 0.59, 0.43, 0.3};
constexpr Index kMostScouts = 1000;
constexpr Index kFewestScouts = 4;
constexpr Index kSamplesPerSweep = 25;

class TemperedChains {
 public:
  TemperedChains(const Graph& graph, const FactorGraph& posterior, const Observations& start, Random& random)
      : graph_(graph),
        posterior_(posterior),
        values_(start.values),
        random_(random),
        equations_(posterior.islands.scratch_size()) {
    list_islands();
    Chain chain{start.states, std::vector<Index>(posterior.factors.size())};
    for (Index v = 0; v < length(posterior.variables); ++v) {
      strides_.open();
      for (const auto& [factor, axis] : posterior.edges[v]) {
        const std::vector<Index>& scope = posterior.factors[factor].scope;
        Index stride = 1;
        for (Index later = axis + 1; later < length(scope); ++later)
          stride *= posterior.n_states[scope[later]];
        strides_.push(stride);
        chain.cells[factor] += stride * chain.states[posterior.variables[v]];
      }
    }
    chains_.fill(chain);
  }

  void sweep(Index number) {
    for (Index c = 0; c < length(chains_); ++c) {
      for (Index v = 0; v < length(posterior_.variables); ++v) redraw(chains_[c], v, kChainPowers[c]);
    }
    for (Index c = number % 2; c + 1 < length(chains_); c += 2) {
      const double gain = (kChainPowers[c] - kChainPowers[c + 1]) * (chains_[c + 1].climb - chains_[c].climb);
      if (random_.uniform() < std::exp(gain)) std::swap(chains_[c], chains_[c + 1]);
    }
  }

  const std::vector<Code>& coldest() const { return chains_[0].states; }
  /// The rough number of draws that a sweep costs.
  Index sweep_cost() const { return kSamplesPerSweep + length(chains_) * most_switches_; }

 private:
  struct Chain {
    std::vector<Code> states;  ///< a case of the network
    std::vector<Index> cells;  ///< of each factor
    double climb = 0;          ///< the log posterior, less that of the start
  };

  void list_islands() {
    std::vector<Index> islands;
    std::vector<Index> switches;
    for (Index island = 0; island < posterior_.islands.size(); ++island) {
      if (posterior_.is_tabulated[island]) continue;
      const Scope own = posterior_.islands.switches(island);
      islands.insert(islands.end(), own.size(), island);
      switches.insert(switches.end(), own.begin(), own.end());
      most_switches_ = std::max(most_switches_, own.size());
      memory_.resize(std::max(length(memory_), posterior_.islands.size_of(island)));
    }
    islands_ = Lists<>::grouped(islands, switches, graph_.size());
  }

  /// Of the islands that a variable switches and that are in no factor.
  double log_likelihood(Index variable, const Code* states) {
    double sum = 0;
    for (const Index island : islands_[variable]) {
      check_interrupt();
      const Likelihood likelihood = posterior_.islands.collect(
          island, {graph_, states, values_.data(), memory_.data(), equations_.data()});
      sum += likelihood.log_density() + kPointMassNats * static_cast<double>(likelihood.n_point_masses());
    }
    return sum;
  }

  void redraw(Chain& chain, Index variable, double power) {
    const Span<const FactorGraph::Edge> edges = posterior_.edges[variable];
    const Index* strides = strides_[variable].data();
    const Index n_states = posterior_.n_states[variable];
    Code& own = chain.states[posterior_.variables[variable]];
    const Index present = own;
    logs_.resize(n_states);
    shares_.resize(n_states);
    for (Index s = 0; s < n_states; ++s) {
      own = static_cast<Code>(s);
      double sum = log_likelihood(posterior_.variables[variable], chain.states.data());
      for (Index e = 0; e < edges.size(); ++e)
        sum += posterior_.factors[edges[e].factor]
                   .logs[chain.cells[edges[e].factor] + (s - present) * strides[e]];
      logs_[s] = sum;
    }
    const double peak = *std::max_element(logs_.begin(), logs_.end());
    double total = 0;
    for (Index s = 0; s < n_states; ++s) {
      shares_[s] = logs_[s] == peak ? 1 : std::exp(power * (logs_[s] - peak));
      total += shares_[s];
    }
    const Index state = pick_by_share(random_, n_states, total, [&](Index s) { return shares_[s]; });
    own = static_cast<Code>(state);
    if (state == present) return;
    for (Index e = 0; e < edges.size(); ++e) chain.cells[edges[e].factor] += (state - present) * strides[e];
    chain.climb += logs_[state] - logs_[present];
  }

  const Graph& graph_;
  const FactorGraph& posterior_;
  const Vector& values_;
  Random& random_;
  Vector equations_;
  Vector memory_;
  Lists<> islands_;  ///< by variable of the network
  Index most_switches_ = 0;
  Lists<> strides_;  ///< as the posterior lists its edges
  std::array<Chain, kChainPowers.size()> chains_;
  Vector logs_;
  Vector shares_;
};

}  // namespace

Scouts send_scouts(const Graph& graph, const FactorGraph& posterior, const Observations& start,
                   Index n_samples, Random& random) {
  TemperedChains chains(graph, posterior, start, random);
  const Index n_sweeps = std::max(n_samples, kMostScouts * kSamplesPerSweep) / chains.sweep_cost();
  const Index count = std::clamp(n_sweeps, kFewestScouts, kMostScouts);
  Scouts scouts;
  scouts.reserve(count);
  // The first are too near the start.
  for (Index i = -ceil_div(count, 10), sweeps = 0; i < count; ++i) {
    for (Index step = 0; step < std::max<Index>(n_sweeps / count, 1); ++step) {
      check_interrupt();
      chains.sweep(sweeps++);
    }
    if (i >= 0) scouts.push_back(chains.coldest());
  }
  return scouts;
}

}  // namespace patrec::network
