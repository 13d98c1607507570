#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>

#include "patrec/array.hpp"
#include "patrec/error.hpp"

namespace patrec {

/// Text, a number or a shape in a message. Erasing the type keeps each call's code small.
class MessagePart {
 public:
  MessagePart(const char* text) : MessagePart(std::string_view(text)) {}
  MessagePart(const std::string& text) : MessagePart(std::string_view(text)) {}
  MessagePart(std::string_view text) : type_(Type::text), text_(text) {}
  MessagePart(double real) : type_(Type::real), real_(real) {}
  template <class T, std::enable_if_t<std::is_integral_v<T>, int> = 0>
  MessagePart(T integer) : type_(Type::integer), integer_(static_cast<Index>(integer)) {}
  /// As "(3, 4)".
  MessagePart(const Shape& shape) : type_(Type::shape), shape_(&shape) {}

  PATREC_API static std::string joined(std::initializer_list<MessagePart> parts);
  [[noreturn]] PATREC_API static void refuse(std::initializer_list<MessagePart> parts);

 private:
  enum class Type : std::uint8_t { text, real, integer, shape };
  Type type_;
  union {
    std::string_view text_;
    double real_;
    Index integer_;
    const Shape* shape_;
  };
};

template <class... Parts>
std::string concat(const Parts&... parts) {
  return MessagePart::joined({parts...});
}

/// Throws an InvalidArgument.
template <class... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  MessagePart::refuse({parts...});
}

/// The parts are evaluated even when the condition holds: in a hot loop, test and call `fail`.
template <class... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) MessagePart::refuse({parts...});
}

/// Throws "<name> must be finite; entry 3 is nan" at the first value that is not.
void require_finite(std::string_view name, Span<const double> values);

}  // namespace patrec
