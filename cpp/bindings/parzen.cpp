#include "patrec/parzen.hpp"

#include "common.hpp"
#include "patrec/histogram.hpp"

namespace patrec::bindings {

void bind_parzen(py::module_& module) {
  py::module_ parzen = module.def_submodule("parzen");
  ModelClass<KernelDensity, Density>(parzen, "KernelDensity")
      .def_property_readonly("rows", &KernelDensity::rows)
      .def_property_readonly("weights", &KernelDensity::weights)
      .def_property_readonly("local_factors", &KernelDensity::local_factors)
      .def("marginal", &KernelDensity::marginal, WithoutGil())
      .def("condition", &KernelDensity::condition, WithoutGil())
      .def_property_readonly("bandwidth",
                             [](const KernelDensity& self) { return bandwidth_state(self.bandwidth()); });
  const ModelClass<ParzenClassifier, DensityClassifier> classifier(parzen, "ParzenClassifier");
  ModelClass<Histogram, Density>(parzen, "Histogram")
      .def_property_readonly("cells", &Histogram::cells)
      .def_property_readonly("counts", &Histogram::counts)
      .def_property_readonly("edges", [](const Histogram& self) {
        py::list edges;
        for (const Vector& column : self.edges()) edges.append(column);
        return edges;
      });
}

}  // namespace patrec::bindings
