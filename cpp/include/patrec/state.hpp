#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "patrec/array.hpp"

namespace patrec {

class Model;

/// An immutable row-major array whose element type is known at run time.
struct PATREC_API Tensor {
  DType dtype = DType::f64;
  Shape shape;
  std::shared_ptr<const void> data;

  static Tensor copy_of(const void* values, DType dtype, Shape shape);
};

/// In an expected shape, an extent that may be anything.
inline constexpr Index kAnySize = -1;

/// A typed, nested set of named arrays and scalars: what options, statistics and fitted models
/// become when they are stored or sent. Every getter checks type and shape, and throws an
/// InvalidArgument that names the entry.
class PATREC_API State {
 public:
  enum class Type : std::uint8_t { null, boolean, integer, real, text, tensor, list, map, model };

  State();
  State(const State& other);
  State(State&& other) noexcept;
  State& operator=(const State& other);
  State& operator=(State&& other) noexcept;
  ~State();

  State(bool value);
  State(std::int64_t value);
  template <class T, std::enable_if_t<std::is_integral_v<T>, int> = 0>
  State(T value) : State(static_cast<std::int64_t>(value)) {}
  State(double value);
  State(std::string value);
  State(const char* value);
  State(Tensor value);
  State(const std::vector<std::string>& values);
  /// A live model that has no stored form, such as a user's own density.
  State(std::shared_ptr<const Model> model);
  template <class T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
  State(const std::vector<T>& values)
      : State(Tensor::copy_of(values.data(), dtype_of<T>(), {length(values)})) {}
  /// An array without a shape becomes null.
  template <class T>
  State(const Array<T>& array)
      : State(array.rank() ? State(Tensor::copy_of(array.data(), dtype_of<T>(), array.shape())) : State()) {}
  template <class T>
  State(const std::optional<T>& value) : State(value ? State(*value) : State()) {}

  static State list();
  static State map();

  /// Adds or replaces an entry of a map; null becomes a map. Returns this state, for chaining.
  State& set(std::string_view name, State value);
  /// Appends to a list; null becomes a list.
  State& push(State value);

  Type type() const { return type_; }
  bool is_null() const { return type_ == Type::null; }
  /// The key under which this entry stands in its map.
  const std::string& name() const { return name_; }
  /// Whether a map has this entry, other than null.
  bool has(std::string_view name) const;
  /// A map's entry, which must exist.
  const State& operator[](std::string_view name) const;
  /// The entries of a list or a map, in order.
  const std::vector<State>& items() const;
  /// The same, of which there must be `count`.
  const std::vector<State>& items(Index count) const;

  bool boolean() const;
  std::int64_t integer() const;
  /// An integer from `lowest` to `highest`, both included.
  std::int64_t integer(std::int64_t lowest, std::int64_t highest) const;
  double real() const;
  const std::string& text() const;
  /// The position of this text among `choices`.
  int choice(std::initializer_list<const char*> choices) const;
  std::vector<std::string> texts() const;
  const Tensor& tensor() const;
  const std::shared_ptr<const Model>& model() const;

  /// The shape of a tensor or of nested lists; empty for a scalar.
  Shape shape() const;
  /// A tensor or nested lists of numbers, converted to T. Integers must convert exactly.
  template <class T = double>
  Array<T> array(const Shape& expected) const {
    auto result = Array<T>::filled(checked_shape(expected));
    convert(dtype_of<T>(), result.data());
    return result;
  }
  template <class T = double>
  std::vector<T> vector(Index expected = kAnySize) const {
    std::vector<T> result(checked_shape({expected})[0]);
    convert(dtype_of<T>(), result.data());
    return result;
  }

  /// Overwrites `field` if the map has the entry, so that absent and null options keep defaults.
  template <class T>
  void read(std::string_view name, T& field) const {
    if (has(name)) (*this)[name].assign_to(field);
  }

  /// Throws "<name> must be <requirement>; got <this>".
  [[noreturn]] void reject(std::string_view requirement) const;

 private:
  friend class OptionPass;

  Shape checked_shape(const Shape& expected) const;
  void convert(DType dtype, void* out) const;
  void rename(std::string_view name);

  void assign_to(bool& field) const { field = boolean(); }
  void assign_to(std::int64_t& field) const { field = integer(); }
  void assign_to(std::uint64_t& field) const { field = static_cast<std::uint64_t>(integer()); }
  void assign_to(double& field) const { field = real(); }
  void assign_to(std::string& field) const { field = text(); }
  void assign_to(Matrix& field) const { field = array(shape()); }
  template <class T>
  void assign_to(std::vector<T>& field) const {
    field = vector<T>();
  }
  template <class T>
  void assign_to(std::optional<T>& field) const {
    assign_to(field.emplace());
  }

  Type type_ = Type::null;
  std::int64_t integer_ = 0;
  double real_ = 0;
  std::string name_;
  std::string text_;
  Tensor tensor_;
  std::vector<State> items_;
  std::shared_ptr<const Model> model_;
};

}  // namespace patrec
