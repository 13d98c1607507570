#include <algorithm>
#include <utility>

#include "network/inference/cases.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

using network::Graph;

void reparent(Graph::Node& node, std::vector<Index> parents) {
  node.parents = std::move(parents);
  node.table.clear();
  node.densities.resize(std::min<std::size_t>(node.densities.size(), 1));
}

Graph::Node set_from_outside(const Graph::Node& node, const Finding& setting) {
  if (node.kind != VariableKind::discrete)
    return {node.name, VariableKind::gaussian, {}, {}, {setting.value, 0}};
  Vector table = setting.likelihood;
  if (table.empty()) {
    table.resize(node.states.size());
    table[setting.state] = 1;
  }
  return {node.name, node.kind, node.states, {}, std::move(table)};
}

}  // namespace

Index BayesianNetwork::add(NetworkVariable variable) {
  editable_graph().add(std::move(variable));
  const Index added = graph_->size() - 1;
  add_column(name(added), (*graph_)[added].states);
  forget_fit();
  return added;
}

Index BayesianNetwork::add_gaussian(std::string name, std::vector<std::string> parents,
                                    LinearGaussian gaussian) {
  return add({std::move(name), {}, std::move(parents), {}, std::move(gaussian)});
}

Index BayesianNetwork::add_density(std::string name, std::vector<std::string> parents, Densities densities) {
  require(!densities.empty(), "'", name, "' needs a density");
  return add({std::move(name), {}, std::move(parents), {}, {}, std::move(densities)});
}

void BayesianNetwork::set_table(Index variable, Vector table) {
  graph_->at(variable, VariableKind::discrete, "set_table");
  editable_graph().set_table(variable, std::move(table));
  forget_fit();
}

void BayesianNetwork::set_gaussian(Index variable, const LinearGaussian& gaussian) {
  editable_graph().set_gaussian(variable, gaussian);
  forget_fit();
}

void BayesianNetwork::set_densities(Index variable, Densities densities) {
  editable_graph().set_densities(variable, std::move(densities));
  forget_fit();
}

void BayesianNetwork::remove(Index variable) {
  graph_->at(variable);
  std::vector<Graph::Node> nodes = graph_->nodes();
  nodes.erase(nodes.begin() + variable);
  for (Graph::Node& node : nodes) {
    const auto lost = std::find(node.parents.begin(), node.parents.end(), variable);
    if (lost != node.parents.end()) {
      node.parents.erase(lost);
      reparent(node, node.parents);
    }
    for (Index& parent : node.parents) parent -= parent > variable ? 1 : 0;
  }
  replace_graph(Graph(std::move(nodes)));
}

void BayesianNetwork::set_parents(Index variable, const std::vector<Index>& parents) {
  if (parents == graph_->at(variable).parents) return;
  std::vector<Graph::Node> nodes = graph_->nodes();
  reparent(nodes[variable], parents);
  replace_graph(Graph(std::move(nodes)));
}

BayesianNetwork BayesianNetwork::intervene(const Evidence& settings) const {
  network::read_evidence(*graph_, settings);
  std::vector<Graph::Node> nodes = graph_->nodes();
  for (const Finding& setting : settings)
    nodes[setting.variable] = set_from_outside(nodes[setting.variable], setting);
  BayesianNetwork changed(options_);
  changed.replace_graph(Graph(std::move(nodes)));
  return changed;
}

void BayesianNetwork::replace_graph(Graph graph) {
  BayesianNetwork renewed(options_);
  for (const Graph::Node& node : graph.nodes()) renewed.add_column(node.name, node.states);
  renewed.graph_ = std::make_shared<Graph>(std::move(graph));
  *this = std::move(renewed);
}

Graph& BayesianNetwork::editable_graph() {
  if (graph_.use_count() > 1) graph_ = std::make_shared<Graph>(*graph_);
  return *graph_;
}

void BayesianNetwork::forget_fit() {
  counts_ = nullptr;
  trial_ = nullptr;
  history_.clear();
  set_context({});
}

}  // namespace patrec
