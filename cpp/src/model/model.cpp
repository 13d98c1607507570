#include "patrec/model.hpp"

#include <cmath>
#include <limits>

#include "model/grids.hpp"
#include "model/registry.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

constexpr const char* kNoteKinds[] = {"adjusted", "not_converged", "suspect_data"};

void require_schema_fits(const Schema& schema, Index n_features) {
  for (const Index named : {length(schema.columns), length(schema.categories)}) {
    require(named == 0 || named == n_features, "the model's schema describes ", named,
            " columns, but there are ", n_features);
  }
}

void require_layout_accepted(const Model& model, const DataView& x) {
  if (x.is_sparse() && !model.traits().sparse) {
    fail("this model needs dense data; convert the sparse X with X.toarray()");
  }
}

}  // namespace

Model::Model() = default;
Model::Model(const Model& other) = default;
Model::Model(Model&& other) noexcept = default;
Model& Model::operator=(const Model& other) = default;
Model& Model::operator=(Model&& other) noexcept = default;
Model::~Model() = default;

void Model::set_columns(std::vector<std::string> names, std::vector<Categories> categories) {
  Schema schema{schema_.labels, std::move(names), std::move(categories)};
  if (is_fitted()) require_schema_fits(schema, n_features_);
  schema_ = std::move(schema);
}

void Model::require_fitted() const {
  if (!is_fitted()) throw NotFitted(concat("this ", kind(), " is not fitted yet; call fit first"));
}

DataView Model::training_rows(const DataView& x) const {
  require(x.rows() > 0, "X has no rows; at least 1 sample is required");
  require(x.cols() > 0, "X has 0 feature(s) (shape=", Shape{x.rows(), 0},
          ") while a minimum of 1 is required.");
  require_layout_accepted(*this, x);
  const DataView kept = x.without_weightless_rows().with_compressed_rows();
  require(kept.rows() > 0, "sample_weight is zero for every row; at least one weight must be positive");
  require(std::isfinite(kept.total_weight()), "the sum of sample_weight overflows; rescale the weights");
  return schema_.columns.empty() ? kept : kept.with_column_names(schema_.columns);
}

DataView Model::query_rows(const DataView& x) const {
  require_fitted();
  if (x.cols() != n_features_)
    fail("X has ", x.cols(), " columns, but the model was fitted on ", n_features_);
  require_layout_accepted(*this, x);
  const DataView rows = x.with_compressed_rows();
  return schema_.columns.empty() ? rows : rows.with_column_names(schema_.columns);
}

FitContext Model::context_of(const DataView& x) const {
  const Traits wanted = traits();
  if (wanted.needs_context) return FitContext::describe(x, wanted.missing);
  FitContext context;
  context.total_weight = x.total_weight();
  if (wanted.needs_steps && !x.is_sparse()) context.grids = grids_of(x);
  return context;
}

std::vector<Index> Model::category_counts() const {
  std::vector<Index> counts;
  counts.reserve(schema_.categories.size());
  for (const Categories& column : schema_.categories) counts.push_back(length(column));
  return counts;
}

void Model::begin_fit(Index n_features) {
  require_schema_fits(schema_, n_features);
  n_features_ = n_features;
  notes_.clear();
}

void Model::add_note(Note::Kind kind, std::string text) { notes_.push_back({kind, std::move(text)}); }

State Model::state() const {
  State state;
  state.set("kind", kind()).set("options", options_state()).set("schema", schema_.state());
  if (!is_fitted()) return state;
  State notes = State::list();
  for (const Note& note : notes_) {
    notes.push(State().set("kind", kNoteKinds[static_cast<int>(note.kind)]).set("text", note.text));
  }
  state.set("n_features", n_features_).set("notes", std::move(notes)).set("fitted", fitted_state());
  return state;
}

void Model::restore_state(const State& state) {
  if (state.has("schema")) schema_ = Schema::from_state(state["schema"]);
  if (!state.has("n_features")) return;
  begin_fit(state["n_features"].integer(1, std::numeric_limits<std::int32_t>::max()));
}

std::unique_ptr<Model> restore(const State& state) {
  if (state.type() == State::Type::model) return state.model()->clone_model();
  std::unique_ptr<Model> model =
      make_model(state["kind"].text(), state.has("options") ? state["options"] : State::map());
  // Only a stored state has a schema. A caller who builds a model may give options that it has no use for.
  if (state.has("schema") && state.has("options"))
    require_known_options(state["options"], model->options_state());
  model->restore_state(state);
  if (!state.has("n_features")) return model;
  model->restore_fitted(state["fitted"]);
  model->restore_derived(state);
  model->notes_.clear();
  for (const State& note : state["notes"].items()) {
    const int kind = note["kind"].choice({kNoteKinds[0], kNoteKinds[1], kNoteKinds[2]});
    model->add_note(static_cast<Note::Kind>(kind), note["text"].text());
  }
  return model;
}

}  // namespace patrec
