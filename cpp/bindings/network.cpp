#include "patrec/network.hpp"

#include "common.hpp"
#include "decisions.hpp"
#include "runtime/fail.hpp"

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

/// Most states are text, which need not pass through a State.
std::vector<Value> states_from(py::handle source) {
  std::vector<Value> states;
  states.reserve(py::len(source));
  for (const py::handle state : source) {
    if (!py::isinstance<py::str>(state)) return values_from(state_from(source, "states"));
    states.emplace_back(std::string(py::reinterpret_borrow<py::str>(state)));
  }
  return states;
}

/// From a tuple of name, states, parents and the table. In the place of the states may stand "gaussian" or
/// "density", and then its parameters in that of the table.
NetworkVariable variable_from(py::handle source) {
  const auto fields = source.cast<py::tuple>();
  NetworkVariable variable{fields[0].cast<std::string>(), {}, {}, {}};
  for (const py::handle parent : fields[2]) variable.parents.push_back(parent.cast<std::string>());
  if (!py::isinstance<py::str>(fields[1])) {
    const auto table = fields[3].cast<Span<const double>>();
    variable.states = states_from(fields[1]);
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
  evidence.reserve(findings.size());
  for (const py::handle finding : findings) {
    const auto [variable, observed] = finding.cast<std::pair<Index, py::object>>();
    if (PyFloat_Check(observed.ptr())) {
      evidence.push_back({variable, 0, {}, PyFloat_AS_DOUBLE(observed.ptr())});
    } else if (py::isinstance<py::int_>(observed)) {
      evidence.push_back({variable, observed.cast<Index>(), {}});
    } else {
      evidence.push_back(network.soft(network.name(variable), observed.cast<Vector>()));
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

/// Short vectors, one after another.
class Pieces {
 public:
  explicit Pieces(Index expected) {
    values_.reserve(2 * expected);
    sizes_.reserve(expected);
  }
  explicit Pieces(const std::vector<Vector>& vectors) : Pieces(length(vectors)) {
    for (const Vector& vector : vectors) add(vector);
  }

  void add(Span<const double> piece) {
    for (const double value : piece) values_.push_back(value);
    sizes_.push_back(piece.size());
  }

  /// Views of one array, since an owner for each costs more than its numbers.
  py::dict by_name(const py::list& names) const {
    require(names.size() == sizes_.size(), "there must be a name for each result");
    const py::array_t<double> owner(length(values_), values_.data());
    const double* next = owner.data();
    py::dict arrays;
    Shape shape{0};
    for (Index i = 0; i < length(sizes_); next += sizes_[i++]) {
      shape[0] = sizes_[i];
      const auto array = py::reinterpret_steal<py::object>(make_array(next, DType::f64, shape, owner, true));
      if (PyDict_SetItem(arrays.ptr(), PyList_GET_ITEM(names.ptr(), i), array.ptr()) != 0)
        throw py::error_already_set();
    }
    return arrays;
  }

 private:
  Vector values_;
  std::vector<Index> sizes_;
};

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
      .def("continuous",
           [](const Self& self) {
             Variables numbers;
             for (Index v = 0; v < self.n_variables(); ++v) {
               if (self.variable_kind(v) != VariableKind::discrete) numbers.push_back(v);
             }
             return numbers;
           })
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
           [](const Self& self, const py::list& findings, const py::list& names, const py::list& numbers) {
             Variables variables;
             variables.reserve(numbers.size());
             for (const py::handle number : numbers) variables.push_back(number.cast<Index>());
             Pieces pieces(static_cast<Index>(names.size()));
             ask(self, findings, [&](const Evidence& e) {
               self.marginals(e, variables, [&](Span<const double> one) { pieces.add(one); });
             });
             return pieces.by_name(names);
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
           [](const Self& self, const py::list& findings, const py::list& names, const Variables& variables,
              Index n_samples, std::uint64_t seed) {
             const MarginalEstimates result = ask(self, findings, [&](const Evidence& e) {
               return self.likelihood_weighting(e, variables, n_samples, seed);
             });
             return py::make_tuple(Pieces(result.marginals).by_name(names),
                                   Pieces(result.standard_errors).by_name(names),
                                   result.effective_sample_size, result.log_evidence);
           })
      .def("marginals_batch",
           [](const Self& self, const DataView& cases, const Variables& variables, bool marks) {
             return list_of_arrays([&] {
               const Released released;
               return self.marginals_batch(cases, variables, on_impossible(marks));
             }());
           })
      .def(
          "decide",
          [](const Self& self, Index target, const DataView& cases, const State& rule,
             Span<const std::int32_t> groups) {
            return fields_of(self.decide(target, cases, DecisionRule::from_state(rule), groups));
          },
          WithoutGil())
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
