// Deciders: a rule that is checked once, and the scratch to apply it.

#include <algorithm>

#include "boundary.hpp"
#include "model/pack.hpp"
#include "patrec/pipeline.hpp"
#include "runtime/constants.hpp"
#include "storage/codec.hpp"

using namespace patrec;
using namespace patrec::capi;

namespace {

State read_terms(const char* text, bool takes_target) {
  State terms = text == nullptr ? State::map() : storage::from_json(text);
  require(terms.type() == State::Type::map, "the rule must be a JSON object, such as {\"reject_cost\": 0.3}");
  const State known = DecisionRule().state();
  for (const State& term : terms.items()) {
    const auto is_named = [&](const State& entry) { return entry.name() == term.name(); };
    require(std::any_of(known.items().begin(), known.items().end(), is_named) ||
                (takes_target && term.name() == "target"),
            "a rule has no term '", term.name(), "'");
  }
  return terms;
}

/// The model, or a copy of a pipeline whose own rule lacks the terms that are null among these.
std::shared_ptr<const Model> without_null_terms(std::shared_ptr<const Model> model, const State& terms) {
  const auto* pipeline = dynamic_cast<const Pipeline*>(model.get());
  const auto is_null = [](const State& term) { return term.is_null(); };
  if (pipeline == nullptr || std::none_of(terms.items().begin(), terms.items().end(), is_null)) return model;
  State own = pipeline->options().rule.state();
  for (const State& term : terms.items()) {
    if (term.is_null()) own.set(term.name(), {});
  }
  const auto copy = std::make_shared<Pipeline>(*pipeline);
  copy->set_rule(DecisionRule::from_state(own));
  return copy;
}

}  // namespace

struct patrec_decider {
  patrec_decider(std::shared_ptr<const Model> given, const char* text)
      : model(std::move(given)), network(dynamic_cast<const BayesianNetwork*>(model.get())) {
    const State terms = read_terms(text, network != nullptr);
    rule = DecisionRule::from_state(terms);
    if (network != nullptr) {
      require(terms.has("target"),
              "the rule for a network must name its target, as in {\"target\": \"fault\"}");
      target = network->index_of(terms["target"].text());
      network->decide(target, Matrix::filled({1, model->n_features()}, kNaN), rule);
    } else {
      model = without_null_terms(model, terms);
      classifier = &having<Classifier>(*model, "decisions");
      rule = classifier->completed(rule);
      workspace.emplace(*classifier, rule);
    }
    labels = Texts(!rule.actions.empty() ? rule.actions
                   : network != nullptr  ? network->states(target)
                                         : classifier->labels());
    // The rules of a margin without posteriors ask for nothing but a label.
    if (classifier != nullptr && classifier->score_kind() == ScoreKind::margin)
      has_posteriors = !classifier->decide_row(Vector(model->n_features()), *workspace).posterior.empty();
    numbers.reserve(model->n_features());
  }

  patrec_decision described(const RowDecision& own) const {
    return {labels.data()[rule.actions.empty() ? own.class_number : own.action],
            own.class_number,
            own.action,
            own.rejected ? 1 : 0,
            own.novel ? 1 : 0,
            own.risk,
            own.typicality,
            own.log_density,
            network != nullptr ? own.posterior.size() : classifier->n_classes(),
            own.posterior.empty() ? nullptr : own.posterior.data(),
            own.candidates.empty() ? nullptr : own.candidates.data()};
  }

  void decide_one(const DataView& row, patrec_decision* out) {
    const Index cols = row.cols();
    numbers.resize(std::max(cols, length(numbers)));
    const std::vector<std::string>& names = model->schema().columns;
    pack_rows(names.empty() ? row : row.with_column_names(names), nullptr, numbers.data(), cols,
              Missing::allow);
    *out = described(classifier->decide_row({numbers.data(), cols}, *workspace));
  }

  void decide_many(const DataView& rows, Span<const std::int32_t> groups, patrec_decision* out) {
    if (!has_posteriors && groups.empty()) {
      for (const std::int32_t number : classifier->predict(rows))
        *out++ = described({number, false, kNaN, kNaN, {}, false, -1, kNaN});
      return;
    }
    batch = network != nullptr ? network->decide(target, rows, rule, groups)
                               : classifier->decide(rows, rule, groups);
    const Index classes = batch.posterior.cols();
    for (Index r = 0; r < length(batch.risk); ++r) {
      out[r] = described({batch.class_number[r],
                          batch.rejected[r] != 0,
                          batch.risk[r],
                          batch.log_density.empty() ? kNaN : batch.log_density[r],
                          {batch.posterior.row(r), classes},
                          batch.novel[r] != 0,
                          batch.action.empty() ? -1 : batch.action[r],
                          batch.typicality.empty() ? kNaN : batch.typicality[r],
                          {batch.candidates.empty() ? nullptr : batch.candidates.row(r),
                           batch.candidates.empty() ? 0 : classes}});
    }
  }

  std::shared_ptr<const Model> model;
  // One of these two is the model.
  const BayesianNetwork* network;
  const Classifier* classifier = nullptr;
  Index target = 0;
  DecisionRule rule;
  bool has_posteriors = true;
  Texts labels;
  std::optional<Workspace> workspace;
  Vector numbers;
  Decisions batch;
};

patrec_status patrec_decider_new(const patrec_model* model, const char* rule, patrec_decider** decider) {
  return guarded([&] {
    given(decider, "decider") = nullptr;
    *decider = std::make_unique<patrec_decider>(given(model, "model").model, rule).release();
  });
}

void patrec_decider_free(patrec_decider* decider) { delete decider; }

patrec_status patrec_decide(patrec_decider* decider, const void* cells, patrec_cell_type type, int64_t n_rows,
                            int64_t n_columns, patrec_decision* decisions) {
  return guarded([&] {
    patrec_decider& own = given(decider, "decider");
    const DataView rows = Cells{cells, type, n_rows, n_columns}.view(*own.model, own.numbers);
    if (n_rows == 0) return;
    patrec_decision* out = &given(decisions, "decisions");
    n_rows == 1 && own.workspace ? own.decide_one(rows, out) : own.decide_many(rows, {}, out);
  });
}

patrec_status patrec_decide_group(patrec_decider* decider, const void* cells, patrec_cell_type type,
                                  int64_t n_rows, int64_t n_columns, patrec_decision* decision) {
  return guarded([&] {
    patrec_decider& own = given(decider, "decider");
    const DataView rows = Cells{cells, type, n_rows, n_columns}.view(*own.model, own.numbers);
    require(n_rows > 0, "a group needs at least one row");
    own.decide_many(rows, std::vector<std::int32_t>(n_rows), &given(decision, "decision"));
  });
}
