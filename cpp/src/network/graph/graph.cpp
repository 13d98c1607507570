#include "network/graph/graph.hpp"

#include <optional>
#include <utility>

#include "network/graph/suggest.hpp"
#include "runtime/fail.hpp"

namespace patrec::network {
namespace {

std::vector<std::string> names_of(const std::vector<Value>& states) {
  std::vector<std::string> names;
  names.reserve(states.size());
  for (const Value& state : states) names.push_back(to_string(state));
  return names;
}

template <class T>
std::optional<T> find_repeated(std::vector<T> values) {
  std::sort(values.begin(), values.end());
  const auto repeated = std::adjacent_find(values.begin(), values.end());
  return repeated == values.end() ? std::nullopt : std::optional<T>(*repeated);
}

const char* kind_name(VariableKind kind) {
  return kind == VariableKind::discrete   ? "discrete"
         : kind == VariableKind::gaussian ? "Gaussian"
                                          : "a density leaf";
}

/// Without parents or parameters.
Graph::Node bare_node(NetworkVariable& variable) {
  const int laws = int{!variable.states.empty() || !variable.table.empty()} +
                   int{variable.gaussian.has_value()} + int{!variable.densities.empty()};
  require(laws <= 1, "variable '", variable.name, "' may have only one of states, a Gaussian and densities");
  if (variable.gaussian) return {variable.name, VariableKind::gaussian};
  if (!variable.densities.empty()) return {variable.name, VariableKind::density};
  return {variable.name, VariableKind::discrete, std::move(variable.states)};
}

}  // namespace

Graph::Graph(std::vector<NetworkVariable> variables) {
  for (NetworkVariable& variable : variables) {
    Node node = bare_node(variable);
    check_new(node);
    append(std::move(node));
  }
  for (Index v = 0; v < size(); ++v) nodes_[v].parents = find_parents(variables[v]);
  link_all();
  for (Index v = 0; v < size(); ++v) {
    give_law(nodes_[v], variables[v]);
    n_tables_ += nodes_[v].table.empty() ? 0 : 1;
  }
}

Graph::Graph(std::vector<Node> nodes) {
  for (Node& node : nodes) {
    check_new(node);
    append(std::move(node));
  }
  link_all();
  for (Node& node : nodes_) give_table(node, std::move(node.table));
}

void Graph::add(NetworkVariable variable) {
  Node node = bare_node(variable);
  check_new(node);
  node.parents = find_parents(variable);
  sort_parents(node);
  give_law(node, variable);
  order_.push_back(size());
  append(std::move(node));
  append_family(size() - 1);
  keep_tree(nullptr);
}

void Graph::set_table(Index variable, Vector table) {
  const bool had_table = !at(variable).table.empty();
  give_table(nodes_[variable], std::move(table));
  n_tables_ += int{!nodes_[variable].table.empty()} - int{had_table};
}

void Graph::set_gaussian(Index variable, const LinearGaussian& gaussian) {
  Node node = at(variable, VariableKind::gaussian, "set_gaussian");
  give_gaussian(node, gaussian);
  set_table(variable, std::move(node.table));
}

void Graph::set_densities(Index variable, Densities densities) {
  Node node = at(variable, VariableKind::density, "set_densities");
  give_densities(node, std::move(densities));
  nodes_[variable].densities = std::move(node.densities);
  set_table(variable, std::move(node.table));
}

const Graph::Node& Graph::at(Index variable, VariableKind kind, const char* user) const {
  const Node& node = at(variable);
  require(node.kind == kind, user, " needs a variable that is ", kind_name(kind), ", but '", node.name,
          "' is ", kind_name(node.kind));
  return node;
}

const Graph::Node& Graph::at(Index variable) const {
  require(variable >= 0 && variable < size(), "there is no variable number ", variable, " in a network of ",
          size());
  return nodes_[variable];
}

Index Graph::index_of(const std::string& name) const {
  const auto found = numbers_.find(name);
  if (found == numbers_.end()) fail("the network has no variable '", name, "'", suggest_variables(name));
  return found->second;
}

Code Graph::state_of(Index variable, const Value& state) const {
  const Node& node = at(variable);
  if (const std::optional<Index> code = node.states.find(state)) return static_cast<Code>(*code);
  const std::string name = to_string(state);
  fail("variable '", node.name, "' has no state '", name, "'", suggest(name, names_of(node.states)));
}

void Graph::require_tables() const {
  if (size() == 0) throw NotFitted("the network has no variables; add some first");
  if (n_tables_ == size()) return;
  const auto bare = std::find_if(nodes_.begin(), nodes_.end(), [](const Node& n) { return n.table.empty(); });
  throw NotFitted(concat("variable '", bare->name, "' has no ",
                         bare->kind == VariableKind::discrete ? "table; set one" : "parameters; set them",
                         ", or fit the network to data"));
}

bool Graph::runs_on_any_thread() const {
  for (const Index leaf : leaves_) {
    for (const auto& density : nodes_[leaf].densities) {
      if (!density->traits().fits_on_any_thread) return false;
    }
  }
  return true;
}

double Graph::cells(Scope scope) const {
  double cells = 1;
  for (const Index variable : scope) cells *= static_cast<double>(n_states_[variable]);
  return cells;
}

Shape Graph::table_shape(Index variable) const {
  Shape shape;
  for (const Index parent : at(variable).discrete_parents()) shape.push_back(n_states(parent));
  if (is_discrete(variable)) shape.push_back(n_states(variable));
  return shape;
}

Index Graph::n_parameters() const {
  Index count = 0;
  for (Index v = 0; v < size(); ++v) {
    count += n_configurations(v) * (nodes_[v].width() - (nodes_[v].kind == VariableKind::gaussian ? 0 : 1));
  }
  return count;
}

void Graph::mark_ancestors(Marks& marks) const {
  for (auto variable = order_.rbegin(); variable != order_.rend(); ++variable) {
    if (!marks[*variable]) continue;
    for (const Index member : family(*variable)) marks[member] = 1;
  }
}

Marks Graph::mark_evidence(const Code* states, const Evidence& soft) const {
  Marks marks(size());
  for (Index v = 0; v < size(); ++v) marks[v] = states[v] != kUnobserved;
  for (const Finding& finding : soft) marks[finding.variable] = 1;
  return marks;
}

void Graph::check_new(const Node& node) const {
  const std::string& name = node.name;
  require(!name.empty(), "a variable's name must not be empty");
  require(numbers_.count(name) == 0, "the network already has a variable '", name, "'");
  require(node.kind != VariableKind::discrete || !node.states.empty(), "variable '", name,
          "' needs at least one state");
  if (const auto state = find_repeated(names_of(node.states))) {
    fail("variable '", name, "' has the state '", *state, "' twice");
  }
}

std::vector<Index> Graph::find_parents(const NetworkVariable& variable) const {
  std::vector<Index> parents;
  for (const std::string& parent : variable.parents) {
    require(parent != variable.name, "the arcs form a cycle: '", parent, "' -> '", parent, "'");
    const auto found = numbers_.find(parent);
    if (found == numbers_.end()) {
      fail("variable '", variable.name, "' has the parent '", parent, "', which is not in the network",
           suggest_variables(parent));
    }
    parents.push_back(found->second);
  }
  return parents;
}

void Graph::sort_parents(Node& node) const {
  if (const auto parent = find_repeated(node.parents)) {
    fail("variable '", node.name, "' has the parent '", at(*parent).name, "' twice");
  }
  node.switches.clear();
  node.inputs.clear();
  for (const Index number : node.parents) {
    const Node& parent = at(number);
    require(parent.kind != VariableKind::density, "'", parent.name,
            "' holds a density, so it is a leaf, and cannot be a parent of '", node.name, "'");
    require(parent.kind == VariableKind::discrete || node.kind == VariableKind::gaussian, "'", parent.name,
            "' is continuous, so only a Gaussian can have it as a parent, but '", node.name, "' is ",
            kind_name(node.kind), "; reverse the arc, or put the values into bins");
    if (node.kind != VariableKind::discrete)
      (is_discrete(number) ? node.switches : node.inputs).push_back(number);
  }
  const double entries = cells(node.discrete_parents()) * static_cast<double>(node.width());
  require(entries <= BayesianNetwork::kMaxTableSize, "the table of '", node.name, "' would have ", entries,
          " entries, and the limit is ", BayesianNetwork::kMaxTableSize, "; give it fewer parents or states");
}

std::string Graph::suggest_variables(const std::string& name) const {
  std::vector<std::string> names;
  names.reserve(nodes_.size());
  for (const Node& node : nodes_) names.push_back(node.name);
  return suggest(name, names);
}

void Graph::append(Node node) {
  numbers_.emplace(node.name, size());
  n_states_.push_back(length(node.states));
  n_tables_ += node.table.empty() ? 0 : 1;
  has_continuous_ = has_continuous_ || node.kind != VariableKind::discrete;
  if (node.kind == VariableKind::density) leaves_.push_back(size());
  nodes_.push_back(std::move(node));
}

void Graph::link_all() {
  for (Index v = 0; v < size(); ++v) {
    sort_parents(nodes_[v]);
    append_family(v);
  }
  sort_topologically();
}

void Graph::append_family(Index variable) {
  families_.append(nodes_[variable].parents);
  families_.push(variable);
}

// Depth first, on a stack of its own: a chain may be deeper than the call stack.
void Graph::sort_topologically() {
  Marks on_path(size());
  Marks placed(size());
  std::vector<Index> parents_seen(size());
  std::vector<Index> path;
  const auto enter = [&](Index variable) {
    if (placed[variable]) return;
    if (on_path[variable]) fail_with_cycle(path, variable);
    on_path[variable] = 1;
    path.push_back(variable);
  };
  for (Index start = 0; start < size(); ++start) {
    enter(start);
    while (!path.empty()) {
      const Index variable = path.back();
      if (parents_seen[variable] < length(nodes_[variable].parents)) {
        enter(nodes_[variable].parents[parents_seen[variable]++]);
      } else {
        placed[variable] = 1;
        order_.push_back(variable);
        path.pop_back();
      }
    }
  }
}

void Graph::fail_with_cycle(const std::vector<Index>& path, Index repeated) const {
  std::string cycle = concat("'", nodes_[repeated].name, "'");
  for (auto variable = path.rbegin(); *variable != repeated; ++variable) {
    cycle += concat(" -> '", nodes_[*variable].name, "'");
  }
  fail("the arcs form a cycle: ", cycle, " -> '", nodes_[repeated].name, "'");
}

}  // namespace patrec::network
