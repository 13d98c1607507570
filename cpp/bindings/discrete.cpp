#include "common.hpp"
#include "patrec/discrete_naive_bayes.hpp"
#include "patrec/independent.hpp"
#include "patrec/naive_bayes.hpp"

namespace patrec::bindings {
namespace {

py::list density_list(const Densities& densities) {
  py::list list;
  for (const auto& density : densities) list.append(share(density));
  return list;
}

Categorical categorical_from(const State& columns) {
  std::vector<Vector> probabilities;
  for (const State& column : columns.items()) probabilities.push_back(column.vector());
  return Categorical::from_parameters(probabilities);
}

std::optional<Index> class_number(const State& number) {
  return number.is_null() ? std::nullopt : std::optional<Index>(number.integer());
}

py::tuple explain(const NaiveBayes& model, const DataView& x, const State& label, const State& against) {
  Explanation result = [&] {
    const Released released;
    return model.explain(x, class_number(label), class_number(against));
  }();
  return py::make_tuple(std::move(result.class_number), std::move(result.against), std::move(result.prior),
                        std::move(result.contributions));
}

}  // namespace

void bind_discrete(py::module_& core) {
  py::module_ module = core.def_submodule("discrete");
  ModelClass<CountDensity, Density>(module, "CountDensity")
      .def_property_readonly("parameters", &CountDensity::parameters);
  ModelClass<Categorical, CountDensity>(module, "Categorical")
      .def_static("from_parameters", categorical_from)
      .def_property_readonly("n_categories", &Categorical::n_categories);
  ModelClass<Bernoulli, CountDensity>(module, "Bernoulli")
      .def_static("from_parameters", &Bernoulli::from_parameters);
  ModelClass<Multinomial, CountDensity>(module, "Multinomial")
      .def_static("from_parameters", &Multinomial::from_parameters);
  ModelClass<Poisson, CountDensity>(module, "Poisson")
      .def_static("from_parameters", &Poisson::from_parameters);
  ModelClass<Independent, Density>(module, "Independent").def("part_densities", [](const Independent& self) {
    return density_list(self.part_densities());
  });

  ModelClass<CountClassifier, Classifier>(module, "CountClassifier")
      .def_property_readonly("feature_count", &CountClassifier::feature_count)
      .def_property_readonly("feature_log_prob", &CountClassifier::feature_log_prob);
  ModelClass<CategoricalNB, CountClassifier>(module, "CategoricalNB")
      .def_property_readonly("n_categories", &CategoricalNB::n_categories);
  const ModelClass<BernoulliNB, CountClassifier> bernoulli(module, "BernoulliNB");
  const ModelClass<MultinomialNB, CountClassifier> multinomial(module, "MultinomialNB");
  ModelClass<NaiveBayes, Classifier>(module, "NaiveBayes")
      .def("column_densities",
           [](const NaiveBayes& self, Index number) { return density_list(self.column_densities(number)); })
      .def("explain", explain);
}

}  // namespace patrec::bindings
