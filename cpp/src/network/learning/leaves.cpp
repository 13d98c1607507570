#include <algorithm>
#include <cmath>
#include <utility>

#include "network/learning/learner.hpp"
#include "runtime/fail.hpp"

namespace patrec::network {
namespace {

/// One column with weights.
struct WeightedValues {
  Vector values;
  Vector weights;

  void add(double value, double weight) {
    if (!(weight > 0)) return;
    values.push_back(value);
    weights.push_back(weight);
  }
  DataView view() const {
    const DataView column(values.data(), length(values), 1);
    const bool is_plain =
        std::all_of(weights.begin(), weights.end(), [](double weight) { return weight == 1; });
    return is_plain ? column : column.with_weights(weights);
  }
};

}  // namespace

void fit_leaf(Graph& graph, Index leaf, const DataView& x,
              FunctionRef<double(Index configuration, Index row)> share_of) {
  WeightedValues all;
  std::vector<Index> rows;
  for (Index r = 0; r < x.rows(); ++r) {
    if (std::isnan(x.at(r, leaf))) continue;
    rows.push_back(r);
    all.add(x.at(r, leaf), x.weight(r));
  }
  const FitContext context = FitContext::describe(all.view(), Missing::reject);
  Densities fitted;
  for (Index c = 0; c < graph.n_configurations(leaf); ++c) {
    WeightedValues own;
    for (Index i = 0; i < length(rows); ++i) own.add(all.values[i], all.weights[i] * share_of(c, rows[i]));
    std::unique_ptr<Density> density = graph[leaf].density(c).clone();
    try {
      density->fit((own.values.empty() ? all : own).view(), context);
    } catch (const InvalidArgument& error) {
      fail("a density of '", graph[leaf].name, "' cannot be fitted: ", error.what());
    }
    fitted.push_back(std::move(density));
  }
  graph.set_densities(leaf, std::move(fitted));
}

bool allows(const Graph& graph, Index leaf, const DataView& x, Index configuration, Index row) {
  const std::vector<Index>& parents = graph[leaf].switches;
  for (auto parent = parents.rbegin(); parent != parents.rend(); configuration /= graph.n_states(*parent++)) {
    const double state = x.at(row, *parent);
    if (state >= 0 && state != static_cast<double>(configuration % graph.n_states(*parent))) return false;
  }
  return true;
}

}  // namespace patrec::network
