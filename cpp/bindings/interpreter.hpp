#pragma once

#include <pybind11/pybind11.h>

#include <memory>

#include "patrec/runtime.hpp"

// Leaving and entering the interpreter. When a program ends, Python before 3.14 ends any other thread
// that wants the GIL by unwinding its stack, which C++ frames do not survive. Here such a thread
// sleeps instead, as it does from 3.14 on.
namespace patrec::bindings {

namespace py = pybind11;

/// Releases the GIL, and lets Ctrl-C and progress through: `py::call_guard<Released>()`.
class Released : private Monitor {
 public:
  Released() : watching_(*this), thread_(PyEval_SaveThread()) {}
  Released(const Released&) = delete;
  Released& operator=(const Released&) = delete;
  ~Released() override;

 private:
  bool should_stop() override;
  void progress(const char* stage, Index done, Index total) override;

  ScopedMonitor watching_;
  PyThreadState* thread_;
};

using WithoutGil = py::call_guard<Released>;

/// Holds the GIL, on any thread.
class WithGil {
 public:
  WithGil();
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;
  ~WithGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_{};
};

py::object call_with(py::handle function, const py::tuple& arguments);

/// Calls Python code from inside the library, with the GIL held.
template <class... Arguments>
py::object call(py::handle function, Arguments&&... arguments) {
  return call_with(function, py::make_tuple(std::forward<Arguments>(arguments)...));
}

/// A Python object that C++ may copy and drop on any thread, without the GIL.
std::shared_ptr<const py::object> hold(py::object object);

/// Borrowed from the innermost `Run` of this thread, or null.
PyObject*& progress_callback();

}  // namespace patrec::bindings
