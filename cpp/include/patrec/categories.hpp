#pragma once

#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "patrec/export.hpp"
#include "patrec/scalar.hpp"

namespace patrec {

/// A class label or a category.
using Value = std::variant<bool, std::int64_t, double, std::string>;

PATREC_API std::string to_string(const Value& value);

/// UTF-8 without surrounding white space, in Unicode's composed form (NFC).
PATREC_API std::string tidied(std::string_view text);
/// What a value spells: the number of "1.0", the truth of "TRUE", or else its tidied text. A whole number
/// becomes an integer.
PATREC_API Value meaning_of(const Value& value);

/// What a row holds for a value that is none of its column's categories. It is a NaN, and so a gap to every
/// model; only novelty tells it from other gaps. It survives single precision.
PATREC_API double unseen_category();
PATREC_API bool is_unseen_category(double cell);

/// The values that a column's codes stand for. It is immutable, and copies share one lookup table.
class PATREC_API Categories {
 public:
  Categories() = default;
  Categories(std::vector<Value> values);
  Categories(std::initializer_list<Value> values) : Categories(std::vector<Value>(values)) {}

  /// The code of the category that is spelled like the value, tidied, or failing that of the first with its
  /// meaning: 1, 1.0, "1.0" and true find one another. Two texts that pad one number in different ways, such
  /// as "250.10" and "250.1", do not.
  std::optional<Index> find(const Value& value) const;
  /// The category that a training value belongs to. There, all spellings of a number in text stay apart.
  std::optional<Index> find_same(const Value& value) const;

  const std::vector<Value>& values() const;
  operator const std::vector<Value>&() const { return values(); }
  std::size_t size() const { return values().size(); }
  bool empty() const { return table_ == nullptr; }
  const Value& operator[](Index code) const { return values()[code]; }
  auto begin() const { return values().begin(); }
  auto end() const { return values().end(); }
  bool operator==(const Categories& other) const {
    return table_ == other.table_ || values() == other.values();
  }
  bool operator!=(const Categories& other) const { return !(*this == other); }

 private:
  struct Table;
  std::shared_ptr<const Table> table_;
};

}  // namespace patrec
