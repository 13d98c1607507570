#include "network/graph/graph.hpp"

#include <cmath>
#include <numeric>

#include "runtime/constants.hpp"
#include "runtime/fail.hpp"

namespace patrec::network {
namespace {

/// Only this much of a name is compared when looking for similar ones.
constexpr std::size_t kComparedLetters = 40;
constexpr Index kSuggestions = 3;

Index edit_distance(std::string_view first, std::string_view second) {
  const auto folded = [](char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
  };
  std::vector<Index> row(second.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : first) {
    Index diagonal = row[0]++;
    for (Index j = 1; j < length(row); ++j) {
      const Index replaced = diagonal + (folded(letter) == folded(second[j - 1]) ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

/// "; the nearest names are 'a', 'b'", or nothing if there is no name at all.
std::string suggest(const std::string& name, const std::vector<std::string>& known) {
  std::vector<std::pair<Index, Index>> ranked;
  ranked.reserve(known.size());
  for (const std::string_view other : known) {
    const Index distance = edit_distance(name.substr(0, kComparedLetters), other.substr(0, kComparedLetters));
    ranked.emplace_back(distance, length(ranked));
  }
  const Index shown = std::min(kSuggestions, length(ranked));
  std::partial_sort(ranked.begin(), ranked.begin() + shown, ranked.end());
  std::string text;
  for (Index i = 0; i < shown; ++i) {
    text += concat(i == 0 ? "; the nearest names are '" : ", '", known[ranked[i].second], "'");
  }
  return text;
}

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

}  // namespace

Graph::Graph(std::vector<NetworkVariable> variables) {
  for (NetworkVariable& variable : variables) {
    check_new(variable);
    append({variable.name, std::move(variable.states), {}, {}});
  }
  for (Index v = 0; v < size(); ++v) {
    nodes_[v].parents = find_parents(variables[v]);
    append_family(v);
  }
  sort_topologically();
  for (Index v = 0; v < size(); ++v) set_table(v, std::move(variables[v].table));
}

void Graph::add(NetworkVariable variable) {
  check_new(variable);
  Node node{variable.name, std::move(variable.states), find_parents(variable), {}};
  check_table(node, variable.table);
  node.table = std::move(variable.table);
  order_.push_back(size());
  append(std::move(node));
  append_family(size() - 1);
  keep_tree(nullptr);
}

void Graph::set_table(Index variable, Vector table) {
  check_table(at(variable), table);
  Vector& stored = nodes_[variable].table;
  n_tables_ += (table.empty() ? 0 : 1) - (stored.empty() ? 0 : 1);
  stored = std::move(table);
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
  throw NotFitted(concat("variable '", bare->name, "' has no table; set one, or fit the network to data"));
}

double Graph::cells(Scope scope) const {
  double cells = 1;
  for (const Index variable : scope) cells *= static_cast<double>(n_states_[variable]);
  return cells;
}

Shape Graph::table_shape(Index variable) const {
  Shape shape;
  for (const Index parent : at(variable).parents) shape.push_back(n_states(parent));
  shape.push_back(n_states(variable));
  return shape;
}

std::vector<Index> Graph::table_starts() const {
  std::vector<Index> starts(size() + 1);
  for (Index v = 0; v < size(); ++v) starts[v + 1] = starts[v] + static_cast<Index>(cells(family(v)));
  return starts;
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

void Graph::check_new(const NetworkVariable& variable) const {
  const std::string& name = variable.name;
  require(!name.empty(), "a variable's name must not be empty");
  require(numbers_.count(name) == 0, "the network already has a variable '", name, "'");
  require(!variable.states.empty(), "variable '", name, "' needs at least one state");
  if (const auto state = find_repeated(names_of(variable.states))) {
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
  if (const auto parent = find_repeated(parents)) {
    fail("variable '", variable.name, "' has the parent '", nodes_[*parent].name, "' twice");
  }
  return parents;
}

void Graph::check_table(const Node& node, Vector& table) const {
  const Index width = length(node.states);
  const double expected = cells(node.parents) * static_cast<double>(width);
  require(expected <= BayesianNetwork::kMaxTableSize, "the table of '", node.name, "' would have ", expected,
          " entries, and the limit is ", BayesianNetwork::kMaxTableSize, "; give it fewer parents or states");
  require(table.empty() || length(table) == static_cast<Index>(expected), "the table of '", node.name,
          "' needs ", static_cast<Index>(expected), " entries; got ", length(table));
  // What rounding to two decimals can take from a row's sum.
  const double tolerance = std::min(0.005 * static_cast<double>(width), 0.05) + 1e-12;
  for (Index row = 0; row < length(table) / width; ++row) {
    const Span<double> probabilities(table.data() + row * width, width);
    double sum = 0;
    for (const double p : probabilities) {
      if (!(p >= 0)) fail(describe_row(node, row), " holds ", p, ", which is no probability");
      sum += p;
    }
    const double error = std::abs(sum - 1);
    if (error > tolerance) fail(describe_row(node, row), " sums to ", sum, ", not 1");
    // A row that is off by floating-point error alone keeps its bits.
    if (error <= 2 * kEpsilon * static_cast<double>(width)) continue;
    for (double& p : probabilities) p /= sum;
  }
}

std::string Graph::describe_row(const Node& node, Index row) const {
  std::string condition;
  for (auto parent = node.parents.rbegin(); parent != node.parents.rend(); ++parent) {
    const Node& given = nodes_[*parent];
    condition = concat(given.name, " = ", to_string(given.states[row % n_states(*parent)]),
                       condition.empty() ? "" : ", ", condition);
    row /= n_states(*parent);
  }
  return concat("the table of '", node.name, "'", condition.empty() ? "" : " given ", condition);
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
  nodes_.push_back(std::move(node));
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
