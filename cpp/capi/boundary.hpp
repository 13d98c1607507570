#pragma once

#include "patrec/c_api.h"
#include "patrec/network.hpp"
#include "runtime/fail.hpp"
#include "runtime/function_ref.hpp"

// What the functions of the C interface share: their errors, the model behind a handle, and its rows.
namespace patrec::capi {

/// Values as C strings.
class Texts {
 public:
  Texts() = default;
  explicit Texts(std::vector<std::string> texts);
  explicit Texts(const std::vector<Value>& values);
  Texts(Texts&&) = default;
  Texts& operator=(Texts&&) = default;

  const char* const* data() const { return pointers_.empty() ? nullptr : pointers_.data(); }
  Index size() const { return length(pointers_); }

 private:
  std::vector<std::string> texts_;
  std::vector<const char*> pointers_;
};

class WrongModel : public Error {
 public:
  using Error::Error;
};

/// Turns whatever `call` throws into a status and this thread's message.
patrec_status guarded(FunctionRef<void()> call) noexcept;

template <class T>
T& given(T* pointer, const char* name) {
  if (pointer == nullptr) fail(name, " is null");
  return *pointer;
}

[[noreturn]] void fail_without(const Model& model, const char* result);

/// The model as the interface that has a result.
template <class Interface>
const Interface& having(const Model& model, const char* result) {
  const auto* found = dynamic_cast<const Interface*>(&model);
  if (found == nullptr) fail_without(model, result);
  return *found;
}

void require_column(const Model& model, Index column);
double encoded(const Model& model, Index column, const char* text);

struct Cells {
  const void* data;
  int type;  ///< not the enumeration, since a caller may pass any number
  Index rows;
  Index cols;

  /// Checks them against the model. Text is encoded into `storage`.
  DataView view(const Model& model, Vector& storage) const;
};

}  // namespace patrec::capi

struct patrec_model {
  std::shared_ptr<const patrec::Model> model;
  patrec::capi::Texts columns;
  patrec::capi::Texts labels;
  std::vector<patrec::capi::Texts> categories;
};
