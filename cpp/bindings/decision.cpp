#include "common.hpp"
#include "decisions.hpp"
#include "patrec/bayes_classifier.hpp"
#include "patrec/outlier_detector.hpp"

namespace patrec::bindings {
namespace {

Labels labels_from(const State& classes, Span<const std::int32_t> codes) {
  Labels labels;
  labels.classes = values_from(classes);
  labels.codes.assign(codes.begin(), codes.end());
  return labels;
}

template <void (Classifier::*kFill)(const DataView&, Span<double>) const>
py::array_t<double> class_table(const Classifier& classifier, const DataView& x) {
  return filled_table(x.rows(), classifier.n_classes(),
                      [&](Span<double> out) { (classifier.*kFill)(x, out); });
}

void bind_classifier(py::module_& module) {
  py::class_<Labels>(module, "Labels")
      .def(py::init(&labels_from))
      .def_static("encode", &Labels::encode, WithoutGil())
      .def_readonly("codes", &Labels::codes)
      .def("classes", [](const Labels& self) { return Schema{self.classes, {}, {}}.state()["labels"]; });

  ModelClass<Classifier, Model>(module, "Classifier")
      .def("fit",
           py::overload_cast<const DataView&, const Labels&, Span<const std::int32_t>>(&Classifier::fit),
           WithoutGil())
      .def("calibrate", &Classifier::calibrate, WithoutGil())
      .def("estimate_priors", &Classifier::estimate_priors, WithoutGil())
      .def("partial_fit", &Classifier::partial_fit, WithoutGil())
      .def(
          "set_classes",
          [](Classifier& self, const State& classes, const State& options) {
            self.set_classes(values_from(classes), DecisionOptions::from_state(options));
          },
          WithoutGil())
      .def("summarise", &Classifier::summarise, WithoutGil())
      .def("merge_summaries", &Classifier::merge_summaries, WithoutGil())
      .def("fit_summary", &Classifier::fit_summary, WithoutGil())
      .def("predict", py::overload_cast<const DataView&>(&Classifier::predict, py::const_), WithoutGil())
      .def("predict_proba", class_table<&Classifier::predict_proba>)
      .def("predict_log_proba", class_table<&Classifier::predict_log_proba>)
      .def("predict_joint_log_proba", class_table<&Classifier::predict_joint_log_proba>)
      .def(
          "decide",
          [](const Classifier& self, const DataView& x, const State& rule, Span<const std::int32_t> groups) {
            return fields_of(self.decide(x, DecisionRule::from_state(rule), groups));
          },
          WithoutGil())
      .def("decision_options", [](const Classifier& self) { return self.decision_options().state(); })
      .def("set_decision_options",
           [](Classifier& self, const State& options) {
             self.set_decision_options(DecisionOptions::from_state(options));
           })
      .def(
          "class_density",
          [](const Classifier& self, Index number) { return share(self.class_density(number)); },
          WithoutGil())
      .def_property_readonly(
          "is_generative",
          [](const Classifier& self) { return self.score_kind() == ScoreKind::log_likelihood; })
      .def_property_readonly("priors", &Classifier::priors)
      .def_property_readonly("class_weights", &Classifier::class_weights)
      .def_property_readonly("temperature", &Classifier::temperature);
}

}  // namespace

void bind_decision(py::module_& module) {
  bind_classifier(module);
  ModelClass<DensityClassifier, Classifier>(module, "DensityClassifier");  // NOLINT(bugprone-unused-raii)
  ModelClass<BayesClassifier, DensityClassifier>(module, "BayesClassifier")
      .def_static("from_densities", [](const State& options, const State& labels, const State& decision) {
        return BayesClassifier::from_densities(BayesClassifierOptions::from_state(options).densities,
                                               values_from(labels), DecisionOptions::from_state(decision));
      });

  ModelClass<OutlierDetector, Model>(module, "OutlierDetector")
      .def("fit", &OutlierDetector::fit, WithoutGil())
      .def("fit_predict", &OutlierDetector::fit_predict, WithoutGil())
      .def("predict", &OutlierDetector::predict, WithoutGil())
      .def("score_samples", &OutlierDetector::score_samples, WithoutGil())
      .def_property_readonly("offset", &OutlierDetector::offset)
      .def_property_readonly("density", [](const OutlierDetector& self) { return share(self.density()); });

  module.def(
      "decide",
      [](const DataView& posterior, const State& rule, Span<const std::int32_t> groups) {
        Vector fitted_priors;
        rule.read("fitted_priors", fitted_priors);
        return fields_of(decide(posterior, DecisionRule::from_state(rule), fitted_priors, groups));
      },
      WithoutGil());
}

}  // namespace patrec::bindings
