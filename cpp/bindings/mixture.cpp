#include "patrec/mixture.hpp"

#include "common.hpp"
#include "compose/mixture/conjugate.hpp"
#include "compose/mixture/selection.hpp"
#include "compose/mixture/stream.hpp"

namespace patrec::bindings {
namespace {

FitContext context_from(const State& state) {
  return FitContext::from_state(state, length(state["mean"].vector()));
}

// A Python object with `context`, `sample` and `pass_over`, which deal in plain dicts and arrays.
class PythonSource : public Source {
 public:
  explicit PythonSource(py::handle source) : source_(source) {}

  FitContext context() override {
    const WithGil gil;
    return context_from(state_from(call(source_.attr("context"))));
  }

  RowSample sample(Index max_rows, std::uint64_t random_state) override {
    const WithGil gil;
    return mixture::sample_from_state(state_from(call(source_.attr("sample"), max_rows, random_state)),
                                      kAnySize);
  }

  State pass(const State& parameters) override {
    const WithGil gil;
    return state_from(call(source_.attr("pass_over"), parameters));
  }

 private:
  py::handle source_;
};

void fit_source(GaussianMixtureBase& model, const py::object& object) {
  PythonSource source(object);
  const Released released;
  model.fit(source);
}

void fit_sources(GaussianMixtureClassifier& model, const py::list& objects, const State& labels) {
  std::vector<PythonSource> owned;
  std::vector<Source*> sources;
  owned.reserve(objects.size());
  sources.reserve(objects.size());
  for (const py::handle object : objects) sources.push_back(&owned.emplace_back(object));
  const Released released;
  model.fit(sources, Schema::from_state(State().set("labels", labels)).labels);
}

State merge_contexts(const State& first, const State& second) {
  FitContext merged = context_from(first);
  merged.merge(context_from(second));
  return merged.state();
}

State draw_sample(const DataView& x, Index max_rows, std::uint64_t random_state) {
  return mixture::sample_state(RowSample::draw(x, max_rows, random_state));
}

py::array_t<std::int64_t> predict(const GaussianMixtureBase& model, const DataView& x) {
  py::array_t<std::int64_t> components(x.rows());
  const Span<std::int64_t> out(components.mutable_data(), components.size());
  {
    const Released released;
    model.predict(x, out);
  }
  return components;
}

py::array_t<double> predict_proba(const GaussianMixtureBase& model, const DataView& x) {
  py::array_t<double> responsibilities({x.rows(), model.n_components() + (model.noise_weight() ? 1 : 0)});
  const Span<double> out(responsibilities.mutable_data(), responsibilities.size());
  {
    const Released released;
    model.predict_proba(x, out);
  }
  return responsibilities;
}

py::tuple sample_with_components(const GaussianMixtureBase& model, Index n_samples,
                                 std::uint64_t random_state) {
  MixtureSample sample;
  {
    const Released released;
    sample = model.sample_with_components(n_samples, random_state);
  }
  return py::make_tuple(std::move(sample.rows), std::move(sample.components));
}

template <class Kind>
void set_options(Kind& model, const State& options) {
  model.set_options(Kind::Options::from_state(options));
}

GaussianMixture from_parameters(const State& given) {
  const State& covariances = given["covariances"];
  return GaussianMixture::from_parameters(
      given["weights"].vector(), given["means"].array({kAnySize, kAnySize}),
      covariances.array(covariances.shape()), covariance_type_from(given["covariance_type"]));
}

GaussianMixture adapt(const GaussianMixture& model, const DataView& x, double relevance, bool weights,
                      bool means, bool covariances) {
  return model.adapt(x, {relevance, weights, means, covariances});
}

}  // namespace

void bind_mixture(py::module_& core) {
  py::module_ module = core.def_submodule("mixture");
  module
      .def(
          "describe", [](const DataView& x) { return FitContext::describe(x, Missing::allow).state(); },
          WithoutGil())
      .def("storage_of", [](const State& name) { return to_string(storage_of(covariance_type_from(name))); })
      .def("merge_contexts", merge_contexts)
      .def("draw_sample", draw_sample, WithoutGil())
      .def("pass_over", pass_over, WithoutGil())
      .def("merge_passes", merge_passes, WithoutGil());

  ModelClass<GaussianMixtureBase, Density>(module, "GaussianMixtureBase")
      .def_property_readonly(
          "covariance_type",
          [](const GaussianMixtureBase& self) { return to_string(self.covariance_type()); })
      .def_property_readonly("weights", &GaussianMixtureBase::weights)
      .def_property_readonly("noise_weight",
                             [](const GaussianMixtureBase& self) { return self.noise_weight().value_or(0); })
      .def_property_readonly("means", &GaussianMixtureBase::means)
      .def_property_readonly("covariances", &GaussianMixtureBase::covariances)
      .def_property_readonly("converged", &GaussianMixtureBase::converged)
      .def_property_readonly("lower_bounds", &GaussianMixtureBase::lower_bounds)
      .def("precisions", &GaussianMixtureBase::precisions, WithoutGil())
      .def("precisions_cholesky", &GaussianMixtureBase::precisions_cholesky, WithoutGil())
      .def("fit_source", fit_source)
      .def("predict", predict)
      .def("predict_proba", predict_proba)
      .def("impute", &GaussianMixtureBase::impute, WithoutGil())
      .def("sample_with_components", sample_with_components);

  ModelClass<GaussianMixture, GaussianMixtureBase>(module, "GaussianMixture")
      .def_static("from_parameters", from_parameters)
      .def_property_readonly("log_likelihood_history", &GaussianMixture::log_likelihood_history)
      .def_property_readonly("n_parameters", &GaussianMixture::n_parameters)
      .def("candidates",
           [](const GaussianMixture& self) { return mixture::candidates_state(self.candidates()); })
      .def("set_options", set_options<GaussianMixture>)
      .def("rests_on_floor", &GaussianMixture::rests_on_floor, WithoutGil())
      .def("bic", &GaussianMixture::bic, WithoutGil())
      .def("fit_from_labels", &GaussianMixture::fit_from_labels, WithoutGil())
      .def("icl", &GaussianMixture::icl, WithoutGil())
      .def("aic", &GaussianMixture::aic, WithoutGil())
      .def("marginal", &GaussianMixture::marginal, WithoutGil())
      .def("condition", &GaussianMixture::condition, WithoutGil())
      .def("adapt", adapt, WithoutGil());

  ModelClass<BayesianGaussianMixture, GaussianMixtureBase>(module, "BayesianGaussianMixture")
      .def_property_readonly("weight_concentration", &BayesianGaussianMixture::weight_concentration)
      .def_property_readonly("mean_precision", &BayesianGaussianMixture::mean_precision)
      .def_property_readonly("degrees_of_freedom", &BayesianGaussianMixture::degrees_of_freedom)
      .def("prior", [](const BayesianGaussianMixture& self) { return self.prior().state(); })
      .def("set_options", set_options<BayesianGaussianMixture>);

  ModelClass<GaussianMixtureClassifier, Classifier>(module, "GaussianMixtureClassifier")
      .def("fit_sources", fit_sources);
}

}  // namespace patrec::bindings
