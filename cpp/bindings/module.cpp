#include <pybind11/pybind11.h>

// Each name has a function bind_<name> in the file <name>.cpp. A family adds its own submodule.
#define PATREC_BIND(name)               \
  void bind_##name(pybind11::module_&); \
  bind_##name(module)

namespace patrec::bindings {

// Python's own __reduce__ would instantiate pybind11's base class, which ends the process.
static void define_reduce(const pybind11::handle& scope) {
  const auto reduce = [](const pybind11::object& self) {
    const pybind11::object table = pybind11::module_::import("copyreg").attr("dispatch_table");
    const pybind11::handle type = pybind11::type::handle_of(self);
    if (!table.contains(type)) throw pybind11::type_error("this part of a patrec model cannot be pickled");
    return table[type](self);
  };
  for (const auto& [name, member] : scope.attr("__dict__").cast<pybind11::dict>()) {
    if (pybind11::isinstance<pybind11::module_>(member)) define_reduce(member);
    if (pybind11::isinstance<pybind11::type>(member))
      member.attr("__reduce__") = pybind11::cpp_function(reduce, pybind11::is_method(member));
  }
}

static void bind_all(pybind11::module_& module) {
  PATREC_BIND(runtime);
  PATREC_BIND(model);
  PATREC_BIND(decision);
  PATREC_BIND(python_density);
  PATREC_BIND(discrete);
  PATREC_BIND(svm);
  PATREC_BIND(gaussian);
  PATREC_BIND(bayesian);
  PATREC_BIND(network);
  PATREC_BIND(neighbors);
  PATREC_BIND(parzen);
  PATREC_BIND(maxent);
  PATREC_BIND(mixture);
  PATREC_BIND(latent);
  PATREC_BIND(storage);
  PATREC_BIND(structure);
  PATREC_BIND(analysis);
  PATREC_BIND(automatic);
  PATREC_BIND(pipeline);
  define_reduce(module);
}

}  // namespace patrec::bindings

PYBIND11_MODULE(_core, module, pybind11::mod_gil_not_used()) { patrec::bindings::bind_all(module); }
