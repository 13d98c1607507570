#include "patrec/pipeline.hpp"

#include "common.hpp"

namespace patrec::bindings {

void bind_pipeline(py::module_& module) {
  ModelClass<PlainStep, Model>(module, "PlainStep")
      .def("fit", &PlainStep::fit, WithoutGil())
      .def("transform", &PlainStep::transform, WithoutGil())
      .def_property_readonly("n_outputs", &PlainStep::n_outputs);
  ModelClass<Standardizer, PlainStep>(module, "Standardizer")
      .def("inverse_transform", &Standardizer::inverse_transform, WithoutGil())
      .def_property_readonly("mean", &Standardizer::mean)
      .def_property_readonly("scale", &Standardizer::scale);
  ModelClass<Normalizer, PlainStep>(module, "Normalizer");  // NOLINT(bugprone-unused-raii)
  ModelClass<AffineMap, PlainStep>(module, "AffineMap");    // NOLINT(bugprone-unused-raii)

  ModelClass<Pipeline, Classifier>(module, "Pipeline")
      .def_static(
          "from_fitted",
          [](const State& parts) { return Pipeline::from_fitted(PipelineOptions::from_state(parts)); },
          WithoutGil())
      .def("set_rule",
           [](Pipeline& self, const State& rule) { self.set_rule(DecisionRule::from_state(rule)); })
      .def(
          "check_rule", [](const Pipeline& self) { const Workspace workspace(self); }, WithoutGil())
      .def("transform", &Pipeline::transform, WithoutGil())
      .def("parts",
           [](const Pipeline& self) {
             py::list parts;
             for (const auto& step : self.steps()) parts.append(share(step));
             parts.append(share(self.classifier()));
             return parts;
           })
      .def_property_readonly("works_by_column", &Pipeline::works_by_column);
}

}  // namespace patrec::bindings
