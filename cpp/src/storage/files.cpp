#include "storage/files.hpp"

#include <cerrno>
#include <cstdio>
#include <random>

#include "model/registry.hpp"
#include "patrec/storage.hpp"
#include "runtime/buffer.hpp"
#include "runtime/fail.hpp"
#include "storage/codec.hpp"
#include "storage/envelope.hpp"

#if defined(_WIN32)
#include <io.h>
#else
#include <unistd.h>
#endif

namespace patrec {
namespace storage {
namespace {

namespace fs = std::filesystem;

struct Close {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Close>;

void require_system(bool has_succeeded) {
  if (!has_succeeded) throw std::system_error(errno != 0 ? errno : EIO, std::generic_category());
}

File open(const fs::path& path, bool is_for_writing) {
#if defined(_WIN32)
  File file(_wfopen(path.c_str(), is_for_writing ? L"wb" : L"rb"));
#else
  File file(std::fopen(path.c_str(), is_for_writing ? "wbx" : "rb"));
#endif
  require_system(file != nullptr);
  return file;
}

void write_to_disk(const Encoded& encoded, const fs::path& path) {
  File file = open(path, true);
  const auto write = [&](std::string_view bytes) {
    require_system(std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size());
  };
  write(encoded.start);
  for (const std::string_view array : encoded.arrays) write(array);
  require_system(std::fflush(file.get()) == 0);
#if defined(_WIN32)
  require_system(_commit(_fileno(file.get())) == 0);
#else
  require_system(fsync(fileno(file.get())) == 0);
#endif
  require_system(std::fclose(file.release()) == 0);
}

// A program's own model would make a file that nothing can load.
void require_known_kinds(const State& state) {
  if (state.has("kind") && state.has("options") && state.has("schema")) {
    require(is_known_kind(state["kind"].text()), "the model holds a '", state["kind"].text(),
            "', which is not one of patrec's kinds, so it cannot go in a model file");
  }
  if (state.type() == State::Type::list || state.type() == State::Type::map) {
    for (const State& item : state.items()) require_known_kinds(item);
  }
}

void replace_file(const Encoded& encoded, const fs::path& path) {
  const fs::file_status status = fs::status(path);
  if (fs::is_directory(status)) throw std::system_error(std::make_error_code(std::errc::is_a_directory));
  require(!fs::exists(status) || fs::is_regular_file(status), "cannot save to '", path.u8string(),
          "', which is not a regular file");
  // A link keeps pointing at the model, and the file keeps its permissions.
  const fs::path target = fs::exists(status) ? fs::canonical(path) : path;
  const fs::path draft = target.parent_path() / concat(".patrec-", std::random_device()(), ".tmp");
  try {
    write_to_disk(encoded, draft);
    if (fs::exists(status)) fs::permissions(draft, status.permissions());
    fs::rename(draft, target);
  } catch (...) {
    std::error_code ignored;
    fs::remove(draft, ignored);
    throw;
  }
}

Loaded load_file(const fs::path& path) {
  const auto size = static_cast<Index>(fs::file_size(path));
  const File file = open(path, false);
  const auto read = [&](char* to, Index count) {
    require_system(static_cast<Index>(std::fread(to, 1, count, file.get())) == count);
    return std::string_view(to, count);
  };
  // A large file of another kind is refused before it is read.
  char start[kPreambleSize];
  check_preamble(read(start, std::min(size, kPreambleSize)), size);
  require_system(std::fseek(file.get(), 0, SEEK_SET) == 0);
  const Buffer<char> bytes(size);
  return load_bytes(read(bytes.data(), size));
}

FileError file_error(const char* action, const fs::path& path, const std::system_error& error) {
  return {error.code(), concat("cannot ", action, " '", path.u8string(), "': ", error.code().message())};
}

}  // namespace

void save_state(const State& state, const fs::path& path) {
  require_known_kinds(state);
  try {
    replace_file(encode(state), path);
  } catch (const std::system_error& error) {
    throw file_error("write", path, error);
  }
}

std::vector<char> state_bytes(const State& state) {
  require_known_kinds(state);
  const Encoded encoded = encode(state);
  std::vector<char> bytes(encoded.start.begin(), encoded.start.end());
  for (const std::string_view array : encoded.arrays) bytes.insert(bytes.end(), array.begin(), array.end());
  return bytes;
}

Loaded load_bytes(std::string_view file) {
  try {
    State state = decode(file);
    std::unique_ptr<Model> model = restore(state);
    return {std::move(model), std::move(state)};
  } catch (const UnknownName& error) {
    throw ModelFileError(
        ModelFileError::Reason::newer,
        concat(error.what(), ", so the model file is newer than this library; upgrade patrec"));
  } catch (const InvalidArgument& error) {
    throw ModelFileError(ModelFileError::Reason::invalid,
                         concat("the model file is invalid: ", error.what()));
  } catch (const NotFitted& error) {
    throw ModelFileError(ModelFileError::Reason::invalid,
                         concat("the model file is invalid: ", error.what()));
  }
}

Loaded load_with_state(const fs::path& path) {
  try {
    return load_file(path);
  } catch (const ModelFileError& error) {
    throw ModelFileError(error.reason(), concat(path.u8string(), ": ", error.what()));
  } catch (const std::system_error& error) {
    throw file_error("read", path, error);
  }
}

}  // namespace storage

void save(const Model& model, const std::filesystem::path& path) { storage::save_state(model.state(), path); }

std::vector<char> to_bytes(const Model& model) { return storage::state_bytes(model.state()); }

std::unique_ptr<Model> load_model(const std::filesystem::path& path) {
  return storage::load_with_state(path).model;
}

std::unique_ptr<Model> load_model(const void* bytes, std::size_t size) {
  return storage::load_bytes({static_cast<const char*>(bytes), size}).model;
}

}  // namespace patrec
