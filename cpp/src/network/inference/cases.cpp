#include "network/inference/cases.hpp"

#include <cmath>
#include <numeric>

#include "model/pack.hpp"
#include "runtime/buffer.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"

namespace patrec::network {
namespace {

/// A message lists no more rows or findings than this.
constexpr Index kListed = 10;

void check_likelihood(const Graph::Node& node, const Vector& likelihood) {
  require(likelihood.size() == node.states.size(), "soft evidence on '", node.name,
          "' needs a likelihood for ", "each of its ", length(node.states), " states; got ",
          length(likelihood));
  for (const double value : likelihood) {
    require(value >= 0 && value < kInfinity, "likelihoods must be finite and not negative, but that of '",
            node.name, "' holds ", value);
  }
}

}  // namespace

Case read_evidence(const Graph& graph, const Evidence& evidence) {
  Case result{std::vector<Code>(graph.size(), kUnobserved), {}};
  Marks is_seen(graph.size());
  for (const Finding& finding : evidence) {
    const Graph::Node& node = graph.at(finding.variable);
    require(!std::exchange(is_seen[finding.variable], 1), "the evidence names '", node.name, "' twice");
    if (finding.likelihood.empty()) {
      require(finding.state >= 0 && finding.state < length(node.states), "variable '", node.name,
              "' has no state number ", finding.state);
      result.states[finding.variable] = static_cast<Code>(finding.state);
    } else {
      check_likelihood(node, finding.likelihood);
      result.soft.push_back(finding);
    }
  }
  return result;
}

void check_columns(const Graph& graph, const DataView& rows) {
  require(!rows.is_sparse(), "a network needs dense data");
  require(rows.cols() == graph.size(), "the data has ", rows.cols(), " columns, but the network has ",
          graph.size(), " variables");
}

std::vector<Code> read_cases(const Graph& graph, const DataView& rows) {
  const Index n = graph.size();
  const Buffer<> values(rows.rows() * n);
  pack_rows(rows, nullptr, values.data(), n, Missing::allow);
  std::vector<Code> states(rows.rows() * n);
  for (Index r = 0; r < rows.rows(); ++r) {
    for (Index v = 0; v < n; ++v) {
      const double value = std::isnan(values[r * n + v]) ? kUnobserved : values[r * n + v];
      const bool is_in_range = value >= kUnobserved && value < static_cast<double>(graph.n_states(v));
      if (!is_in_range || static_cast<Code>(value) != value) {
        fail("variable '", graph[v].name, "' has the state numbers 0 to ", graph.n_states(v) - 1,
             ", and NaN or -1 for a gap, but row ", rows.source_row(r), " holds ", value);
      }
      states[r * n + v] = static_cast<Code>(value);
    }
  }
  return states;
}

std::vector<Index> chosen_or_all(const Graph& graph, const std::vector<Index>& variables) {
  for (const Index v : variables) graph.at(v);
  if (!variables.empty()) return variables;
  std::vector<Index> all(graph.size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

void fail_impossible(const Graph& graph, const Evidence& evidence) {
  std::string findings;
  for (Index i = 0; i < std::min(length(evidence), kListed); ++i) {
    const Graph::Node& node = graph[evidence[i].variable];
    findings += concat(
        i == 0 ? "" : ", ", node.name,
        evidence[i].likelihood.empty() ? " = " + to_string(node.states[evidence[i].state]) : " (soft)");
  }
  throw ImpossibleEvidence(concat("the evidence has probability zero in this network: ", findings,
                                  length(evidence) > kListed ? ", ..." : ""));
}

void require_possible(const DataView& rows, const Marks& is_impossible, const char* remedy) {
  std::string listed;
  Index count = 0;
  for (Index r = 0; r < length(is_impossible); ++r) {
    if (is_impossible[r] && ++count <= kListed) listed += concat(count == 1 ? "" : ", ", rows.source_row(r));
  }
  if (count == 0) return;
  if (count > kListed) listed += concat(" and ", count - kListed, " more");
  throw ImpossibleEvidence(
      concat("the evidence has probability zero in ", count == 1 ? "row " : "rows ", listed, "; ", remedy));
}

}  // namespace patrec::network
