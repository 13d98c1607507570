#include "common.hpp"

namespace patrec::bindings {
namespace {

State notes_of(const Model& model) {
  State notes = State::list();
  for (const Note& note : model.notes())
    notes.push(State().push(static_cast<int>(note.kind)).push(note.text));
  return notes;
}

// A column's categories come as a list of values, or as a Categories, whose lookup table is then shared.
void set_columns(Model& model, const State& names, const py::object& columns) {
  std::vector<Categories> categories;
  for (const py::handle column : columns.is_none() ? py::list() : py::list(columns)) {
    categories.push_back(py::isinstance<Categories>(column)
                             ? column.cast<Categories>()
                             : Categories(values_from(state_from(column, "categories"))));
  }
  model.set_columns(names.is_null() ? std::vector<std::string>() : names.texts(), std::move(categories));
}

py::list categories_of(const Model& model) {
  py::list columns;
  for (const Categories& column : model.schema().categories) columns.append(column);
  return columns;
}

template <std::optional<Index> (Categories::*kFind)(const Value&) const>
std::vector<std::int32_t> codes_of(const Categories& categories, const State& values) {
  std::vector<std::int32_t> codes;
  for (const Value& value : values_from(values))
    codes.push_back(static_cast<std::int32_t>((categories.*kFind)(value).value_or(-2)));
  return codes;
}

template <class Change>
py::list each_value(const State& list, const Change& change) {
  std::vector<Value> values = values_from(list);
  for (Value& value : values) value = change(value);
  return list_of(values);
}

void bind_categories(py::module_& module) {
  py::class_<Categories>(module, "Categories")
      .def(py::init([](const State& values) { return Categories(values_from(values)); }))
      .def("__len__", &Categories::size)
      .def("values", [](const Categories& self) { return list_of(self); })
      .def("find", codes_of<&Categories::find>)
      .def("find_same", codes_of<&Categories::find_same>);
  module.attr("unseen_category") = unseen_category();
  module.def("meanings", [](const State& values) { return each_value(values, meaning_of); });
  module.def("tidied", [](const State& texts) {
    return each_value(texts, [](const Value& text) { return tidied(to_string(text)); });
  });
}

py::array_t<double> score_samples(const Density& density, const DataView& x) {
  py::array_t<double> scores(x.rows());
  const Span<double> out(scores.mutable_data(), x.rows());
  {
    const Released released;
    density.score_samples(x, out);
  }
  return scores;
}

}  // namespace

void bind_model(py::module_& module) {
  bind_categories(module);
  ModelClass<Model>(module, "Model")
      .def_property_readonly("kind", &Model::kind)
      .def_property_readonly("is_fitted", &Model::is_fitted)
      .def_property_readonly("n_features", &Model::n_features)
      .def("notes", notes_of)
      .def("schema", [](const Model& self) { return self.schema().state(); })
      .def("columns", [](const Model& self) { return State(self.schema().columns); })
      .def("categories", categories_of)
      .def("set_columns", set_columns, py::arg("names"), py::arg("categories") = py::none())
      .def("options", &Model::options_state)
      .def("state", &Model::state, WithoutGil())
      .def("clone", [](const Model& self) { return std::shared_ptr<Model>(self.clone_model()); });
  module.def(
      "restore", [](const State& state) { return std::shared_ptr<Model>(restore(state)); }, WithoutGil());

  ModelClass<Density, Model>(module, "Density")
      .def("fit", py::overload_cast<const DataView&>(&Density::fit), WithoutGil())
      .def("partial_fit", py::overload_cast<const DataView&>(&Density::partial_fit), WithoutGil())
      .def("score_samples", score_samples)
      .def("sample", &Density::sample, WithoutGil())
      .def("cdf", &Density::cdf, WithoutGil())
      .def("quantile", &Density::quantile, WithoutGil())
      .def("summarise", &Density::summarise, WithoutGil())
      .def("merge_summaries", &Density::merge_summaries, WithoutGil())
      .def("fit_summary", &Density::fit_summary, WithoutGil());
}

}  // namespace patrec::bindings
