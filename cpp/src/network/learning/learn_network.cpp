#include "network/learning/family_scores.hpp"
#include "network/learning/search.hpp"
#include "runtime/fail.hpp"

namespace patrec {

BayesianNetwork learn_network(const DataView& x, const Schema& schema, const LearnNetworkOptions& options) {
  options.validate();
  const structure::CodeTable table(x.without_weightless_rows(), schema);
  if (options.method == StructureMethod::hill_climb) {
    return table.fitted_network(structure::hill_climb(table, options.search), options.alpha);
  }
  const Index root = options.root ? table.index_of(*options.root, "root") : 0;
  return table.fitted_network(structure::spanning_tree(table, root), options.alpha);
}

double structure_score(const BayesianNetwork& network, const DataView& x, StructureScore score,
                       double equivalent_sample_size) {
  StructureSearchOptions search;
  search.equivalent_sample_size = equivalent_sample_size;
  search.validate();
  require(x.cols() == network.n_variables(), "the data has ", x.cols(), " columns for the network's ",
          network.n_variables(), " variables");
  const structure::CodeTable table(x.without_weightless_rows(), network.schema());
  require(!table.has_gaps(),
          "a structure is scored on complete rows, and the data has gaps; drop those rows, ",
          "or compare fitted networks by score_samples");
  structure::FamilyScores scores(table, score, equivalent_sample_size);
  double sum = 0;
  for (Index child = 0; child < network.n_variables(); ++child) sum += scores(child, network.parents(child));
  return sum;
}

}  // namespace patrec
