#pragma once

#include <cmath>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "network/graph/lists.hpp"
#include "patrec/network_learning.hpp"

namespace patrec::structure {

using network::followed_by;
using network::Parents;

/// Named columns of state numbers, two bytes a cell, or of measurements. A search counts them thousands of
/// times. Copies share the cells.
class TrainingTable {
 public:
  /// `schema` may leave out names, and the states of any column.
  TrainingTable(const DataView& x, const Schema& schema, const std::vector<std::string>& continuous);

  void append(std::string name, std::vector<Value> states, Span<const std::int32_t> codes);
  /// An order of the variables that depends on what they hold, and on their names only if that is tied.
  std::vector<Index> canonical_order() const;
  TrainingTable reordered(const std::vector<Index>& order) const;
  /// The same variables in other rows.
  TrainingTable with_rows(const DataView& x) const;

  Index n_variables() const { return length(variables_); }
  /// 0 for a continuous variable.
  Index n_states(Index variable) const { return length(variables_[variable].states); }
  bool is_discrete(Index variable) const { return variables_[variable].values == nullptr; }
  /// Whether it can gain nothing from a parent, and give nothing to a child.
  bool is_constant(Index variable) const { return variables_[variable].is_constant; }
  const std::string& name(Index variable) const { return variables_[variable].name; }
  /// Throws if there is none such; `argument` is where the name stood.
  Index index_of(const std::string& name, const char* argument) const;
  bool has_gaps() const;
  bool has_gaps(Index variable) const { return variables_[variable].has_gaps; }
  /// Of a discrete variable. -1 is a gap.
  Span<const std::int16_t> codes(Index variable) const { return *variables_[variable].codes; }
  /// Of a continuous variable.
  Span<const double> values(Index variable) const { return *variables_[variable].values; }
  bool is_observed(Index row, Index variable) const {
    return is_discrete(variable) ? codes(variable)[row] >= 0 : !std::isnan(values(variable)[row]);
  }
  /// Empty if every row weighs 1.
  const Vector& weights() const { return *weights_; }
  Index rows() const { return rows_; }
  double total_weight() const { return total_weight_; }
  const DataView& view() const { return view_; }

  Shape shape_of(const std::vector<Index>& variables) const;
  /// The weight of each combination of states, over the rows in which all are observed.
  Array<double> counts(const std::vector<Index>& variables) const;
  /// The network with these arcs and the parameters that the rows give.
  BayesianNetwork fitted_network(const Parents& parents, std::optional<double> alpha, Calibration calibration,
                                 Index memory_limit = BayesianNetworkOptions().memory_limit) const;

 private:
  struct Variable {
    std::string name;
    Categories states = {};
    std::shared_ptr<std::vector<std::int16_t>> codes = {};
    std::shared_ptr<Vector> values = {};
    bool is_constant = false;
    bool has_gaps = false;
  };

  void read_rows(const DataView& x);
  void read_codes(const DataView& rows, Index column, const double* cells, Index first_row) const;
  static void describe(Variable& variable);
  double fingerprint(Index variable) const;
  void update_view();

  std::vector<Variable> variables_;
  std::shared_ptr<Vector> weights_;
  Index rows_ = 0;
  double total_weight_ = 0;
  DataView view_;
};

}  // namespace patrec::structure
