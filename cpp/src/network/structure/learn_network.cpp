#include "network/structure/family_scores.hpp"
#include "network/structure/search.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

BayesianNetwork search_and_fit(const DataView& x, const Schema& schema, const LearnNetworkOptions& options,
                               Calibration calibration) {
  const structure::TrainingTable table(x.without_weightless_rows(), schema, options.continuous);
  if (options.method == StructureMethod::hill_climb) {
    return table.fitted_network(structure::hill_climb(table, options.search), options.alpha, calibration);
  }
  Index root = 0;
  while (root < table.n_variables() && !table.is_discrete(root)) ++root;
  root = options.root ? table.index_of(*options.root, "root") : root % table.n_variables();
  return table.fitted_network(structure::best_tree(table, root), options.alpha, calibration);
}

}  // namespace

BayesianNetwork learn_network(const DataView& x, const Schema& schema, const LearnNetworkOptions& options) {
  options.validate();
  BayesianNetwork network = search_and_fit(x, schema, options, Calibration::automatic);
  network.set_search([known = network.schema(), options](const DataView& rows) {
    return search_and_fit(rows, known, options, Calibration::none);
  });
  return network;
}

double structure_score(const BayesianNetwork& network, const DataView& x, StructureScore score,
                       double equivalent_sample_size) {
  StructureSearchOptions search;
  search.equivalent_sample_size = equivalent_sample_size;
  search.validate();
  require(x.cols() == network.n_variables(), "the data has ", x.cols(), " columns for the network's ",
          network.n_variables(), " variables");
  std::vector<std::string> continuous;
  for (Index v = 0; v < network.n_variables(); ++v) {
    require(network.variable_kind(v) != VariableKind::density, "'", network.name(v),
            "' holds a density, which has no score; compare fitted networks by score_samples");
    if (network.variable_kind(v) == VariableKind::gaussian) continuous.push_back(network.name(v));
  }
  const structure::TrainingTable table(x.without_weightless_rows(), network.schema(), continuous);
  require(!table.has_gaps(),
          "a structure is scored on complete rows, and the data has gaps; drop those rows, ",
          "or compare fitted networks by score_samples");
  const structure::FamilyScores scores(table, score, equivalent_sample_size);
  double sum = 0;
  for (Index child = 0; child < network.n_variables(); ++child) sum += scores(child, network.parents(child));
  return sum;
}

}  // namespace patrec
