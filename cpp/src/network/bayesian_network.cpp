#include "network/graph/graph.hpp"
#include "runtime/constants.hpp"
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
  options_ = options;
}

Index BayesianNetwork::add(NetworkVariable variable) {
  editable_graph().add(std::move(variable));
  const Index added = graph_->size() - 1;
  add_column(name(added), (*graph_)[added].states);
  forget_fit();
  return added;
}

void BayesianNetwork::set_table(Index variable, Vector table) {
  editable_graph().set_table(variable, std::move(table));
  forget_fit();
}

void BayesianNetwork::forget_fit() {
  counts_ = nullptr;
  history_.clear();
  set_context({});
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
const Vector& BayesianNetwork::table(Index variable) const { return graph_->at(variable).table; }
Shape BayesianNetwork::table_shape(Index variable) const { return graph_->table_shape(variable); }

std::vector<NetworkArc> BayesianNetwork::arcs() const {
  std::vector<NetworkArc> arcs;
  for (Index child = 0; child < graph_->size(); ++child) {
    for (const Index parent : parents(child)) arcs.push_back({name(parent), name(child)});
  }
  return arcs;
}

Finding BayesianNetwork::observed(const std::string& name, const Value& state) const {
  const Index variable = index_of(name);
  return {variable, state_of(variable, state), {}};
}

Finding BayesianNetwork::soft(const std::string& name, Vector likelihood) const {
  require(!likelihood.empty(), "soft evidence on '", name, "' needs a likelihood for each state; got none");
  return {index_of(name), 0, std::move(likelihood)};
}

Traits BayesianNetwork::traits() const { return {Missing::allow, false, false}; }

const Graph& BayesianNetwork::complete_graph() const {
  graph_->require_tables();
  return *graph_;
}

Graph& BayesianNetwork::editable_graph() {
  if (graph_.use_count() > 1) graph_ = std::make_shared<Graph>(*graph_);
  return *graph_;
}

// Names and states are in the schema.
State BayesianNetwork::fitted_state() const {
  std::vector<Index> n_parents;
  std::vector<Index> all_parents;
  std::vector<Index> table_sizes;
  Vector tables;
  for (Index v = 0; v < graph_->size(); ++v) {
    n_parents.push_back(length(parents(v)));
    all_parents.insert(all_parents.end(), parents(v).begin(), parents(v).end());
    table_sizes.push_back(length(table(v)));
    tables.insert(tables.end(), table(v).begin(), table(v).end());
  }
  return State::map()
      .set("n_parents", n_parents)
      .set("parents", all_parents)
      .set("table_sizes", table_sizes)
      .set("tables", tables)
      .set("counts", counts_ ? State(*counts_) : State())
      .set("log_likelihood_history", history_);
}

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

void BayesianNetwork::restore_fitted(const State& fitted) {
  const Index n = n_features();
  const std::vector<std::string>& names = schema().columns;
  require(length(names) == n && length(schema().categories) == n,
          "a stored network must have a name and states for each variable");
  const auto all_parents = split<Index>(fitted["parents"], fitted["n_parents"], n);
  auto tables = split<double>(fitted["tables"], fitted["table_sizes"], n);
  std::vector<NetworkVariable> variables;
  for (Index v = 0; v < n; ++v) {
    variables.push_back({names[v], schema().categories[v], {}, std::move(tables[v])});
    for (const Index parent : all_parents[v]) {
      if (parent < 0 || parent >= n) fitted["parents"].reject("numbers of variables");
      variables.back().parents.push_back(names[parent]);
    }
  }
  graph_ = std::make_shared<Graph>(std::move(variables));
  history_ = fitted["log_likelihood_history"].vector();
  if (fitted.has("counts")) counts_ = std::make_shared<const Vector>(read_counts(fitted["counts"]));
}

}  // namespace patrec
