#include "patrec/gaussian.hpp"

#include "common.hpp"
#include "patrec/gaussian_classifiers.hpp"

namespace patrec::bindings {
namespace {

void bind_densities(py::module_& module) {
  ModelClass<Gaussian, Density>(module, "Gaussian")
      .def_static("from_parameters",
                  py::overload_cast<const Vector&, const Array<double>&>(&Gaussian::from_parameters),
                  WithoutGil())
      .def_property_readonly("mean", &Gaussian::mean)
      .def_property_readonly("covariance", &Gaussian::covariance)
      .def_property_readonly("variances", &Gaussian::variances)
      .def_property_readonly("shrinkage", &Gaussian::shrinkage)
      .def("mahalanobis", &Gaussian::mahalanobis, WithoutGil())
      .def("impute", &Gaussian::impute, WithoutGil())
      .def("whiten", &Gaussian::whiten, WithoutGil())
      .def("linear_transform", &Gaussian::linear_transform, WithoutGil())
      .def("marginal", &Gaussian::marginal, WithoutGil())
      .def("condition", &Gaussian::condition, WithoutGil())
      .def("ellipsoid_volume", &Gaussian::ellipsoid_volume);

  ModelClass<Whitener, Model>(module, "Whitener")
      .def("fit", &Whitener::fit, WithoutGil())
      .def("transform",
           [](const Whitener& self, const DataView& x) {
             return filled_table(x.rows(), self.components().rows(),
                                 [&](Span<double> out) { self.transform(x, out); });
           })
      .def("inverse_transform", &Whitener::inverse_transform, WithoutGil())
      .def_property_readonly("mean", &Whitener::mean)
      .def_property_readonly("components", &Whitener::components)
      .def_property_readonly("explained_variance", &Whitener::explained_variance);
}

void bind_classifiers(py::module_& module) {
  using Base = GaussianClassifierBase;
  ModelClass<Base, Classifier>(module, "GaussianClassifierBase")
      .def_property_readonly("means", &Base::means)
      .def_property_readonly("variances", &Base::variances)
      .def_property_readonly("shrinkages", &Base::shrinkages)
      .def_property_readonly("covariance_type",
                             [](const Base& model) { return to_string(model.structure().type); })
      .def_property_readonly("shared", [](const Base& model) { return model.structure().shared; })
      .def("covariance", &Base::covariance, WithoutGil());

  using Linear = LinearDiscriminantAnalysis;
  ModelClass<Linear, Base>(module, "LinearDiscriminantAnalysis")
      .def("transform", &Linear::transform, WithoutGil())
      .def("decision_function", &Linear::decision_function, WithoutGil())
      .def_property_readonly("n_components", &Linear::n_components)
      .def_property_readonly("xbar", &Linear::xbar)
      .def_property_readonly("scalings", &Linear::scalings)
      .def_property_readonly("explained_variance_ratio", &Linear::explained_variance_ratio)
      .def_property_readonly("coef", &Linear::coef)
      .def_property_readonly("intercept", &Linear::intercept);

  using Quadratic = QuadraticDiscriminantAnalysis;
  py::class_<Quadratic::PrincipalAxes>(module, "PrincipalAxes")
      .def_readonly("scalings", &Quadratic::PrincipalAxes::scalings)
      .def_readonly("rotations", &Quadratic::PrincipalAxes::rotations);
  ModelClass<Quadratic, Base>(module, "QuadraticDiscriminantAnalysis")
      .def("principal_axes", &Quadratic::principal_axes, WithoutGil());

  ModelClass<GaussianNB, Base>(module, "GaussianNB").def_property_readonly("epsilon", &GaussianNB::epsilon);
  const ModelClass<GaussianClassifier, Base> general(module, "GaussianClassifier");
  const ModelClass<MinimumDistanceClassifier, Base> nearest_mean(module, "MinimumDistanceClassifier");
}

}  // namespace

void bind_gaussian(py::module_& parent) {
  py::module_ module = parent.def_submodule("gaussian");
  bind_densities(module);
  bind_classifiers(module);
}

}  // namespace patrec::bindings
