#include "network/sampling/proposal.hpp"

#include <algorithm>
#include <cmath>

#include "network/continuous/island_pass.hpp"
#include "network/sampling/draws.hpp"
#include "runtime/parallel.hpp"

namespace patrec::network {
namespace {

using ByPart = Proposal::ByPart;
constexpr Index kParts = Proposal::kParts;

/// The power to which each part of the mixture raises the messages, and its share of the draws.
constexpr ByPart kPowers{1, 0.7, 0.4, 0};
constexpr ByPart kPartShares{0.55, 0.25, 0.12, 0.08};
/// A possible state never gets less than this beside the best, so products of a few cannot underflow.
constexpr double kLeastShare = 1e-30;
constexpr Index kFactorsBetweenRescaling = 8;

ByPart tempered(double log_value) {
  ByPart result{};
  for (Index part = 0; part < kParts; ++part) result[part] = std::exp(kPowers[part] * log_value);
  return result;
}

void rescale_shares(Span<ByPart> shares) {
  for (Index part = 0; part < kParts; ++part) {
    double peak = 0;
    for (const ByPart& share : shares) peak = std::max(peak, share[part]);
    for (ByPart& share : shares) {
      if (share[part] > 0) share[part] = std::max(share[part] / peak, kLeastShare);
    }
  }
}

}  // namespace

void Proposal::Scratch::make_room_for(const Proposal& proposal) {
  const FactorGraph& posterior = proposal.posterior_;
  cells.resize(std::max(cells.size(), posterior.factors.size()));
  equations.resize(std::max(length(equations), posterior.islands.scratch_size()));
  for (const Index n_states : posterior.n_states) shares.resize(std::max(length(shares), n_states));
  for (Index i = 0; i < posterior.islands.size(); ++i)
    memory.resize(std::max(length(memory), posterior.islands.size_of(i)));
}

Proposal::Proposal(const Graph& graph, Observations known)
    : graph_(graph),
      known_(std::move(known)),
      posterior_(graph, known_),
      outlooks_(posterior_.factors.size()),
      starts_{0},
      usual_point_masses_(posterior_.islands.size()) {
  const Messages messages = propagate_in_loops(posterior_);
  for (Index f = 0; f < length(messages); ++f) look_ahead(f, messages[f]);
  for (const Index n_states : posterior_.n_states) starts_.push_back(starts_.back() + n_states);
  set_leanings(Vector(starts_.back()));
  for (Index v = 0; v < length(posterior_.variables); ++v) {
    edge_outlooks_.open();
    for (const auto& [factor, axis] : posterior_.edges[v])
      edge_outlooks_.push(outlooks_[factor][axis].data());
  }
  Scratch scratch;
  scratch.make_room_for(*this);
  for (Index island = 0; island < posterior_.islands.size(); ++island) {
    if (posterior_.is_tabulated[island]) continue;
    const IslandCase in{graph, known_.states.data(), known_.values.data(), scratch.memory.data(),
                        scratch.equations.data()};
    usual_point_masses_[island] = posterior_.islands.collect(island, in).n_point_masses();
  }
}

void Proposal::look_ahead(Index factor, const std::vector<Vector>& messages) {
  auto& outlooks = outlooks_[factor];
  outlooks.resize(messages.size());
  for (const double value : posterior_.factors[factor].values()) outlooks.back().emplace_back().fill(value);
  for (Index axis = length(messages) - 1; axis >= 0; --axis) {
    const Index width = length(messages[axis]);
    std::vector<ByPart> heard(width);
    for (Index s = 0; s < width; ++s) heard[s] = tempered(std::log(messages[axis][s]));
    std::vector<ByPart>& outlook = outlooks[axis];
    for (Index start = 0; start < length(outlook); start += width) {
      ByPart sum{};
      for (Index s = 0; s < width; ++s) {
        const ByPart& cell = outlook[start + s];
        for (Index part = 0; part < kParts; ++part) {
          if (cell[part] > 0) sum[part] += std::max(cell[part] * heard[s][part], 1e-280);
        }
      }
      if (axis > 0) outlooks[axis - 1].push_back(sum);
      rescale_shares({&outlook[start], width});
    }
  }
}

void Proposal::set_leanings(const Vector& logs) {
  leanings_.resize(logs.size());
  std::transform(logs.begin(), logs.end(), leanings_.begin(), tempered);
}

double Proposal::cost() const {
  double cost = 0;
  for (Index v = 0; v < length(posterior_.variables); ++v) {
    cost += static_cast<double>(kParts * posterior_.n_states[v] * (posterior_.edges[v].size() + 2));
  }
  for (Index i = 0; i < posterior_.islands.size(); ++i)
    cost += 10.0 * static_cast<double>(posterior_.islands.size_of(i));
  return cost;
}

Index Proposal::bytes() const {
  Index cells = 0;
  for (const FactorGraph::Factor& factor : posterior_.factors) cells += length(factor.logs);
  return cells * (2 * kParts + 1) * Index{sizeof(double)} + 64 * graph_.size();
}

double Proposal::draw(Random& random, Scratch& scratch, Code* states, double* values,
                      bool draws_values) const {
  const double log_weight = posterior_.log_constant + draw_states(&random, scratch, states);
  return log_weight == -kInfinity
             ? log_weight
             : log_weight + draw_islands(draws_values ? &random : nullptr, scratch, states, values);
}

Vector Proposal::log_weights_of(const Scouts& scouts) const {
  Vector log_weights(scouts.size(), -kInfinity);
  parallel_blocks(length(scouts), kBlockSamples, cost(), [&](Index begin, Index count, int /*worker*/) {
    Scratch scratch;
    scratch.make_room_for(*this);
    Vector values = known_.values;
    for (Index i = begin; i < begin + count; ++i) {
      std::vector<Code> states = scouts[i];
      if (std::equal(states.begin(), states.end(), known_.states.begin(),
                     [](Code own, Code known) { return known == kUnobserved || own == known; }))
        log_weights[i] = posterior_.log_constant + draw_states(nullptr, scratch, states.data()) +
                         draw_islands(nullptr, scratch, states.data(), values.data());
    }
  });
  return log_weights;
}

void Proposal::weigh_states(Index variable, Scratch& scratch) const {
  const Span<ByPart> shares(scratch.shares.data(), posterior_.n_states[variable]);
  std::copy_n(&leanings_[starts_[variable]], shares.size(), shares.begin());
  const Span<const FactorGraph::Edge> edges = posterior_.edges[variable];
  const ByPart* const* outlooks = edge_outlooks_[variable].data();
  for (Index first = 0; first < edges.size(); first += kFactorsBetweenRescaling) {
    if (first > 0) rescale_shares(shares);
    const Index end = std::min(first + kFactorsBetweenRescaling, edges.size());
    for (Index s = 0; s < shares.size(); ++s) {
      ByPart product = shares[s];
      for (Index e = first; e < end; ++e) {
        const ByPart& other = outlooks[e][scratch.cells[edges[e].factor] * shares.size() + s];
        for (Index part = 0; part < kParts; ++part) product[part] *= other[part];
      }
      shares[s] = product;
    }
  }
}

double Proposal::draw_states(Random* random, Scratch& scratch, Code* states) const {
  const Index own_part =
      random == nullptr ? 0 : pick_by_share(*random, kParts, 1, [](Index part) { return kPartShares[part]; });
  std::fill(scratch.cells.begin(), scratch.cells.end(), 0);
  std::array<LogProduct, kParts> chances;
  for (Index v = 0; v < length(posterior_.variables); ++v) {
    const Index n_states = posterior_.n_states[v];
    weigh_states(v, scratch);
    ByPart totals{};
    for (Index s = 0; s < n_states; ++s) {
      for (Index part = 0; part < kParts; ++part) totals[part] += scratch.shares[s][part];
    }
    if (totals[own_part] == 0) return -kInfinity;
    const Index state = random == nullptr ? states[posterior_.variables[v]]
                                          : pick_by_share(*random, n_states, totals[own_part], [&](Index s) {
                                              return scratch.shares[s][own_part];
                                            });
    for (Index part = 0; part < kParts; ++part)
      chances[part].multiply(scratch.shares[state][part] / totals[part]);
    for (const FactorGraph::Edge& edge : posterior_.edges[v]) {
      scratch.cells[edge.factor] = scratch.cells[edge.factor] * n_states + state;
    }
    states[posterior_.variables[v]] = static_cast<Code>(state);
  }
  double log_posterior = 0;
  for (Index f = 0; f < length(posterior_.factors); ++f)
    log_posterior += posterior_.factors[f].logs[scratch.cells[f]];
  ByPart logs{};
  for (Index part = 0; part < kParts; ++part) logs[part] = chances[part].log();
  const double peak = *std::max_element(logs.begin(), logs.end());
  double chance = 0;
  for (Index part = 0; part < kParts; ++part) chance += kPartShares[part] * std::exp(logs[part] - peak);
  return log_posterior - peak - std::log(chance);
}

// Given the switches the Gaussians are exact, so they add nothing to the spread of the weights.
double Proposal::draw_islands(Random* random, Scratch& scratch, const Code* states, double* values) const {
  const bool draws_values = random != nullptr;
  const Islands& islands = posterior_.islands;
  const IslandCase in{graph_, states, values, scratch.memory.data(), scratch.equations.data()};
  double log_weight = 0;
  for (Index island = 0; island < islands.size(); ++island) {
    if (posterior_.is_tabulated[island] && (!draws_values || islands.size_of(island) == 0)) continue;
    const Likelihood likelihood = islands.collect(island, in);
    if (draws_values) islands.draw(island, in, random, values);
    if (posterior_.is_tabulated[island]) continue;
    log_weight +=
        likelihood.log_density() +
        kPointMassNats * static_cast<double>(likelihood.n_point_masses() - usual_point_masses_[island]);
  }
  return log_weight;
}

}  // namespace patrec::network
