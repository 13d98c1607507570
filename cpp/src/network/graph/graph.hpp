#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "network/graph/lists.hpp"
#include "patrec/network.hpp"

namespace patrec::network {

class JunctionTree;

/// A state number, or kUnobserved. A case has one for each variable; an observed continuous one has 0.
using Code = std::int32_t;
inline constexpr Code kUnobserved = -1;

/// One row of a Gaussian's table.
struct Regression {
  /// The numbers in a row beside the coefficients.
  static constexpr Index kExtra = 2;

  const double* coefficients;
  Scope inputs;

  double intercept() const { return coefficients[inputs.size()]; }
  double variance() const { return coefficients[inputs.size() + 1]; }
  /// `values` has one for each variable.
  double mean(const double* values) const {
    double sum = intercept();
    for (Index i = 0; i < inputs.size(); ++i) sum += coefficients[i] * values[inputs[i]];
    return sum;
  }
  /// The size of the mean's terms.
  double magnitude(const double* values) const {
    double sum = std::abs(intercept());
    for (Index i = 0; i < inputs.size(); ++i) sum += std::abs(coefficients[i] * values[inputs[i]]);
    return sum;
  }
};

/// The variables, arcs and parameters of a network, valid at all times.
class Graph {
 public:
  struct Node {
    std::string name;
    VariableKind kind = VariableKind::discrete;
    Categories states = {};
    std::vector<Index> parents = {};
    /// A row for each configuration of the discrete parents: probabilities, or a Regression, or a 1 for a
    /// fitted density. Empty while the variable waits for its parameters.
    Vector table = {};
    Densities densities = {};
    // A continuous variable's discrete and continuous parents, which the graph fills in.
    std::vector<Index> switches = {};
    std::vector<Index> inputs = {};

    Scope discrete_parents() const { return kind == VariableKind::discrete ? parents : switches; }
    /// The numbers in a row of the table.
    Index width() const {
      if (kind == VariableKind::discrete) return length(states);
      return kind == VariableKind::gaussian ? length(inputs) + Regression::kExtra : 1;
    }
    const Density& density(Index configuration) const {
      return *densities[configuration % length(densities)];
    }
  };

  Graph() = default;
  explicit Graph(std::vector<NetworkVariable> variables);
  explicit Graph(std::vector<Node> nodes);

  void add(NetworkVariable variable);
  /// Checks the table, and normalises rows that are off by rounding.
  void set_table(Index variable, Vector table);
  void set_gaussian(Index variable, const LinearGaussian& gaussian);
  void set_densities(Index variable, Densities densities);

  const std::vector<Node>& nodes() const { return nodes_; }
  Index size() const { return length(nodes_); }
  const Node& operator[](Index variable) const { return nodes_[variable]; }
  /// The same for a number that a user gave.
  const Node& at(Index variable) const;
  /// Throws, saying that `user` needs a variable of this kind, unless it is one.
  const Node& at(Index variable, VariableKind kind, const char* user) const;
  Index index_of(const std::string& name) const;
  Code state_of(Index variable, const Value& state) const;
  /// 0 for a continuous variable.
  Index n_states(Index variable) const { return n_states_[variable]; }
  bool is_discrete(Index variable) const { return n_states_[variable] > 0; }
  bool has_continuous() const { return has_continuous_; }
  /// The variables that hold densities.
  const std::vector<Index>& leaves() const { return leaves_; }
  /// False if a leaf holds code that must stay on the calling thread.
  bool runs_on_any_thread() const;
  /// Its parents, then itself: the axes of a discrete variable's table.
  Scope family(Index variable) const { return families_[variable]; }
  /// The variables, parents before children.
  const std::vector<Index>& order() const { return order_; }
  void require_tables() const;

  /// The cells of a table over `scope`; a double, since it may be astronomical.
  double cells(Scope scope) const;
  Shape table_shape(Index variable) const;
  /// The rows of the variable's table.
  Index n_configurations(Index variable) const {
    return static_cast<Index>(cells(nodes_[variable].discrete_parents()));
  }
  /// The free parameters of the tables and Gaussians.
  Index n_parameters() const;
  /// The cell of a table over `scope` that a case selects, with unobserved variables in state 0.
  Index cell(Scope scope, const Code* states) const {
    Index cell = 0;
    for (const Index variable : scope) cell = cell * n_states_[variable] + std::max(states[variable], 0);
    return cell;
  }
  /// The reverse of `cell`.
  void select_cell(Scope scope, Index cell, Code* states) const {
    for (Index axis = scope.size() - 1; axis >= 0; cell /= n_states_[scope[axis--]]) {
      states[scope[axis]] = static_cast<Code>(cell % n_states_[scope[axis]]);
    }
  }
  /// The row of the variable's table that a case selects.
  const double* row(Index variable, const Code* states) const {
    const Node& node = nodes_[variable];
    return node.table.data() + cell(node.discrete_parents(), states) * node.width();
  }
  Regression regression(Index variable, const Code* states) const {
    return {row(variable, states), nodes_[variable].inputs};
  }
  /// Extends the marks to all ancestors.
  void mark_ancestors(Marks& marks) const;
  /// Marks the variables that a case observes, and those with soft evidence.
  Marks mark_evidence(const Code* states, const Evidence& soft) const;

  /// The tree for any evidence, kept until the structure changes. Null until one is kept.
  std::shared_ptr<const JunctionTree> kept_tree() const { return tree_.get(); }
  void keep_tree(std::shared_ptr<const JunctionTree> tree) const { tree_.set(std::move(tree)); }

 private:
  /// A pointer that queries on many threads may read, copy and set.
  class SharedTree {
   public:
    SharedTree() = default;
    SharedTree(const SharedTree& other) : tree_(other.get()) {}
    SharedTree& operator=(const SharedTree&) = delete;
    std::shared_ptr<const JunctionTree> get() const { return std::atomic_load(&tree_); }
    void set(std::shared_ptr<const JunctionTree> tree) { std::atomic_store(&tree_, std::move(tree)); }

   private:
    std::shared_ptr<const JunctionTree> tree_;
  };

  void check_new(const Node& node) const;
  std::vector<Index> find_parents(const NetworkVariable& variable) const;
  void sort_parents(Node& node) const;
  std::string suggest_variables(const std::string& name) const;
  void append(Node node);
  void link_all();
  void append_family(Index variable);

  // In laws.cpp: each checks its argument, and only then gives it to the node.
  void give_law(Node& node, NetworkVariable& variable) const;
  void give_table(Node& node, Vector table) const;
  void give_gaussian(Node& node, const LinearGaussian& gaussian) const;
  void give_densities(Node& node, Densities densities) const;
  void check_probabilities(const Node& node, Index row, Span<double> probabilities) const;
  void check_regression(const Node& node, Index row, Span<double> numbers) const;
  std::string describe_row(const Node& node, Index row) const;

  void sort_topologically();
  [[noreturn]] void fail_with_cycle(const std::vector<Index>& path, Index repeated) const;

  std::vector<Node> nodes_;
  std::unordered_map<std::string, Index> numbers_;
  std::vector<Index> n_states_;
  Lists<> families_;
  std::vector<Index> order_;
  std::vector<Index> leaves_;
  bool has_continuous_ = false;
  Index n_tables_ = 0;
  mutable SharedTree tree_;
};

}  // namespace patrec::network
