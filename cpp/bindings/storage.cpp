#include "patrec/storage.hpp"

#include <pybind11/stl/filesystem.h>

#include "common.hpp"
#include "storage/files.hpp"

namespace patrec::bindings {
namespace {

// Messages hold paths and pieces of damaged files, which need not be UTF-8.
py::object message_of(const Error& error) {
  return py::bytes(error.what()).attr("decode")("utf-8", "replace");
}

void translate_file_error(std::exception_ptr thrown) {  // NOLINT(performance-unnecessary-value-param)
  try {
    if (thrown) std::rethrow_exception(thrown);
  } catch (const ModelFileError& error) {
    py::set_error(py::module_::import("patrec._base.errors").attr("ModelFileError"), message_of(error));
  } catch (const FileError& error) {
    py::set_error(PyExc_OSError,
                  py::make_tuple(error.code().default_error_condition().value(), message_of(error)));
  }
}

State with_description(const Model& model, const State& python) {
  State state = model.state();
  if (state.type() == State::Type::map) state.set("python", python);
  return state;
}

std::pair<std::shared_ptr<Model>, State> model_and_description(storage::Loaded loaded) {
  return {std::move(loaded.model), loaded.state.has("python") ? loaded.state["python"] : State()};
}

py::bytes described_bytes(const Model& model, const State& python) {
  std::vector<char> file;
  {
    const Released released;
    file = storage::state_bytes(with_description(model, python));
  }
  return {file.data(), file.size()};
}

}  // namespace

void bind_storage(py::module_& module) {
  py::register_exception_translator(translate_file_error);
  module.attr("format_version") = kFormatVersion;
  module.def(
      "save",
      [](const Model& model, const State& python, const std::filesystem::path& path) {
        storage::save_state(with_description(model, python), path);
      },
      WithoutGil());
  module.def(
      "load",
      [](const std::filesystem::path& path) { return model_and_description(storage::load_with_state(path)); },
      WithoutGil());
  module.def("to_bytes", described_bytes);
  module.def(
      "from_bytes", [](std::string_view file) { return model_and_description(storage::load_bytes(file)); },
      WithoutGil());
}

}  // namespace patrec::bindings
