#include "patrec/network.hpp"

#include "common.hpp"

namespace patrec::bindings {
namespace {

using Variables = std::vector<Index>;

/// From None or a tuple of intercepts, coefficients and variances.
LinearGaussian gaussian_from(py::handle source) {
  if (source.is_none()) return {};
  const auto fields = source.cast<py::tuple>();
  return {fields[0].cast<Vector>(), fields[1].cast<Vector>(), fields[2].cast<Vector>()};
}

Densities densities_of(py::handle source) {
  Densities densities;
  for (const py::handle density : source) densities.push_back(density.cast<std::shared_ptr<Density>>());
  return densities;
}

/// From a tuple of name, states, parents and the table. In the place of the states may stand "gaussian" or
/// "density", and then its parameters in that of the table.
NetworkVariable variable_from(py::handle source) {
  const auto fields = source.cast<py::tuple>();
  NetworkVariable variable{fields[0].cast<std::string>(), {}, {}, {}};
  for (const py::handle parent : fields[2]) variable.parents.push_back(parent.cast<std::string>());
  if (!py::isinstance<py::str>(fields[1])) {
    const auto table = fields[3].cast<Span<const double>>();
    variable.states = values_from(state_from(fields[1], "states"));
    variable.table.assign(table.begin(), table.end());
  } else if (fields[1].cast<std::string>() == "gaussian") {
    variable.gaussian = gaussian_from(fields[3]);
  } else {
    variable.densities = densities_of(fields[3]);
  }
  return variable;
}

/// From pairs of a variable's number and a state's number, a value or a likelihood array.
Evidence evidence_from(const BayesianNetwork& network, const py::list& findings) {
  Evidence evidence;
  for (const py::handle finding : findings) {
    const auto pair = finding.cast<py::tuple>();
    const auto variable = pair[0].cast<Index>();
    if (py::isinstance<py::int_>(pair[1])) {
      evidence.push_back({variable, pair[1].cast<Index>(), {}});
    } else if (py::isinstance<py::float_>(pair[1])) {
      evidence.push_back({variable, 0, {}, pair[1].cast<double>()});
    } else {
      evidence.push_back(network.soft(network.name(variable), pair[1].cast<Vector>()));
    }
  }
  return evidence;
}

template <class Query>
auto ask(const BayesianNetwork& network, const py::list& findings, const Query& query) {
  const Evidence evidence = evidence_from(network, findings);
  const Released released;
  return query(evidence);
}

py::list list_of_arrays(std::vector<Matrix> matrices) {
  py::list list;
  for (Matrix& matrix : matrices) list.append(py::cast(std::move(matrix)));
  return list;
}

/// Views of one array, since an owner for each short vector costs more than its numbers.
py::list list_of_arrays(std::vector<Vector> vectors) {
  Vector joined;
  std::vector<Index> sizes;
  for (const Vector& vector : std::exchange(vectors, {})) {
    joined.insert(joined.end(), vector.begin(), vector.end());
    sizes.push_back(length(vector));
  }
  const py::array owner = py::cast(std::move(joined));
  const auto* next = static_cast<const double*>(owner.data());
  py::list list;
  for (const Index size : sizes) {
    list.append(py::reinterpret_steal<py::object>(make_array(next, DType::f64, {size}, owner, true)));
    next += size;
  }
  return list;
}

py::tuple tuple_of(NetworkCases cases) {
  return py::make_tuple(std::move(cases.states), std::move(cases.values));
}

OnImpossible on_impossible(bool marks) { return marks ? OnImpossible::mark : OnImpossible::fail; }

void translate_network_error(std::exception_ptr thrown) {  // NOLINT(performance-unnecessary-value-param)
  const auto raise = [](const char* type, const Error& error) {
    py::set_error(py::module_::import("patrec._base.errors").attr(type), error.what());
  };
  try {
    if (thrown) std::rethrow_exception(thrown);
  } catch (const ImpossibleEvidence& error) {
    raise("ImpossibleEvidenceError", error);
  } catch (const MemoryLimitExceeded& error) {
    raise("MemoryLimitError", error);
  }
}

using NetworkClass = ModelClass<BayesianNetwork, Density>;

void bind_structure(NetworkClass& network) {
  using Self = BayesianNetwork;
  network
      .def(py::init([](const py::list& sources) {
        std::vector<NetworkVariable> variables;
        for (const py::handle source : sources) variables.push_back(variable_from(source));
        return std::make_shared<Self>(std::move(variables));
      }))
      .def("set_options",
           [](Self& self, const State& state) { self.set_options(Self::Options::from_state(state)); })
      .def("add", [](Self& self, py::handle variable) { self.add(variable_from(variable)); })
      .def("set_table",
           [](Self& self, Index variable, Span<const double> table) {
             self.set_table(variable, Vector(table.begin(), table.end()));
           })
      .def("set_gaussian", [](Self& self, Index variable,
                              py::handle source) { self.set_gaussian(variable, gaussian_from(source)); })
      .def("set_densities", [](Self& self, Index variable,
                               py::handle source) { self.set_densities(variable, densities_of(source)); })
      .def("remove", &Self::remove)
      .def("set_parents", &Self::set_parents)
      .def("intervene",
           [](const Self& self, const py::list& findings) {
             return self.intervene(evidence_from(self, findings));
           })
      .def("index_of", &Self::index_of)
      .def("variable_kind",
           [](const Self& self, Index variable) { return static_cast<int>(self.variable_kind(variable)); })
      .def("states_of", [](const Self& self,
                           const std::string& name) { return list_of(self.states(self.index_of(name))); })
      .def("state_of", [](const Self& self, Index variable,
                          const std::string& state) { return self.state_of(variable, state); })
      .def("name", &Self::name)
      .def("names",
           [](const Self& self) {
             py::list names;
             for (const std::string& name : self.schema().columns) names.append(name);
             return names;
           })
      .def("arcs",
           [](const Self& self) {
             py::list arcs;
             for (const NetworkArc& arc : self.arcs()) arcs.append(py::make_tuple(arc.parent, arc.child));
             return arcs;
           })
      .def("states", [](const Self& self, Index variable) { return list_of(self.states(variable)); })
      .def("parents", &Self::parents)
      .def("table", &Self::table)
      .def("gaussian",
           [](const Self& self, Index variable) {
             LinearGaussian law = self.gaussian(variable);
             return py::make_tuple(std::move(law.intercept), std::move(law.coefficients),
                                   std::move(law.variance));
           })
      .def("densities",
           [](const Self& self, Index variable) {
             py::list densities;
             for (const auto& density : self.densities(variable)) densities.append(share(density));
             return densities;
           })
      .def("table_shape", &Self::table_shape)
      .def("n_parameters", &Self::n_parameters)
      .def("log_likelihood_history", &Self::log_likelihood_history)
      .def("d_separated", &Self::d_separated);
}

void bind_queries(NetworkClass& network) {
  using Self = BayesianNetwork;
  network
      .def("marginals",
           [](const Self& self, const py::list& findings, const Variables& variables) {
             return list_of_arrays(
                 ask(self, findings, [&](const Evidence& e) { return self.marginals(e, variables); }));
           })
      .def("joint",
           [](const Self& self, const py::list& findings, const Variables& variables) {
             return ask(self, findings, [&](const Evidence& e) { return self.joint(variables, e); });
           })
      .def("log_evidence",
           [](const Self& self, const py::list& findings) {
             return ask(self, findings, [&](const Evidence& e) { return self.log_evidence(e); });
           })
      .def("most_probable",
           [](const Self& self, const py::list& findings, const Variables& variables) {
             return ask(self, findings, [&](const Evidence& e) { return self.most_probable(e, variables); });
           })
      .def("most_probable_case",
           [](const Self& self, const py::list& findings) {
             return tuple_of(
                 ask(self, findings, [&](const Evidence& e) { return self.most_probable_case(e); }));
           })
      .def("information",
           [](const Self& self, const py::list& findings, Index target) {
             py::dict bits;
             for (const Information& one :
                  ask(self, findings, [&](const Evidence& e) { return self.information(target, e); })) {
               bits[py::str(self.name(one.variable))] = one.bits;
             }
             return bits;
           })
      .def("sample_cases",
           [](const Self& self, const py::list& findings, Index n_samples, std::uint64_t seed) {
             return tuple_of(ask(self, findings,
                                 [&](const Evidence& e) { return self.sample_cases(n_samples, seed, e); }));
           })
      .def("likelihood_weighting",
           [](const Self& self, const py::list& findings, const Variables& variables, Index n_samples,
              std::uint64_t seed) {
             MarginalEstimates result = ask(self, findings, [&](const Evidence& e) {
               return self.likelihood_weighting(e, variables, n_samples, seed);
             });
             return py::make_tuple(list_of_arrays(std::move(result.marginals)),
                                   list_of_arrays(std::move(result.standard_errors)),
                                   result.effective_sample_size, result.log_evidence);
           })
      .def("marginals_batch",
           [](const Self& self, const DataView& cases, const Variables& variables, bool marks) {
             return list_of_arrays([&] {
               const Released released;
               return self.marginals_batch(cases, variables, on_impossible(marks));
             }());
           })
      .def("most_probable_cases", [](const Self& self, const DataView& cases, bool marks) {
        return tuple_of([&] {
          const Released released;
          return self.most_probable_cases(cases, on_impossible(marks));
        }());
      });
}

}  // namespace

void bind_network(py::module_& module) {
  py::register_exception_translator(translate_network_error);
  NetworkClass network(module.def_submodule("network"), "BayesianNetwork");
  bind_structure(network);
  bind_queries(network);
}

}  // namespace patrec::bindings
