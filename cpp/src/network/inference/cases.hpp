#pragma once

#include <vector>

#include "network/graph/graph.hpp"

// Evidence, rows of data and lists of variables, as a user gives them, are checked here.
namespace patrec::network {

/// What one case observes, or each of several.
struct Observations {
  std::vector<Code> states;  ///< cases x variables
  Vector values = {};        ///< the same for continuous variables, and empty if there is none
  Evidence soft = {};        ///< only for a single case

  const double* values_from(Index cell) const { return values.empty() ? nullptr : values.data() + cell; }
};

Observations read_evidence(const Graph& graph, const Evidence& evidence);

/// Throws unless the rows are dense and have a column for each variable.
void check_columns(const Graph& graph, const DataView& rows);
/// NaN is a gap, and among states so is -1.
Observations read_cases(const Graph& graph, const DataView& rows);
inline bool has_gap(const Graph& graph, const Code* states) {
  return std::find(states, states + graph.size(), kUnobserved) != states + graph.size();
}

NetworkCases unobserved_cases(const Graph& graph, Index count);

/// The same variables, or all if there is none.
std::vector<Index> chosen_or_all(const Graph& graph, const std::vector<Index>& variables);

/// The same for marginals, which a density leaf does not have.
std::vector<Index> marginal_targets(const Graph& graph, const std::vector<Index>& variables);
/// The numbers in a marginal.
inline Index marginal_size(const Graph& graph, Index variable) {
  return graph[variable].kind == VariableKind::gaussian ? 2 : graph.n_states(variable);
}

[[noreturn]] void fail_impossible(const Graph& graph, const Evidence& evidence);
/// Throws ImpossibleEvidence if any row is marked.
void require_possible(const DataView& rows, const Marks& is_impossible, const char* remedy);

}  // namespace patrec::network
