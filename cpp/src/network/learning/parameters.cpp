#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "network/inference/cases.hpp"
#include "network/learning/expectation.hpp"
#include "network/learning/learner.hpp"
#include "network/learning/trial.hpp"
#include "runtime/fail.hpp"

namespace patrec {

using held_out::Sample;
using network::Marks;
using network::Trial;

void BayesianNetwork::fit_rows(const DataView& x, const FitContext& /*context*/) {
  trial_ = nullptr;
  if (!is_tried()) return learn_parameters(x);
  Trial::Lessons lessons;
  lessons.recipe.refit = [start = network::uncalibrated(*this)](const DataView& rows) {
    BayesianNetwork copy = start;
    copy.fit(rows);
    return copy;
  };
  learn_parameters(x);
  lessons.recipe.is_intricate = !history_.empty();
  lessons.add(*this, x);
  trial_ = std::make_shared<Trial>(*this, std::move(lessons));
}

void BayesianNetwork::set_search(std::function<BayesianNetwork(const DataView&)> search) {
  if (!trial_) return;
  Trial::Lessons lessons = trial_->lessons();
  lessons.recipe = {std::move(search), true};
  trial_ = std::make_shared<Trial>(*this, std::move(lessons));
}

void BayesianNetwork::update_rows(const DataView& x, const FitContext& /*context*/,
                                  bool /*has_earlier_rows*/) {
  const Vector added = count_complete_rows(x);
  Vector counts = read_counts(statistics()["counts"]);
  Trial::Lessons lessons = trial_ ? trial_->lessons() : Trial::Lessons();
  for (Index v = 0; !lessons.sample && v < graph_->size(); ++v) {
    const Vector weights = weights_of_states(*graph_, counts, v);
    lessons.earlier_weight =
        std::max(lessons.earlier_weight, std::accumulate(weights.begin(), weights.end(), 0.0));
  }
  merge_families(*graph_, counts, added);
  adopt_counts(std::move(counts), {});
  if (is_tried()) lessons.add(*this, x);
  trial_ = is_tried() ? std::make_shared<Trial>(*this, std::move(lessons)) : nullptr;
}

Vector BayesianNetwork::state_weights(Index variable) const {
  graph_->at(variable, VariableKind::discrete, "state_weights");
  return counts_ ? weights_of_states(*graph_, *counts_, variable) : Vector(graph_->n_states(variable));
}

BayesianNetwork BayesianNetwork::without_rows(const DataView& x) const {
  require(counts_ != nullptr, "the network has learned from no rows");
  network::check_columns(*graph_, x);
  const bool is_complete = find_gaps(*graph_, x).incomplete_rows.empty();
  Vector counts = *counts_;
  subtract_families(*graph_, counts,
                    is_complete ? count_families(*graph_, x, Missing::reject)
                                : expect(*graph_, x, options_.memory_limit).statistics);
  BayesianNetwork copy = *this;
  copy.trial_ = nullptr;
  copy.adopt_counts(std::move(counts), {});
  return copy;
}

void BayesianNetwork::learn_parameters(const DataView& x) {
  const network::Gaps gaps = find_gaps(*graph_, x);
  network::Graph& graph = editable_graph();
  Marks is_learned = gaps.is_observed;
  graph.mark_ancestors(is_learned);
  if (gaps.incomplete_rows.empty()) {
    for (const Index leaf : graph.leaves()) {
      fit_leaf(graph, leaf, x,
               [&](Index c, Index row) { return allows(graph, leaf, x, c, row) ? 1.0 : 0.0; });
    }
    adopt_counts(count_families(graph, x, Missing::reject), is_learned);
    return;
  }
  const bool lacks_context = graph.has_continuous() && !context().is_measured();
  if (lacks_context) set_context(FitContext::describe(x, Missing::allow));
  const network::Learner learner{graph, is_learned, options_, context()};
  start_parameters(learner, x, gaps.is_observed, counts_ != nullptr);
  network::EmResult result = run_em(learner, x, gaps);
  adopt_counts(std::move(result.statistics), is_learned);
  history_ = std::move(result.history);
  if (!result.has_converged) {
    add_note(Note::Kind::not_converged,
             concat("EM did not converge in ", options_.max_iter, " steps; raise max_iter or tol"));
  }
  const auto unlearned = std::find(is_learned.begin(), is_learned.end(), 0);
  if (unlearned != is_learned.end()) {
    add_note(Note::Kind::suspect_data,
             concat("the data says nothing about ", std::count(unlearned, is_learned.end(), 0),
                    " of the variables, such as '", name(unlearned - is_learned.begin()),
                    "'; each keeps its parameters, or gets a uniform table or a standard normal"));
  }
}

// Without marks, this is an update of every variable.
void BayesianNetwork::adopt_counts(Vector counts, const std::vector<std::uint8_t>& is_learned) {
  const bool is_update = is_learned.empty();
  const Marks marks = is_update ? Marks(graph_->size(), 1) : is_learned;
  const network::Learner learner{editable_graph(), marks, options_, context()};
  learner.finish(counts, is_update && options_.sample_size.value_or(0) > 0);
  if (const Index empty = learner.count_empty_rows(counts)) {
    add_note(
        Note::Kind::adjusted,
        concat(
            empty,
            " combinations of parents' states do not occur in the data; their rows of the tables are uniform",
            graph_->has_continuous() ? ", and their Gaussians are those of all rows" : ""));
  }
  counts_ = std::make_shared<const Vector>(std::move(counts));
  history_.clear();
}

Vector BayesianNetwork::count_complete_rows(const DataView& x) const {
  if (!graph_->leaves().empty()) {
    fail("a network cannot be fitted in parts if it has a density leaf, such as '", name(graph_->leaves()[0]),
         "'; call fit with all the rows");
  }
  const network::Gaps gaps = find_gaps(*graph_, x);
  if (!gaps.incomplete_rows.empty()) {
    fail("a network can be fitted in parts only to complete rows, but row ",
         x.source_row(gaps.incomplete_rows.front()), " has a gap; call fit with all the rows");
  }
  return count_families(*graph_, x, Missing::reject);
}

State BayesianNetwork::accumulate(const DataView& x) const {
  State state = State::map().set("counts", count_complete_rows(x));
  if (options_.calibration == Calibration::none) return state;
  Trial::Lessons lessons;
  lessons.add(*this, x, held_out::fingerprint(x));
  return state.set("sample", lessons.sample->state());
}

State BayesianNetwork::merge_statistics(const State& first, const State& second) const {
  Vector counts = read_counts(first["counts"]);
  merge_families(*graph_, counts, read_counts(second["counts"]));
  State state = State::map().set("counts", counts);
  if (!first.has("sample") || !second.has("sample")) return state;
  return state.set("sample",
                   Sample::from_state(first["sample"]).joined(Sample::from_state(second["sample"])).state());
}

State BayesianNetwork::statistics() const {
  if (counts_) return State::map().set("counts", *counts_);
  const auto& nodes = graph_->nodes();
  const auto given =
      std::find_if(nodes.begin(), nodes.end(), [](const auto& node) { return !node.table.empty(); });
  if (given != nodes.end() && !options_.sample_size) {
    fail("the parameters of '", given->name,
         "' were given, not learned, so new rows cannot be weighed against them; set the ",
         "network's sample_size to the number of cases that they stand for, or to 0 to replace them");
  }
  const double sample_size = given == nodes.end() ? 0 : options_.sample_size.value_or(0);
  return State::map().set("counts", expected_statistics(*graph_, sample_size, options_.memory_limit));
}

void BayesianNetwork::finish(const State& statistics, const FitContext& /*context*/) {
  require(n_features() == graph_->size(), "the counts are not of this network's variables");
  adopt_counts(read_counts(statistics["counts"]), {});
  trial_ = nullptr;
  if (!is_tried() || !statistics.has("sample")) return;
  Trial::Lessons lessons;
  lessons.sample = Sample::from_state(statistics["sample"]);
  trial_ = std::make_shared<Trial>(*this, std::move(lessons));
}

Vector BayesianNetwork::read_counts(const State& counts) const {
  const std::vector<Index> starts = statistic_starts(*graph_);
  Vector values = counts.vector(starts.back());
  for (Index v = 0; v < graph_->size(); ++v) {
    const Index size = network::moment_cell_size(moment_dims((*graph_)[v]));
    for (Index i = starts[v]; i < starts[v + 1]; ++i) {
      if (!std::isfinite(values[i]) || (values[i] < 0 && (i - starts[v]) % size == 0))
        counts.reject("finite and not negative");
    }
  }
  return values;
}

}  // namespace patrec
