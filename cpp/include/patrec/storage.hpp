#pragma once

#include <filesystem>
#include <system_error>

#include "patrec/model.hpp"

namespace patrec {

/// The version of the model file that this library writes. It reads every version up to it.
inline constexpr int kFormatVersion = 2;

/// The bytes are not a model file that this library can use.
class PATREC_API ModelFileError : public Error {
 public:
  enum class Reason : std::uint8_t {
    foreign,    ///< some other kind of file
    truncated,  ///< shorter than it was written
    altered,    ///< changed since it was written
    newer,      ///< written by a later release
    invalid     ///< intact, but what it holds is not a valid model
  };

  ModelFileError(Reason reason, const std::string& message) : Error(message), reason_(reason) {}
  Reason reason() const { return reason_; }

 private:
  Reason reason_;
};

/// The operating system refused to read or write a file.
class PATREC_API FileError : public Error {
 public:
  FileError(std::error_code code, const std::string& message) : Error(message), code_(code) {}
  std::error_code code() const { return code_; }

 private:
  std::error_code code_;
};

/// Writes a model file. It replaces `path` in one step, or else leaves what was there.
PATREC_API void save(const Model& model, const std::filesystem::path& path);
/// The bytes of a model file.
PATREC_API std::vector<char> to_bytes(const Model& model);

PATREC_API std::unique_ptr<Model> load_model(const std::filesystem::path& path);
/// The model keeps no pointer into the bytes.
PATREC_API std::unique_ptr<Model> load_model(const void* bytes, std::size_t size);

/// Loads a model as the type that the caller needs: `load<Classifier>("digits.patrec")`.
template <class T = Model>
std::unique_ptr<T> load(const std::filesystem::path& path) {
  return model_cast<T>(load_model(path));
}
template <class T = Model>
std::unique_ptr<T> load(const void* bytes, std::size_t size) {
  return model_cast<T>(load_model(bytes, size));
}

}  // namespace patrec
