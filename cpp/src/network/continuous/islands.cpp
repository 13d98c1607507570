#include "network/continuous/islands.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "runtime/fail.hpp"

namespace patrec::network {

Islands::Islands(const Graph& graph, const Marks& relevant, const Code* sliced, SearchEffort effort) {
  std::vector<Index> continuous;
  std::vector<Index> free;
  Lists<> families;
  for (const Index v : graph.order()) {
    if (!relevant[v] || graph.is_discrete(v)) continue;
    continuous.push_back(v);
    if (graph[v].kind == VariableKind::density) continue;
    families.append(graph.family(v));
    if (sliced == nullptr || sliced[v] == kUnobserved) free.push_back(v);
  }
  forest_ = Cliques(graph, free, 0, families, effort);
  link_cliques();
  gather_members(graph, continuous);
  list_switches(graph, sliced);
}

void Islands::link_cliques() {
  parents_.resize(forest_.size());
  for (Index c = 0; c < forest_.size(); ++c) {
    parents_[c] = forest_.home_of(forest_.separator(c));
    in_parent_.open();
    for (const Index v : forest_.separator(c))
      in_parent_.push(position_in(forest_.variables(parents_[c]), v));
    widest_ = std::max(widest_, forest_.variables(c).size());
  }
}

// Each tree of the forest is an island, and so is each law that involves no variable of it.
void Islands::gather_members(const Graph& graph, const std::vector<Index>& continuous) {
  std::vector<Index> island_of(forest_.size());
  starts_.resize(forest_.size());
  for (Index c = forest_.size() - 1; c >= 0; --c) {
    if (parents_[c] == kNone) sizes_.push_back(0);
    island_of[c] = parents_[c] == kNone ? length(sizes_) - 1 : island_of[parents_[c]];
    starts_[c] = sizes_[island_of[c]];
    sizes_[island_of[c]] += Triangle::size(forest_.variables(c).size());
  }
  law_homes_.assign(graph.size(), kNone);
  std::vector<Index> islands;
  islands.reserve(continuous.size());
  for (const Index v : continuous) {
    law_homes_[v] = forest_.home_of(graph.family(v));
    if (law_homes_[v] == kNone) sizes_.push_back(0);
    islands.push_back(law_homes_[v] == kNone ? length(sizes_) - 1 : island_of[law_homes_[v]]);
    largest_family_ = std::max(largest_family_, length(graph[v].inputs) + 1);
  }
  for (Index v = 0; v < graph.size(); ++v) {
    in_home_.open();
    if (law_homes_[v] == kNone) continue;
    const Scope held = forest_.variables(law_homes_[v]);
    for (const Index input : graph[v].inputs) in_home_.push(position_in(held, input));
    in_home_.push(position_in(held, v));
  }
  std::vector<Index> all(forest_.size());
  std::iota(all.begin(), all.end(), 0);
  cliques_ = Lists<>::grouped(all, island_of, length(sizes_));
  members_ = Lists<>::grouped(continuous, islands, length(sizes_));
}

void Islands::list_switches(const Graph& graph, const Code* sliced) {
  std::vector<Index> latest_island(graph.size(), kNone);
  for (Index island = 0; island < size(); ++island) {
    switches_.open();
    for (const Index member : members(island)) {
      for (const Index v : graph[member].switches) {
        const bool is_fixed = graph.n_states(v) == 1 || (sliced != nullptr && sliced[v] != kUnobserved);
        if (!is_fixed && std::exchange(latest_island[v], island) != island) switches_.push(v);
      }
    }
    const double configurations = graph.cells(switches(island));
    const auto each = static_cast<double>(sizes_[island] + 2);
    total_size_ += configurations * each;
    switching_size_ += (configurations - 1) * each;
  }
}

Index Islands::scratch_size() const {
  return std::max(Triangle::size(widest_), largest_family_ * widest_) + Equation::size(0);
}

Triangle Islands::triangle(Index clique, double* memory) const {
  return {memory + starts_[clique], forest_.variables(clique).size()};
}

Likelihood Islands::collect(Index island, const IslandCase& in) const {
  Likelihood likelihood;
  for (const Index c : cliques_[island]) triangle(c, in.memory).clear();
  for (const Index member : members(island)) absorb_law(member, in, likelihood);
  for (const Index c : cliques_[island]) {
    const Triangle own = triangle(c, in.memory);
    const Scope variables = forest_.variables(c);
    if (parents_[c] != kNone)
      own.pass_up(in_parent_[c], triangle(parents_[c], in.memory), Equation(in.scratch), likelihood);
    for (Index i = 0; i < forest_.n_summed(c); ++i) {
      const Index v = variables[i];
      if (in.states[v] != kUnobserved) {
        own[i].reset(variables.size(), 0, in.values[v], 0);
        own[i][i] = 1;
      } else if (own.is_empty(i)) {
        fail("the variance of '", in.graph[v].name, "' is too large for a double; rescale the variables");
      }
    }
  }
  return likelihood;
}

// The variable less its inputs' terms is the intercept plus noise. Observed terms join the constant.
void Islands::absorb_law(Index member, const IslandCase& in, Likelihood& likelihood) const {
  const Regression law = in.graph.regression(member, in.states);
  const Index home = law_homes_[member];
  const Triangle into = home == kNone ? Triangle(nullptr, 0) : triangle(home, in.memory);
  const Equation equation(in.scratch);
  equation.reset(home == kNone ? 0 : forest_.variables(home).size(), law.variance(), law.intercept(),
                 std::abs(law.intercept()));
  for (Index i = 0; i <= law.inputs.size(); ++i) {
    const Index v = i < law.inputs.size() ? law.inputs[i] : member;
    const double coefficient = i < law.inputs.size() ? -law.coefficients[i] : 1;
    if (in.states[v] == kUnobserved) {
      equation[in_home_[member][i]] = coefficient;
    } else {
      equation.constant() -= coefficient * in.values[v];
      equation.magnitude() += std::abs(coefficient * in.values[v]);
    }
  }
  into.absorb(equation, likelihood);
}

void Islands::draw(Index island, const IslandCase& in, Random* random, double* values) const {
  const Scope cliques = cliques_[island];
  for (Index k = cliques.size() - 1; k >= 0; --k) {
    const Scope variables = forest_.variables(cliques[k]);
    const Triangle own = triangle(cliques[k], in.memory);
    for (Index i = forest_.n_summed(cliques[k]) - 1; i >= 0; --i) {
      double value = own[i].constant();
      for (Index j = i + 1; j < variables.size(); ++j) value -= own[i][j] * values[variables[j]];
      values[variables[i]] =
          random == nullptr ? value : value + std::sqrt(own[i].variance()) * random->normal();
    }
  }
}

void Islands::distribute(Index island, const IslandCase& in) const {
  const Scope cliques = cliques_[island];
  for (Index k = cliques.size() - 2; k >= 0; --k) {
    const Index c = cliques[k];
    triangle(c, in.memory).take_marginal(in_parent_[c], triangle(parents_[c], in.memory), in.scratch);
  }
}

void Islands::moments(Index member, Scope variables, const IslandCase& in, double* cell) const {
  const Index dims = variables.size();
  double* mean = cell + 1;
  double* covariance = mean + dims;
  cell[0] = 1;
  std::fill_n(covariance, dims * dims, 0.0);
  for (Index i = 0; i < dims; ++i) {
    if (in.states[variables[i]] != kUnobserved) {
      mean[i] = in.values[variables[i]];
      continue;
    }
    const Triangle own = triangle(law_homes_[member], in.memory);
    const Scope positions = in_home_[member];
    double* loadings = in.scratch + i * widest_;
    mean[i] = own.expand(positions[positions.size() - dims + i], loadings);
    for (Index j = 0; j <= i; ++j) {
      if (in.states[variables[j]] != kUnobserved) continue;
      covariance[i * dims + j] = covariance[j * dims + i] =
          own.covariance(loadings, in.scratch + j * widest_);
    }
  }
}

}  // namespace patrec::network
