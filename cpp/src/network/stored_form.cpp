#include <algorithm>
#include <utility>

#include "model/density_list.hpp"
#include "network/graph/graph.hpp"
#include "network/learning/trial.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

/// Cuts `values` into `count` consecutive pieces of the given sizes.
template <class T>
std::vector<std::vector<T>> split(const State& values, const State& sizes, Index count) {
  const std::vector<T> all = values.vector<T>();
  std::vector<std::vector<T>> pieces;
  auto next = all.begin();
  for (const Index size : sizes.vector<Index>(count)) {
    if (size < 0 || size > all.end() - next) sizes.reject("sizes that add up to those of the values");
    pieces.emplace_back(next, next + size);
    next += size;
  }
  if (next != all.end()) sizes.reject("sizes that add up to those of the values");
  return pieces;
}

}  // namespace

// Names and states are in the schema. A variable without states is a Gaussian, unless it has densities.
State BayesianNetwork::fitted_state() const {
  std::vector<Index> n_parents;
  std::vector<Index> all_parents;
  std::vector<Index> table_sizes;
  Vector tables;
  State all_densities;
  for (const network::Graph::Node& node : graph_->nodes()) {
    n_parents.push_back(length(node.parents));
    all_parents.insert(all_parents.end(), node.parents.begin(), node.parents.end());
    table_sizes.push_back(length(node.table));
    tables.insert(tables.end(), node.table.begin(), node.table.end());
    if (!graph_->leaves().empty()) all_densities.push(states_of(node.densities));
  }
  State fitted = State::map()
                     .set("n_parents", n_parents)
                     .set("parents", all_parents)
                     .set("table_sizes", table_sizes)
                     .set("tables", tables)
                     .set("counts", counts_ ? State(*counts_) : State())
                     .set("log_likelihood_history", history_);
  if (!all_densities.is_null()) fitted.set("densities", std::move(all_densities));
  if (!trial_ || trial_->corrections().empty()) return fitted;
  State corrections = State::list();
  for (const auto& [variable, correction] : trial_->corrections())
    corrections.push(correction.state().set("variable", variable));
  return fitted.set("corrections", std::move(corrections));
}

void BayesianNetwork::restore_fitted(const State& fitted) {
  const Index n = n_features();
  require(length(schema().columns) == n && length(schema().categories) == n,
          "a stored network must have a name and states for each variable");
  auto all_parents = split<Index>(fitted["parents"], fitted["n_parents"], n);
  auto tables = split<double>(fitted["tables"], fitted["table_sizes"], n);
  std::vector<Densities> all_densities(n);
  std::vector<network::Graph::Node> nodes;
  nodes.reserve(n);
  for (Index v = 0; v < n; ++v) {
    for (const Index parent : all_parents[v]) {
      if (parent < 0 || parent >= n) fitted["parents"].reject("numbers of variables");
    }
    const Categories& own_states = schema().categories[v];
    if (fitted.has("densities")) all_densities[v] = densities_from(fitted["densities"].items(n)[v]);
    const VariableKind continuous = all_densities[v].empty() ? VariableKind::gaussian : VariableKind::density;
    nodes.push_back({schema().columns[v], own_states.empty() ? continuous : VariableKind::discrete,
                     own_states, std::move(all_parents[v]), std::move(tables[v])});
  }
  graph_ = std::make_shared<network::Graph>(std::move(nodes));
  for (Index v = 0; v < n; ++v) {
    if (all_densities[v].empty()) continue;
    const bool is_waiting = (*graph_)[v].table.empty();
    graph_->set_densities(v, std::move(all_densities[v]));
    if (is_waiting) graph_->set_table(v, {});
  }
  history_ = fitted["log_likelihood_history"].vector();
  if (fitted.has("counts")) counts_ = std::make_shared<const Vector>(read_counts(fitted["counts"]));
  if (!fitted.has("corrections")) return;
  network::Trial::Lessons lessons;
  for (const State& one : fitted["corrections"].items()) {
    const Index v = one["variable"].integer();
    if (v < 0 || v >= n || !graph_->is_discrete(v))
      one["variable"].reject("the number of a discrete variable");
    lessons.earlier_corrections.emplace(v, network::Correction(one, n, graph_->n_states(v)));
  }
  trial_ = std::make_shared<network::Trial>(*this, std::move(lessons));
}

}  // namespace patrec
