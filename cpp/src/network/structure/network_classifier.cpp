#include <algorithm>

#include "network/structure/class_scorer.hpp"
#include "network/structure/search.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

using structure::Parents;
using structure::TrainingTable;

Parents given_parents(const TrainingTable& table, const std::vector<NetworkArc>& arcs) {
  const std::string& target = table.name(table.n_variables() - 1);
  const auto touches_class = [&](const NetworkArc& arc) {
    return arc.parent == target || arc.child == target;
  };
  require(std::any_of(arcs.begin(), arcs.end(), touches_class), "no arc of structure touches the class, '",
          target, "'; add one, or pass its name as target");
  Parents parents(table.n_variables());
  for (const NetworkArc& arc : arcs) {
    parents[table.index_of(arc.child, "structure")].push_back(table.index_of(arc.parent, "structure"));
  }
  return parents;
}

Parents choose_parents(const TrainingTable& table, const NetworkClassifierOptions& options) {
  const Index target = table.n_variables() - 1;
  switch (options.structure) {
    case ClassifierStructure::tan: return structure::best_tree(table, {}, target);
    case ClassifierStructure::naive: {
      Parents parents(target, {target});
      parents.emplace_back();
      return parents;
    }
    case ClassifierStructure::augmented: {
      StructureSearchOptions search = options.search;
      for (Index j = 0; j < target; ++j) search.required_arcs.push_back({options.target, table.name(j)});
      return structure::hill_climb(table, search, options.memory_limit);
    }
    case ClassifierStructure::hill_climb:
      return structure::hill_climb(table, options.search, options.memory_limit);
    default: return given_parents(table, options.arcs);
  }
}

}  // namespace

NetworkClassifier::NetworkClassifier(Options options, DecisionOptions decision)
    : ModelKind(std::move(decision)), options_(std::move(options)) {
  options_.validate();
}

const BayesianNetwork& NetworkClassifier::network() const {
  require_fitted();
  return scorer_->network();
}

Traits NetworkClassifier::traits() const { return {Missing::allow, false, true}; }

std::shared_ptr<const Density> NetworkClassifier::class_density(Index class_number) const {
  require_fitted();
  require(class_number >= 0 && class_number < n_classes(), "there is no class number ", class_number);
  if (class_weights()[class_number] == 0) return nullptr;
  return std::make_shared<BayesianNetwork>(scorer_->given_class(class_number));
}

std::vector<Index> NetworkClassifier::category_counts() const {
  std::vector<Index> counts = network().category_counts();
  counts.pop_back();
  return counts;
}

ScoringPlan NetworkClassifier::scoring_plan() const { return scorer_->plan(); }

void NetworkClassifier::score_block(const DataView& rows, const ScoreBlock& out, double* scratch) const {
  scorer_->score(rows, out, scratch);
}

void NetworkClassifier::fit_rows(const DataView& x, const Labels& y, const FitContext& context) {
  TrainingTable table(x, schema(), options_.continuous);
  for (Index j = 0; j < x.cols(); ++j) {
    require(!table.is_discrete(j) || !(context.minimum[j] < 0),
            "Negative values in data: ", x.column_label(j), " of an array must hold ",
            "state numbers from 0, or NaN for a gap; pass a data frame to have its values numbered");
    require(table.name(j) != options_.target, "a feature is named '", options_.target,
            "', as the class is; drop that column, or pass another name as target");
  }
  table.append(options_.target, labels(), y.codes);
  scorer_ = std::make_shared<Scorer>(table.fitted_network(choose_parents(table, options_), options_.alpha,
                                                          Calibration::none, options_.memory_limit));
  for (const Note& note : scorer_->network().notes()) add_note(note.kind, note.text);
}

State NetworkClassifier::fitted_state() const { return State().set("network", scorer_->network().state()); }

void NetworkClassifier::restore_fitted(const State& fitted) {
  const auto network = model_cast<BayesianNetwork>(restore(fitted["network"]));
  require(network->n_variables() == n_features() + 1 && length(network->states(n_features())) == n_classes(),
          "the stored network does not match the classifier's features and classes");
  scorer_ = std::make_shared<Scorer>(std::move(*network));
}

}  // namespace patrec
