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

std::string describe_finding(const Graph::Node& node, const Finding& finding) {
  if (node.kind != VariableKind::discrete) return concat(node.name, " = ", finding.value);
  return node.name + (finding.likelihood.empty() ? " = " + to_string(node.states[finding.state]) : " (soft)");
}

}  // namespace

Observations read_evidence(const Graph& graph, const Evidence& evidence) {
  Observations result{std::vector<Code>(graph.size(), kUnobserved)};
  if (graph.has_continuous()) result.values.assign(graph.size(), kNaN);
  Marks is_seen(graph.size());
  for (const Finding& finding : evidence) {
    const Graph::Node& node = graph.at(finding.variable);
    require(!std::exchange(is_seen[finding.variable], 1), "the evidence names '", node.name, "' twice");
    if (!graph.is_discrete(finding.variable)) {
      require(std::isfinite(finding.value) && finding.likelihood.empty(), "'", node.name,
              "' is continuous, so evidence on it is one finite number");
      result.states[finding.variable] = 0;
      result.values[finding.variable] = finding.value;
    } else if (finding.likelihood.empty()) {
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

Observations read_cases(const Graph& graph, const DataView& rows) {
  const Index n = graph.size();
  const Buffer<> values(rows.rows() * n);
  pack_rows(rows, nullptr, values.data(), n, Missing::allow);
  std::vector<Code> states(rows.rows() * n);
  for (Index r = 0; r < rows.rows(); ++r) {
    for (Index v = 0; v < n; ++v) {
      const double cell = values[r * n + v];
      const double value = std::isnan(cell) ? kUnobserved : graph.is_discrete(v) ? cell : 0;
      const bool is_in_range =
          value >= kUnobserved && value < static_cast<double>(std::max<Index>(graph.n_states(v), 1));
      if (!is_in_range || static_cast<Code>(value) != value) {
        fail("variable '", graph[v].name, "' has the state numbers 0 to ", graph.n_states(v) - 1,
             ", and NaN or -1 for a gap, but row ", rows.source_row(r), " holds ", value);
      }
      states[r * n + v] = static_cast<Code>(value);
    }
  }
  if (!graph.has_continuous()) return {std::move(states)};
  return {std::move(states), Vector(values.data(), values.data() + rows.rows() * n)};
}

NetworkCases unobserved_cases(const Graph& graph, Index count) {
  return {Array<Code>::filled({count, graph.size()}, kUnobserved),
          graph.has_continuous() ? Matrix::filled({count, graph.size()}, kNaN) : Matrix()};
}

std::vector<Index> chosen_or_all(const Graph& graph, const std::vector<Index>& variables) {
  for (const Index v : variables) graph.at(v);
  if (!variables.empty()) return variables;
  std::vector<Index> all(graph.size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

std::vector<Index> marginal_targets(const Graph& graph, const std::vector<Index>& variables) {
  for (const Index v : variables) {
    require(graph.at(v).kind != VariableKind::density, "'", graph[v].name,
            "' holds a density, whose posterior has no summary; ask for its parents, or draw samples");
  }
  return chosen_or_all(graph, variables);
}

void fail_impossible(const Graph& graph, const Evidence& evidence) {
  std::string findings;
  for (Index i = 0; i < std::min(length(evidence), kListed); ++i) {
    findings += concat(i == 0 ? "" : ", ", describe_finding(graph[evidence[i].variable], evidence[i]));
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
