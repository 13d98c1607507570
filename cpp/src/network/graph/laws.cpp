// The checks of each kind of variable's parameters.

#include <algorithm>
#include <cmath>
#include <utility>

#include "network/graph/graph.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"

namespace patrec::network {

void Graph::give_law(Node& node, NetworkVariable& variable) const {
  if (variable.gaussian) {
    give_gaussian(node, *variable.gaussian);
  } else if (node.kind == VariableKind::density) {
    give_densities(node, std::move(variable.densities));
  } else {
    give_table(node, std::move(variable.table));
  }
}

void Graph::give_table(Node& node, Vector table) const {
  const Index width = node.width();
  const auto rows = static_cast<Index>(cells(node.discrete_parents()));
  require(table.empty() || length(table) == rows * width, "the table of '", node.name, "' needs ",
          rows * width, " entries; got ", length(table));
  for (Index row = 0; row < length(table) / width; ++row) {
    const Span<double> numbers(table.data() + row * width, width);
    if (node.kind == VariableKind::discrete) check_probabilities(node, row, numbers);
    if (node.kind == VariableKind::gaussian) check_regression(node, row, numbers);
  }
  node.table = std::move(table);
}

void Graph::give_gaussian(Node& node, const LinearGaussian& gaussian) const {
  Vector table;
  if (!gaussian.intercept.empty() || !gaussian.coefficients.empty() || !gaussian.variance.empty()) {
    const auto rows = static_cast<Index>(cells(node.switches));
    const Index n_inputs = length(node.inputs);
    require(length(gaussian.intercept) == rows && length(gaussian.variance) == rows &&
                length(gaussian.coefficients) == rows * n_inputs,
            "the Gaussian '", node.name, "' needs ", rows, " intercepts, ", rows * n_inputs,
            " coefficients and ", rows, " variances; got ", gaussian.intercept.size(), ", ",
            gaussian.coefficients.size(), " and ", gaussian.variance.size());
    for (Index row = 0; row < rows; ++row) {
      const auto first = gaussian.coefficients.begin() + row * n_inputs;
      table.insert(table.end(), first, first + n_inputs);
      table.insert(table.end(), {gaussian.intercept[row], gaussian.variance[row]});
    }
  }
  give_table(node, std::move(table));
}

void Graph::give_densities(Node& node, Densities densities) const {
  const auto rows = static_cast<Index>(cells(node.switches));
  require(length(densities) == 1 || length(densities) == rows, "'", node.name,
          "' needs one density, or one for each of the ", rows, " configurations of its parents; got ",
          densities.size());
  bool are_fitted = true;
  for (const auto& density : densities) {
    require(density != nullptr, "a density of '", node.name, "' is missing");
    require(density->n_features() <= 1, "a density of '", node.name, "' has ", density->n_features(),
            " columns, but a variable is one");
    const std::vector<Categories>& categories = density->schema().categories;
    require(categories.empty() || categories[0].empty(), "a density of '", node.name,
            "' was fitted on categories, but a leaf holds numbers; add a discrete variable");
    are_fitted = are_fitted && density->is_fitted();
  }
  node.densities = std::move(densities);
  node.table.assign(are_fitted ? rows : 0, 1);
}

void Graph::check_probabilities(const Node& node, Index row, Span<double> probabilities) const {
  const auto width = static_cast<double>(probabilities.size());
  // What is left of 1 after the other states may come out below zero.
  constexpr double kSinglePrecisionError = 1e-6;
  // What rounding to two decimals can take from a row's sum.
  const double tolerance = std::min(0.005 * width, 0.05) + 1e-12;
  double sum = 0;
  for (double& p : probabilities) {
    if (p < 0 && p > -kSinglePrecisionError) p = 0;
    if (!(p >= 0)) fail("the table of ", describe_row(node, row), " holds ", p, ", which is no probability");
    sum += p;
  }
  const double error = std::abs(sum - 1);
  if (error > tolerance) fail("the table of ", describe_row(node, row), " sums to ", sum, ", not 1");
  // A row that is off by floating-point error alone keeps its bits.
  if (error <= 2 * kEpsilon * width) return;
  for (double& p : probabilities) p /= sum;
}

void Graph::check_regression(const Node& node, Index row, Span<double> numbers) const {
  for (const double number : numbers) {
    if (!std::isfinite(number))
      fail("the parameters of ", describe_row(node, row), " must be finite; got ", number);
  }
  const double variance = Regression{numbers.data(), node.inputs}.variance();
  if (variance < 0)
    fail("the variance of ", describe_row(node, row), " must not be negative; got ", variance);
}

std::string Graph::describe_row(const Node& node, Index row) const {
  std::vector<Code> states(size());
  select_cell(node.discrete_parents(), row, states.data());
  std::string text = concat("'", node.name, "'");
  const char* joint = " given ";
  for (const Index parent : node.discrete_parents()) {
    const Node& given = nodes_[parent];
    text += concat(std::exchange(joint, ", "), given.name, " = ", to_string(given.states[states[parent]]));
  }
  return text;
}

}  // namespace patrec::network
