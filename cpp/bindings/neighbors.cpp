#include "patrec/neighbors.hpp"

#include "common.hpp"

namespace patrec::bindings {
namespace {

NeighborSearch::Queries queries_of(py::handle x) {
  return x.is_none() ? NeighborSearch::Queries() : view_of(x);
}

py::tuple nearest(const NeighborSearch& search, py::handle x, Index k, bool with_distances) {
  const NeighborSearch::Queries queries = queries_of(x);
  search.check_count(queries, k);
  const Index count = queries ? queries->rows() : search.size();
  py::array_t<double> distances({count, with_distances ? k : 0});
  py::array_t<Index> rows({count, k});
  const Span<double> distances_out(distances.mutable_data(), distances.size());
  const Span<Index> rows_out(rows.mutable_data(), rows.size());
  {
    const Released released;
    search.nearest(queries, k, distances_out, rows_out);
  }
  return py::make_tuple(distances, rows);
}

py::tuple within(const NeighborSearch& search, py::handle x, const Vector& radii, bool by_distance) {
  const NeighborSearch::Queries queries = queries_of(x);
  RadiusNeighbors found;
  {
    const Released released;
    found = search.within(queries, radii, by_distance ? NeighborOrder::by_distance : NeighborOrder::by_row);
  }
  return py::make_tuple(std::move(found.distances), std::move(found.rows), std::move(found.offsets));
}

struct PythonVotes {
  std::shared_ptr<const py::object> function;

  Matrix operator()(const Matrix& distances) const {
    const WithGil gil;
    const State votes = state_from(call(*function, Matrix(distances)), "the result of weights");
    return votes.array(votes.shape());
  }
};

py::object function_of(const VoteFunction& votes) {
  return *votes.evaluator().target<PythonVotes>()->function;
}

}  // namespace

void bind_neighbors(py::module_& parent) {
  py::module_ module = parent.def_submodule("neighbors");

  py::class_<NeighborSearch>(module, "NeighborSearch")
      .def_property_readonly("n_training_rows", &NeighborSearch::n_training_rows)
      .def_property_readonly(
          "uses_tree",
          [](const NeighborSearch& search) { return search.algorithm() == SearchAlgorithm::kd_tree; })
      .def_property_readonly("keeps_rows", &NeighborSearch::keeps_rows)
      .def("rows", &NeighborSearch::rows)
      .def("points", &NeighborSearch::points, WithoutGil())
      .def("nearest", nearest)
      .def("within", within)
      .def("count_within", &NeighborSearch::count_within, WithoutGil());

  ModelClass<NearestNeighbors, Model>(module, "NearestNeighbors")
      .def("fit", &NearestNeighbors::fit, WithoutGil())
      .def("add", &NearestNeighbors::add, WithoutGil())
      .def("remove", &NearestNeighbors::remove, WithoutGil())
      .def("search", &NearestNeighbors::search);

  ModelClass<VoteFunction, Model>(module, "VoteFunction")
      .def(py::init([](const py::object& function) { return VoteFunction(PythonVotes{hold(function)}); }))
      .def_property_readonly("function", function_of);

  ModelClass<KNeighborsClassifier, Classifier>(module, "KNeighborsClassifier")
      .def("set_voting",
           [](KNeighborsClassifier& self, const State& options) {
             self.set_voting(KNeighborsClassifier::Options::from_state(options));
           })
      .def("n_neighbors", &KNeighborsClassifier::n_neighbors, WithoutGil())
      .def("leave_one_out_errors", &KNeighborsClassifier::leave_one_out_errors, WithoutGil())
      .def(
          "predict_training_rows",
          [](const KNeighborsClassifier& self) { return self.predict_training_rows().class_number; },
          WithoutGil())
      .def(
          "predict_proba_training_rows",
          [](const KNeighborsClassifier& self) { return self.predict_training_rows().posterior; },
          WithoutGil())
      .def("search", &KNeighborsClassifier::search);

  ModelClass<KNeighborsDensity, Density>(module, "KNeighborsDensity")
      .def("search", &KNeighborsDensity::search);
}

}  // namespace patrec::bindings
