#include "interpreter.hpp"

#include <chrono>
#include <thread>

#include "runtime/function_ref.hpp"

namespace patrec::bindings {
namespace {

// `enter` is C code and throws nothing, so only the end of the thread can unwind through here. Inlined into
// a destructor, the clean-up could be dropped in favour of std::terminate.
PYBIND11_NOINLINE void sleep_if_ended_in(FunctionRef<void()> enter) {
  struct Sleeper {
    bool has_returned = false;
    ~Sleeper() {
      while (!has_returned) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  } sleeper;
  enter();
  sleeper.has_returned = true;
}

}  // namespace

Released::~Released() {
  sleep_if_ended_in([this] { PyEval_RestoreThread(thread_); });
}

// Not WithGil: once the interpreter has ended, it would make a new thread state in freed memory.
bool Released::should_stop() {
  sleep_if_ended_in([this] { PyEval_RestoreThread(thread_); });
  const bool is_told = PyErr_Occurred() != nullptr || PyErr_CheckSignals() != 0;
  PyEval_SaveThread();
  return is_told;
}

void Released::progress(const char* stage, Index done, Index total) {
  if (progress_callback() == nullptr) return;
  const WithGil gil;
  if (PyErr_Occurred() == nullptr) call(progress_callback(), stage, done, total);
}

WithGil::WithGil() {
  // The thread that ends the interpreter holds the GIL already, and may still drop objects.
  while (Py_IsInitialized() == 0 && PyGILState_GetThisThreadState() == nullptr)
    std::this_thread::sleep_for(std::chrono::hours(1));
  sleep_if_ended_in([this] { state_ = PyGILState_Ensure(); });
}

py::object call_with(py::handle function, const py::tuple& arguments) {
  PyObject* result = nullptr;
  sleep_if_ended_in([&] { result = PyObject_CallObject(function.ptr(), arguments.ptr()); });
  if (result == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(result);
}

std::shared_ptr<const py::object> hold(py::object object) {
  return {new py::object(std::move(object)), [](const py::object* held) {
            const WithGil gil;
            delete held;
          }};
}

PyObject*& progress_callback() {
  thread_local PyObject* callback = nullptr;
  return callback;
}

}  // namespace patrec::bindings
