#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "network/graph/lists.hpp"
#include "patrec/network.hpp"

namespace patrec::network {

class JunctionTree;

/// A state number, or kUnobserved. A case has one for each variable.
using Code = std::int32_t;
inline constexpr Code kUnobserved = -1;

/// A flag for each variable.
using Marks = std::vector<std::uint8_t>;

/// The variables, arcs and tables of a network, valid at all times.
class Graph {
 public:
  struct Node {
    std::string name;
    Categories states;
    std::vector<Index> parents;
    Vector table;
  };

  Graph() = default;
  explicit Graph(std::vector<NetworkVariable> variables);

  void add(NetworkVariable variable);
  /// Checks the table, and normalises rows that are off by rounding.
  void set_table(Index variable, Vector table);

  Index size() const { return length(nodes_); }
  const Node& operator[](Index variable) const { return nodes_[variable]; }
  /// The same for a number that a user gave.
  const Node& at(Index variable) const;
  Index index_of(const std::string& name) const;
  Code state_of(Index variable, const Value& state) const;
  Index n_states(Index variable) const { return n_states_[variable]; }
  /// The axes of the variable's table: its parents, then itself.
  Scope family(Index variable) const { return families_[variable]; }
  /// The variables, parents before children.
  const std::vector<Index>& order() const { return order_; }
  void require_tables() const;

  /// The cells of a table over `scope`; a double, since it may be astronomical.
  double cells(Scope scope) const;
  Shape table_shape(Index variable) const;
  /// Where each variable's table starts when they lie one after another, and then their total size.
  std::vector<Index> table_starts() const;
  /// The cell of a table over `scope` that a case selects, with unobserved variables in state 0.
  Index cell(Scope scope, const Code* states) const {
    Index cell = 0;
    for (const Index variable : scope) cell = cell * n_states_[variable] + std::max(states[variable], 0);
    return cell;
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

  void check_new(const NetworkVariable& variable) const;
  std::vector<Index> find_parents(const NetworkVariable& variable) const;
  void check_table(const Node& node, Vector& table) const;
  std::string describe_row(const Node& node, Index row) const;
  std::string suggest_variables(const std::string& name) const;
  void append(Node node);
  void append_family(Index variable);
  void sort_topologically();
  [[noreturn]] void fail_with_cycle(const std::vector<Index>& path, Index repeated) const;

  std::vector<Node> nodes_;
  std::unordered_map<std::string, Index> numbers_;
  std::vector<Index> n_states_;
  Lists<> families_;
  std::vector<Index> order_;
  Index n_tables_ = 0;
  mutable SharedTree tree_;
};

}  // namespace patrec::network
