#include "network/inference/cliques.hpp"

#include <algorithm>
#include <numeric>

namespace patrec::network {

Cliques::Cliques(const Graph& graph, const std::vector<Index>& free, Index n_late, const Lists<>& scopes,
                 SearchEffort effort)
    : homes_(graph.size(), kNone) {
  if (free.empty()) return;
  std::vector<Index> n_states(free.size());
  std::vector<Index> position(graph.size(), kNone);
  for (Index i = 0; i < length(free); ++i) {
    position[free[i]] = i;
    n_states[i] = graph.n_states(free[i]);
  }
  Lists<> groups;
  for (Index s = 0; s < scopes.size(); ++s) {
    if (scopes[s].size() < 2) continue;
    groups.open();
    for (const Index v : scopes[s]) {
      if (position[v] != kNone) groups.push(position[v]);
    }
  }
  Elimination elimination = search_elimination(n_states, groups, n_late, effort);
  is_abandoned_ = elimination.cells >= kAstronomicalCells;
  if (!is_abandoned_) gather(free, length(free) - n_late, elimination.steps);
}

// A step whose variables are exactly what an earlier step left over shares that step's clique.
void Cliques::gather(const std::vector<Index>& free, Index n_early_steps, Lists<>& steps) {
  std::vector<Index> step_of(free.size());
  for (Index s = 0; s < steps.size(); ++s) step_of[steps[s][0]] = s;
  std::vector<Index> first_step(free.size());
  std::iota(first_step.begin(), first_step.end(), 0);
  for (Index s = 0; s < steps.size(); ++s) {
    const Span<Index> step = steps[s];
    std::sort(step.begin(), step.end(), [&](Index a, Index b) { return step_of[a] < step_of[b]; });
    const Index next = step.size() > 1 ? step_of[step[1]] : kNone;
    if (next != kNone && first_step[next] == next && steps[next].size() == step.size() - 1 &&
        (next < n_early_steps) == (s < n_early_steps)) {
      first_step[next] = first_step[s];
      continue;
    }
    const Index clique = size();
    variables_.open();
    for (const Index member : steps[first_step[s]]) variables_.push(free[member]);
    n_summed_.push_back(variables_[clique].size() - (step.size() - 1));
    for (Index i = 0; i < n_summed_[clique]; ++i) homes_[variables_[clique][i]] = clique;
    if (s < n_early_steps) n_early_ = size();
  }
}

Index Cliques::home_of(Scope scope) const {
  Index first = kNone;
  for (const Index v : scope) {
    if (homes_[v] != kNone && (first == kNone || homes_[v] < first)) first = homes_[v];
  }
  return first;
}

Index Cliques::add_empty() {
  variables_.open();
  n_summed_.push_back(0);
  return size() - 1;
}

}  // namespace patrec::network
