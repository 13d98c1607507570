#include <algorithm>

#include "common.hpp"
#include "runtime/fail.hpp"

namespace patrec::bindings {
namespace {

// Indexed by DType.
constexpr const char* kNumpyNames[] = {"f8", "f4", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?"};
constexpr int kDeepestNesting = 64;
constexpr Index kMostAxes = 64;

py::array numeric_array(py::handle object, Index rank, DType& dtype) {
  if (py::isinstance<py::array>(object)) {
    auto array = py::reinterpret_borrow<py::array>(object);
    const std::optional<DType> found = dtype_from(array);
    if (found && array.ndim() == rank) {
      dtype = *found;
      return array;
    }
  }
  throw py::type_error(concat("expected a numpy array of native numbers with ", rank, " axes"));
}

DataView view_of_columns(const py::list& arrays) {
  std::vector<Column> columns;
  Index rows = 0;
  for (const py::handle object : arrays) {
    DType dtype{};
    const py::array array = numeric_array(object, 1, dtype);
    if (columns.empty()) rows = array.size();
    require(array.size() == rows, "column ", columns.size(), " of X has ", array.size(),
            " rows, but the first has ", rows);
    columns.push_back({array.data(), dtype, array.strides(0)});
  }
  return DataView::of_columns(std::move(columns), rows);
}

DataView view_of_sparse(py::handle matrix) {
  SparseLayout layout;
  DType offset_dtype{};
  const py::array values = numeric_array(matrix.attr("data"), 1, layout.value_dtype);
  const py::array indices = numeric_array(matrix.attr("indices"), 1, layout.index_dtype);
  const py::array offsets = numeric_array(matrix.attr("indptr"), 1, offset_dtype);
  const auto [rows, cols] = matrix.attr("shape").cast<std::pair<Index, Index>>();
  layout.by_rows = matrix.attr("format").cast<std::string>() == "csr";
  const bool is_contiguous = (values.flags() & indices.flags() & offsets.flags() & py::array::c_style) != 0;
  require(is_contiguous && offset_dtype == layout.index_dtype &&
              offsets.size() == (layout.by_rows ? rows : cols) + 1,
          "the arrays of the sparse matrix X do not fit together; rebuild it with X.copy()");
  layout.values = values.data();
  layout.indices = indices.data();
  layout.offsets = offsets.data();
  layout.stored = std::min(values.size(), indices.size());
  return DataView::sparse(layout, rows, cols);
}

State nested_state(py::handle object, const std::string& name, int depth);

State array_state(py::handle object, const std::string& name, int depth) {
  const py::array array = py::array::ensure(object, py::array::c_style);
  require(static_cast<bool>(array), name, " cannot be read as an array");
  const std::optional<DType> dtype = dtype_from(array);
  if (!dtype || array.ndim() == 0) return nested_state(array.attr("tolist")(), name, depth + 1);
  return Tensor::copy_of(array.data(), *dtype, Shape(array.shape(), array.shape() + array.ndim()));
}

State nested_state(py::handle object, const std::string& name, int depth) {
  if (object.is_none()) return {};
  if (py::isinstance<py::bool_>(object)) return object.cast<bool>();
  if (py::isinstance<py::float_>(object)) return object.cast<double>();
  if (py::isinstance<py::str>(object)) return std::string(py::reinterpret_borrow<py::str>(object));
  if (py::isinstance<py::int_>(object)) {
    int overflow = 0;
    const std::int64_t value = PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
    return overflow == 0 ? State(value) : State(object.cast<double>());
  }
  require(depth < kDeepestNesting, name, " is nested too deeply");
  if (py::isinstance<py::dict>(object)) {
    State map = State::map();
    for (const auto& [key, value] : py::reinterpret_borrow<py::dict>(object)) {
      const std::string text = py::str(key);
      map.set(text, nested_state(value, text, depth + 1));
    }
    return map;
  }
  if (py::isinstance<py::list>(object) || py::isinstance<py::tuple>(object) || PyRange_Check(object.ptr())) {
    State list = State::list();
    for (const py::handle item : object) list.push(nested_state(item, name, depth + 1));
    return list;
  }
  if (py::isinstance<Model>(object))
    return {std::shared_ptr<const Model>(object.cast<std::shared_ptr<Model>>())};
  if (py::hasattr(object, "__array__")) return array_state(object, name, depth);
  fail(name, " cannot be ", std::string(py::repr(object)), "; expected a number, a string or an array");
}

}  // namespace

py::dtype numpy_dtype(DType dtype) {
  if (dtype == DType::f64) return py::dtype::of<double>();
  return py::dtype(kNumpyNames[static_cast<int>(dtype)]);
}

std::optional<DType> dtype_from(const py::array& array) {
  const py::dtype dtype = array.dtype();
  if (dtype.byteorder() != '=' && dtype.byteorder() != '|' && !dtype.attr("isnative").cast<bool>())
    return std::nullopt;
  if (dtype.kind() == 'b') return DType::boolean;
  for (int i = 0; i < static_cast<int>(DType::boolean); ++i) {
    if (kNumpyNames[i][0] == dtype.kind() && kNumpyNames[i][1] - '0' == dtype.itemsize())
      return static_cast<DType>(i);
  }
  return std::nullopt;
}

// pybind11's constructor allocates a shape and strides, which takes longer than numpy does to make the array.
py::handle make_array(const void* data, DType dtype, const Shape& shape, py::handle owner, bool is_writable) {
  using Numpy = py::detail::npy_api;
  const Numpy& numpy = Numpy::get();
  Py_intptr_t sizes[kMostAxes];  // numpy refuses more before it reads them
  std::copy_n(shape.begin(), std::min(length(shape), kMostAxes), sizes);
  auto array = py::reinterpret_steal<py::object>(numpy.PyArray_NewFromDescr_(
      numpy.PyArray_Type_, numpy_dtype(dtype).release().ptr(), static_cast<int>(shape.size()), sizes, nullptr,
      const_cast<void*>(data), data != nullptr ? Numpy::NPY_ARRAY_WRITEABLE_ : 0, nullptr));
  if (array && !owner) array = py::reinterpret_steal<py::object>(numpy.PyArray_NewCopy_(array.ptr(), -1));
  if (!array ||
      (owner && data != nullptr && numpy.PyArray_SetBaseObject_(array.ptr(), owner.inc_ref().ptr()) != 0))
    throw py::error_already_set();
  if (!is_writable) py::detail::array_proxy(array.ptr())->flags &= ~Numpy::NPY_ARRAY_WRITEABLE_;
  return array.release();
}

std::vector<Value> values_from(const State& list) {
  return Schema::from_state(State().set("labels", list)).labels;
}

py::list list_of(const std::vector<Value>& values) {
  py::list list;
  for (const Value& value : values) std::visit([&](const auto& held) { list.append(held); }, value);
  return list;
}

DataView view_of(py::handle data) {
  if (py::isinstance<py::array>(data)) {
    DType dtype{};
    const py::array array = numeric_array(data, 2, dtype);
    return DataView::strided(array.data(), dtype, array.shape(0), array.shape(1), array.strides(0),
                             array.strides(1));
  }
  if (py::isinstance<py::list>(data)) return view_of_columns(py::reinterpret_borrow<py::list>(data));
  if (py::isinstance<py::tuple>(data)) {
    const auto weighted = py::reinterpret_borrow<py::tuple>(data);
    return view_of(weighted[0]).with_weights(weighted[1].cast<Span<const double>>());
  }
  return view_of_sparse(data);
}

State state_from(py::handle object, const std::string& name) { return nested_state(object, name, 0); }

py::object to_python(const State& state) {
  switch (state.type()) {
    case State::Type::null: return py::none();
    case State::Type::boolean: return py::bool_(state.boolean());
    case State::Type::integer: return py::int_(state.integer());
    case State::Type::real: return py::float_(state.real());
    case State::Type::text: return py::str(state.text());
    case State::Type::model: return py::cast(share(state.model()));
    case State::Type::tensor: {
      const Tensor& tensor = state.tensor();
      const py::capsule owner(new Tensor(tensor), [](void* kept) { delete static_cast<Tensor*>(kept); });
      return py::reinterpret_steal<py::object>(
          make_array(tensor.data.get(), tensor.dtype, tensor.shape, owner, false));
    }
    case State::Type::list: {
      py::list list;
      for (const State& item : state.items()) list.append(to_python(item));
      return list;
    }
    default: {
      py::dict map;
      for (const State& item : state.items()) map[py::str(item.name())] = to_python(item);
      return map;
    }
  }
}

}  // namespace patrec::bindings
