#include "patrec/latent.hpp"

#include "common.hpp"
#include "model/density_list.hpp"
#include "patrec/semi_supervised.hpp"
#include "patrec/student.hpp"

namespace patrec::bindings {
namespace {

py::list latent_members(const LatentDensity& model) {
  py::list members;
  for (const auto& member : model.members()) members.append(share(member));
  return members;
}

auto latent_sample(const LatentDensity& model, Index n_samples, std::uint64_t random_state) {
  MixtureSample sample = model.sample_with_members(n_samples, random_state);
  return std::make_pair(std::move(sample.rows), std::move(sample.components));
}

State sizes_tried(const Mixture& model) {
  State sizes = State::list();
  for (const MixtureSize& size : model.candidates())
    sizes.push(State().push(size.n_components).push(size.criterion).push(size.collapsed));
  return sizes;
}

}  // namespace

void bind_latent(py::module_& core) {
  py::module_ module = core.def_submodule("latent");
  ModelClass<StudentT, Density>(module, "StudentT")
      .def_static("from_parameters",
                  [](const State& given) {
                    return StudentT::from_parameters(given["location"].vector(),
                                                     given["scale"].array(given["scale"].shape()),
                                                     given["degrees_of_freedom"].real());
                  })
      .def("location", &StudentT::location)
      .def("scale", &StudentT::scale)
      .def("degrees_of_freedom", &StudentT::degrees_of_freedom);

  ModelClass<LatentDensity, Density>(module, "LatentDensity")
      .def_property_readonly("weights", &LatentDensity::weights)
      .def_property_readonly("converged", &LatentDensity::converged)
      .def_property_readonly("log_likelihood_history", &LatentDensity::log_likelihood_history)
      .def("n_parameters", [](const LatentDensity& self) { return State(self.free_parameters()); })
      .def("members", latent_members)
      .def("sample_with_members", latent_sample, WithoutGil());

  ModelClass<Mixture, LatentDensity>(module, "Mixture")
      .def_static("from_parameters",
                  [](const State& given) {
                    return Mixture::from_parameters(given["weights"].vector(),
                                                    densities_from(given["densities"]));
                  })
      .def("candidates", sizes_tried)
      .def("predict", &Mixture::predict, WithoutGil())
      .def("predict_proba", &Mixture::predict_proba, WithoutGil())
      .def("bic", &Mixture::bic, WithoutGil());

  using Chain = HiddenMarkovModel;
  ModelClass<Chain, LatentDensity>(module, "HiddenMarkovModel")
      .def_static("from_parameters",
                  [](const State& given) {
                    return Chain::from_parameters(given["start"].vector(),
                                                  given["transitions"].array({kAnySize, kAnySize}),
                                                  densities_from(given["densities"]));
                  })
      .def(
          "fit_groups", [](Chain& self, const DataView& x, Chain::Groups groups) { self.fit(x, groups); },
          WithoutGil())
      .def("start", &Chain::start)
      .def("transitions", &Chain::transitions)
      .def("score_sequences", &Chain::score_sequences, WithoutGil())
      .def("score_in_sequences", &Chain::score_in_sequences, WithoutGil())
      .def("predict", &Chain::predict, WithoutGil())
      .def("predict_proba", &Chain::predict_proba, WithoutGil())
      .def("bic", &Chain::bic, WithoutGil());

  using Partly = SemiSupervisedClassifier;
  ModelClass<Partly, Classifier>(module, "SemiSupervisedClassifier")
      .def_property_readonly("log_likelihood_history", &Partly::log_likelihood_history)
      .def("fit_partly_labelled", &Partly::fit_partly_labelled, WithoutGil())
      .def("classifier", [](const Partly& self) { return share(self.classifier()); })
      .def("held_out_errors", [](const Partly& self) {
        const std::optional<HeldOutErrors>& errors = self.held_out_errors();
        return errors ? State()
                            .set("labeled_only", errors->labelled_only)
                            .set("with_unlabeled", errors->with_unlabelled)
                      : State();
      });
}

}  // namespace patrec::bindings
