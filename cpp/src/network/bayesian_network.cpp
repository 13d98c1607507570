#include "network/graph/graph.hpp"
#include "runtime/fail.hpp"

namespace patrec {

using network::Graph;

BayesianNetwork::BayesianNetwork(Options options)
    : BayesianNetwork(std::vector<NetworkVariable>(), options) {}

BayesianNetwork::BayesianNetwork(std::vector<NetworkVariable> variables, Options options)
    : graph_(std::make_shared<Graph>(std::move(variables))) {
  set_options(options);
  for (Index v = 0; v < graph_->size(); ++v) add_column(name(v), (*graph_)[v].states);
}

void BayesianNetwork::set_options(Options options) {
  options.validate();
  require(options.calibration != Calibration::temperature, "a network's calibration must be 'auto' or None");
  options_ = options;
  if (options.calibration == Calibration::none) trial_ = nullptr;
}

Index BayesianNetwork::index_of(const std::string& name) const { return graph_->index_of(name); }
Index BayesianNetwork::state_of(Index variable, const Value& state) const {
  return graph_->state_of(variable, state);
}
const std::string& BayesianNetwork::name(Index variable) const { return graph_->at(variable).name; }
const std::vector<Value>& BayesianNetwork::states(Index variable) const {
  return graph_->at(variable).states;
}
const std::vector<Index>& BayesianNetwork::parents(Index variable) const {
  return graph_->at(variable).parents;
}
VariableKind BayesianNetwork::variable_kind(Index variable) const { return graph_->at(variable).kind; }
const Vector& BayesianNetwork::table(Index variable) const {
  return graph_->at(variable, VariableKind::discrete, "table").table;
}
const Densities& BayesianNetwork::densities(Index variable) const {
  return graph_->at(variable, VariableKind::density, "densities").densities;
}
Shape BayesianNetwork::table_shape(Index variable) const { return graph_->table_shape(variable); }

LinearGaussian BayesianNetwork::gaussian(Index variable) const {
  const Graph::Node& node = graph_->at(variable, VariableKind::gaussian, "gaussian");
  LinearGaussian result;
  for (Index start = 0; start < length(node.table); start += node.width()) {
    const network::Regression row{&node.table[start], node.inputs};
    result.intercept.push_back(row.intercept());
    result.coefficients.insert(result.coefficients.end(), row.coefficients,
                               row.coefficients + row.inputs.size());
    result.variance.push_back(row.variance());
  }
  return result;
}

Index BayesianNetwork::n_parameters() const { return graph_->n_parameters(); }

std::vector<NetworkArc> BayesianNetwork::arcs() const {
  std::vector<NetworkArc> arcs;
  for (Index child = 0; child < graph_->size(); ++child) {
    for (const Index parent : parents(child)) arcs.push_back({name(parent), name(child)});
  }
  return arcs;
}

Finding BayesianNetwork::observed(const std::string& name, const Value& state) const {
  const Index variable = index_of(name);
  if (graph_->is_discrete(variable)) return {variable, state_of(variable, state), {}};
  if (const auto* whole = std::get_if<std::int64_t>(&state))
    return {variable, 0, {}, static_cast<double>(*whole)};
  require(std::holds_alternative<double>(state), "'", name,
          "' is continuous, so evidence on it is a number; got '", to_string(state), "'");
  return {variable, 0, {}, std::get<double>(state)};
}

Finding BayesianNetwork::soft(const std::string& name, Vector likelihood) const {
  require(!likelihood.empty(), "soft evidence on '", name, "' needs a likelihood for each state; got none");
  return {index_of(name), 0, std::move(likelihood)};
}

Traits BayesianNetwork::traits() const {
  return {Missing::allow, false, graph_->has_continuous(), graph_->runs_on_any_thread()};
}

const Graph& BayesianNetwork::complete_graph() const {
  graph_->require_tables();
  return *graph_;
}

}  // namespace patrec
