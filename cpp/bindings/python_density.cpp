#include "common.hpp"
#include "model/pack.hpp"

namespace patrec::bindings {
namespace {

// Lets a user's Python object act as a Density, through an immutable `ForeignDensity` wrapper.
class PythonDensity : public Density {
 public:
  PythonDensity(py::object wrapper, Index n_features)
      : name_(py::str(wrapper.attr("name"))),
        missing_(py::bool_(wrapper.attr("takes_gaps")) ? Missing::allow : Missing::reject),
        wrapper_(hold(std::move(wrapper))) {
    if (n_features > 0) begin_fit(n_features);
  }

  const py::object& wrapper() const { return *wrapper_; }

  const char* kind() const override { return name_.c_str(); }
  std::unique_ptr<Model> clone_model() const override { return std::make_unique<PythonDensity>(*this); }
  Traits traits() const override {
    Traits traits{missing_, false, false, false};
    traits.may_refuse_gaps = missing_ == Missing::allow;
    return traits;
  }
  std::optional<Index> free_parameters() const override {
    const WithGil gil;
    const State count = state_from(call(wrapper_->attr("n_parameters")), "n_parameters_");
    return count.is_null() ? std::nullopt : std::optional(count.integer());
  }
  State options_state() const override { return State::map(); }
  State state() const override { return {std::shared_ptr<const Model>(clone_model())}; }

  ScoringPlan scoring_plan() const override {
    return {std::max(2 * kTileRows, (Index{1} << 20) / n_features()), 0, 1};
  }

  void score_block(const DataView& rows, double* out, double* /*scratch*/) const override {
    Matrix copy = copy_rows(rows, Missing::allow);
    const WithGil gil;
    const Vector scores = state_from(call(wrapper_->attr("score_samples"), std::move(copy)), "score_samples")
                              .vector(rows.rows());
    std::copy(scores.begin(), scores.end(), out);
  }

 protected:
  void fit_rows(const DataView& x, const FitContext& /*context*/) override {
    Matrix copy = copy_rows(x, Missing::allow);
    Vector weights(x.is_weighted() ? x.rows() : 0);
    for (Index r = 0; r < length(weights); ++r) weights[r] = x.weight(r);
    const WithGil gil;
    wrapper_ = hold(call_or_refuse("fitted", std::move(copy), std::move(weights)));
  }

  Matrix draw(Index n_samples, std::uint64_t random_state) const override {
    const WithGil gil;
    return state_from(call_or_refuse("sample", n_samples, random_state), "sample")
        .array({n_samples, n_features()});
  }

  // The state is the live object, so nothing is stored or restored piece by piece.
  State fitted_state() const override { return {}; }
  void restore_fitted(const State& /*fitted*/) override {}
  void assign(Model&& other) noexcept override { *this = static_cast<PythonDensity&&>(other); }

 private:
  // The library passes over a fold with too few rows, and a density that cannot be sampled, by their error.
  template <class... Arguments>
  py::object call_or_refuse(const char* method, Arguments&&... arguments) const {
    try {
      return call(wrapper_->attr(method), std::forward<Arguments>(arguments)...);
    } catch (const py::error_already_set& error) {
      if (!error.matches(PyExc_ValueError)) throw;
      throw InvalidArgument(std::string(py::str(error.value())));
    }
  }

  std::string name_;
  Missing missing_;
  std::shared_ptr<const py::object> wrapper_;
};

}  // namespace

void bind_python_density(py::module_& module) {
  ModelClass<PythonDensity, Density>(module, "PythonDensity")
      .def(py::init<py::object, Index>())
      .def_property_readonly("wrapper", &PythonDensity::wrapper);
}

}  // namespace patrec::bindings
