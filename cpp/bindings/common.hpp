#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <memory>
#include <optional>

#include "interpreter.hpp"
#include "patrec/classifier.hpp"

// What every binding shares. Arguments of type DataView, State and Span<const T> view or read numpy
// memory; Array<T> and std::vector of numbers become numpy arrays: moved if they are returned by
// value, and as read-only views that keep the model alive if a property returns a reference.
namespace patrec::bindings {

/// Declares a model class: `ModelClass<Gaussian, Density>(module, "Gaussian")`.
template <class T, class... Bases>
using ModelClass = py::class_<T, Bases..., std::shared_ptr<T>>;

/// Python has no const. Its estimators never change a model that they have handed out.
template <class T>
std::shared_ptr<T> share(const std::shared_ptr<const T>& model) {
  return std::const_pointer_cast<T>(model);
}

DataView view_of(py::handle data);
State state_from(py::handle object, const std::string& name = "");
py::object to_python(const State& state);
std::vector<Value> values_from(const State& list);
py::list list_of(const std::vector<Value>& values);
py::dtype numpy_dtype(DType dtype);
/// Null unless the array's elements are native numbers of a type that the library reads.
std::optional<DType> dtype_from(const py::array& array);
/// Views `data`, which `owner` keeps alive; without an owner, copies it.
py::handle make_array(const void* data, DType dtype, const Shape& shape, py::handle owner, bool is_writable);

/// Calls `fill(values)` without the GIL. numpy allocates the result, so that it is not written twice.
template <class Fill>
py::array_t<double> filled_table(Index rows, Index cols, const Fill& fill) {
  py::array_t<double> table({rows, cols});
  const Span<double> values(table.mutable_data(), table.size());
  {
    const Released released;
    fill(values);
  }
  return table;
}

template <class T>
Shape shape_of(const Array<T>& array) {
  return array.rank() > 0 ? array.shape() : Shape{0};
}
template <class T>
Shape shape_of(const std::vector<T>& vector) {
  return {length(vector)};
}

template <class Container, class T>
struct ArrayCaster {
  PYBIND11_TYPE_CASTER(Container, py::detail::const_name("numpy.ndarray"));

  bool load(py::handle source, bool /*convert*/) {
    const State state = state_from(source, "the argument");
    if constexpr (std::is_same_v<Container, Array<T>>) {
      value = state.array<T>(state.shape());
    } else {
      value = state.vector<T>();
    }
    return true;
  }
  static py::handle cast(Container&& source, py::return_value_policy /*policy*/, py::handle /*parent*/) {
    auto* owned = new Container(std::move(source));
    const py::capsule owner(owned, [](void* pointer) { delete static_cast<Container*>(pointer); });
    return make_array(owned->data(), dtype_of<T>(), shape_of(*owned), owner, true);
  }
  static py::handle cast(const Container& source, py::return_value_policy policy, py::handle parent) {
    const bool is_view = policy == py::return_value_policy::reference_internal;
    return make_array(source.data(), dtype_of<T>(), shape_of(source), is_view ? parent : py::handle(),
                      !is_view);
  }
};

}  // namespace patrec::bindings

namespace pybind11::detail {

template <class T>
struct type_caster<patrec::Array<T>> : patrec::bindings::ArrayCaster<patrec::Array<T>, T> {};

template <class T>
struct type_caster<std::vector<T>, std::enable_if_t<std::is_arithmetic_v<T>>>
    : patrec::bindings::ArrayCaster<std::vector<T>, T> {};

/// A contiguous numpy array of exactly this element type, or None for an empty span.
template <class T>
struct type_caster<patrec::Span<const T>> {
  PYBIND11_TYPE_CASTER(patrec::Span<const T>, const_name("numpy.ndarray"));

  bool load(handle source, bool /*convert*/) {
    if (source.is_none()) return true;
    if (!array_t<T, array::c_style>::check_(source)) return false;
    const auto values = reinterpret_borrow<array>(source);
    value = {static_cast<const T*>(values.data()), values.size()};
    return true;
  }
};

template <>
struct type_caster<patrec::DataView> {
  PYBIND11_TYPE_CASTER(patrec::DataView, const_name("Data"));

  bool load(handle source, bool /*convert*/) {
    value = patrec::bindings::view_of(source);
    return true;
  }
};

template <>
struct type_caster<patrec::State> {
  PYBIND11_TYPE_CASTER(patrec::State, const_name("typing.Any"));

  bool load(handle source, bool /*convert*/) {
    value = patrec::bindings::state_from(source);
    return true;
  }
  static handle cast(const patrec::State& source, return_value_policy /*policy*/, handle /*parent*/) {
    return patrec::bindings::to_python(source).release();
  }
};

}  // namespace pybind11::detail
