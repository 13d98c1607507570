#pragma once

#include <vector>

#include "network/graph/graph.hpp"

// Evidence, rows of data and lists of variables, as a user gives them, are checked here.
namespace patrec::network {

/// Evidence, split into the state of each variable and the soft findings.
struct Case {
  std::vector<Code> states;
  Evidence soft;
};

Case read_evidence(const Graph& graph, const Evidence& evidence);

/// Throws unless the rows are dense and have a column for each variable.
void check_columns(const Graph& graph, const DataView& rows);
/// Rows x variables. NaN and -1 are gaps.
std::vector<Code> read_cases(const Graph& graph, const DataView& rows);
inline bool has_gap(const Graph& graph, const Code* states) {
  return std::find(states, states + graph.size(), kUnobserved) != states + graph.size();
}

/// The same variables, or all if there is none.
std::vector<Index> chosen_or_all(const Graph& graph, const std::vector<Index>& variables);

[[noreturn]] void fail_impossible(const Graph& graph, const Evidence& evidence);
/// Throws ImpossibleEvidence if any row is marked.
void require_possible(const DataView& rows, const Marks& is_impossible, const char* remedy);

}  // namespace patrec::network
