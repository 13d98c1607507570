#include "common.hpp"
#include "patrec/max_entropy.hpp"

namespace patrec::bindings {
namespace {

// Calls a `FeatureFunctions` wrapper, which gives a row of values for each of the user's functions.
struct PythonEvaluator {
  std::shared_ptr<const py::object> wrapper;
  Index count;

  void operator()(Span<const double> x, double* out) const {
    const WithGil gil;
    const Matrix values =
        state_from(call(*wrapper, Vector(x.begin(), x.end())), "features").array({count, x.size()});
    std::copy(values.begin(), values.end(), out);
  }
};

FeatureFunctions features_from(const py::object& wrapper) {
  const auto count = static_cast<Index>(py::len(wrapper));
  return {count, PythonEvaluator{hold(wrapper), count}};
}

py::object wrapper_of(const FeatureFunctions& features) {
  return *features.evaluator().target<PythonEvaluator>()->wrapper;
}

MaxEntropy from_moments(const State& given) {
  return MaxEntropy::from_moments(given["moments"].vector(), MaxEntropyOptions::from_state(given["options"]));
}

}  // namespace

void bind_maxent(py::module_& module) {
  py::module_ maxent = module.def_submodule("maxent");
  ModelClass<FeatureFunctions, Model>(maxent, "Features")
      .def(py::init(&features_from))
      .def_property_readonly("wrapper", wrapper_of);
  ModelClass<MaxEntropy, Density>(maxent, "MaxEntropy")
      .def_static("from_moments", from_moments, WithoutGil())
      .def_property_readonly("entropy", &MaxEntropy::entropy)
      .def_property_readonly("moments", &MaxEntropy::moments)
      .def_property_readonly("coefficients", &MaxEntropy::coefficients);
}

}  // namespace patrec::bindings
