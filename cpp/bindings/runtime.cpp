#include "common.hpp"

namespace patrec::bindings {
namespace {

// A context manager that sets the thread count and the progress callback of this thread's calls.
class Run {
 public:
  Run(int threads, py::object progress) : threads_(threads), progress_(std::move(progress)) {}

  void enter() {
    if (threads_ != 0) limit_.emplace(threads_);
    outer_progress_ = progress_callback();
    if (!progress_.is_none()) progress_callback() = progress_.ptr();
  }
  void exit(const py::args& /*exception*/) {
    limit_.reset();
    progress_callback() = outer_progress_;
  }

 private:
  int threads_;
  py::object progress_;
  PyObject* outer_progress_ = nullptr;
  std::optional<ScopedThreads> limit_;
};

void translate(std::exception_ptr thrown) {  // NOLINT(performance-unnecessary-value-param)
  try {
    if (thrown) std::rethrow_exception(thrown);
  } catch (const Interrupted&) {
    // The signal handler's own exception is usually waiting.
    if (PyErr_Occurred() == nullptr) PyErr_SetNone(PyExc_KeyboardInterrupt);
  } catch (const NotFitted& error) {
    py::set_error(py::module_::import("patrec._base.errors").attr("not_fitted_type")(), error.what());
  } catch (const InvalidArgument& error) {
    py::set_error(PyExc_ValueError, error.what());
  } catch (const std::length_error&) {
    PyErr_NoMemory();
  }
}

State build_info_state() {
  const BuildInfo info = build_info();
  State state;
  state.set("version", info.version)
      .set("instruction_set", info.instruction_set)
      .set("threads", info.threads);
  state.set("threading", info.threading).set("eigen", info.eigen).set("compiler", info.compiler);
  return state;
}

}  // namespace

void bind_runtime(py::module_& module) {
  py::register_exception_translator(translate);
  py::class_<Run>(module, "Run")
      .def(py::init<int, py::object>())
      .def("__enter__", &Run::enter)
      .def("__exit__", &Run::exit);
  module.def("build_info", build_info_state);
  module.attr("version") = build_info().version;
}

}  // namespace patrec::bindings
