// Gibbs sampling at several temperatures, whose chains swap their cases. The hot ones cross between
// explanations of the evidence, and the cold one visits each about as often as it deserves.

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "network/sampling/draws.hpp"
#include "network/sampling/factor_graph.hpp"
#include "runtime/parallel.hpp"

namespace patrec::network {
namespace {

/// The powers to which the chains raise the posterior.
constexpr std::array kChainPowers{1.0, 0.78, 0.59, 0.43, 0.3};
constexpr Index kScouts = 1000;
constexpr Index kScoutsDropped = 100;

class TemperedChains {
 public:
  TemperedChains(const FactorGraph& posterior, const std::vector<Code>& start, Random& random)
      : posterior_(posterior), random_(random) {
    Chain chain{{}, std::vector<Index>(posterior.factors.size())};
    chain.states.reserve(posterior.variables.size());
    for (const Index v : posterior.variables) chain.states.push_back(start[v]);
    for (Index v = 0; v < length(chain.states); ++v) {
      strides_.open();
      for (const auto& [factor, axis] : posterior.edges[v]) {
        const std::vector<Index>& scope = posterior.factors[factor].scope;
        Index stride = 1;
        for (Index later = axis + 1; later < length(scope); ++later)
          stride *= posterior.n_states[scope[later]];
        strides_.push(stride);
        chain.cells[factor] += stride * chain.states[v];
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

  void write_coldest(Code* states) const {
    for (Index v = 0; v < length(posterior_.variables); ++v)
      states[posterior_.variables[v]] = chains_[0].states[v];
  }

 private:
  struct Chain {
    std::vector<Code> states;
    std::vector<Index> cells;  ///< of each factor
    double climb = 0;          ///< the log posterior, less that of the start
  };

  void redraw(Chain& chain, Index variable, double power) {
    const Span<const FactorGraph::Edge> edges = posterior_.edges[variable];
    const Index* strides = strides_[variable].data();
    const Index n_states = posterior_.n_states[variable];
    const Index present = chain.states[variable];
    logs_.resize(n_states);
    shares_.resize(n_states);
    for (Index s = 0; s < n_states; ++s) {
      double sum = 0;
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
    if (state == present) return;
    for (Index e = 0; e < edges.size(); ++e) chain.cells[edges[e].factor] += (state - present) * strides[e];
    chain.climb += logs_[state] - logs_[present];
    chain.states[variable] = static_cast<Code>(state);
  }

  const FactorGraph& posterior_;
  Random& random_;
  Lists<> strides_;  ///< as the posterior lists its edges
  std::array<Chain, kChainPowers.size()> chains_;
  Vector logs_;
  Vector shares_;
};

}  // namespace

Scouts send_scouts(const FactorGraph& posterior, const std::vector<Code>& start, Index n_sweeps,
                   Random& random) {
  TemperedChains chains(posterior, start, random);
  const Index interval = std::max<Index>(n_sweeps / kScouts, 1);
  Scouts scouts(kScouts, start);
  for (Index i = -kScoutsDropped, sweeps = 0; i < kScouts; ++i) {
    for (Index step = 0; step < interval; ++step) {
      check_interrupt();
      chains.sweep(sweeps++);
    }
    if (i >= 0) chains.write_coldest(scouts[i].data());
  }
  return scouts;
}

}  // namespace patrec::network
