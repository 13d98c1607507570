#pragma once

#include "patrec/network_learning.hpp"

namespace patrec::structure {

/// The parents of each variable.
using Parents = std::vector<std::vector<Index>>;

inline std::vector<Index> followed_by(std::vector<Index> variables, Index last) {
  variables.push_back(last);
  return variables;
}

/// Named columns of state numbers, two bytes a cell. A search counts them thousands of times.
class CodeTable {
 public:
  /// `schema` may leave out names, and the states of any column.
  CodeTable(const DataView& x, const Schema& schema);
  CodeTable(const CodeTable&) = delete;
  CodeTable& operator=(const CodeTable&) = delete;

  void append(std::string name, std::vector<Value> states, Span<const std::int32_t> codes);

  Index n_variables() const { return length(variables_); }
  Index n_states(Index variable) const { return length(variables_[variable].states); }
  const std::string& name(Index variable) const { return variables_[variable].name; }
  /// Throws if there is none such; `argument` is where the name stood.
  Index index_of(const std::string& name, const char* argument) const;
  Schema schema() const;
  bool has_gaps() const;
  /// -1 is a gap.
  Span<const std::int16_t> codes(Index variable) const { return codes_[variable]; }
  /// Empty if every row weighs 1.
  const Vector& weights() const { return weights_; }
  Index rows() const { return rows_; }
  double total_weight() const { return total_weight_; }

  Shape shape_of(const std::vector<Index>& variables) const;
  /// The weight of each combination of states, over the rows in which all are observed.
  Array<double> counts(const std::vector<Index>& variables) const;
  /// The network with these arcs and the tables that the rows give.
  BayesianNetwork fitted_network(const Parents& parents, double alpha,
                                 Index memory_limit = BayesianNetworkOptions().memory_limit) const;

 private:
  void read_codes(const DataView& x);
  void number_missing_states();
  void update_view();

  std::vector<NetworkVariable> variables_;
  std::vector<std::vector<std::int16_t>> codes_;
  Vector weights_;
  Index rows_;
  double total_weight_;
  DataView view_;
};

}  // namespace patrec::structure
