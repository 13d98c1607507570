#include "patrec/categories.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <locale>
#include <sstream>

#include "runtime/fail.hpp"

namespace patrec {
namespace {

constexpr std::uint64_t kUnseenBits = 0x7FFC'5EE0'0000'0000;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool spells(std::string_view text, std::string_view lower_case) {
  return std::equal(text.begin(), text.end(), lower_case.begin(), lower_case.end(),
                    [](char given, char letter) { return given == letter || given == letter - 'a' + 'A'; });
}

Value simplest(double number) {
  if (number == std::floor(number) && std::abs(number) < 0x1p63) return static_cast<std::int64_t>(number);
  return number;
}

std::optional<Value> number_in(const std::string& text) {
  if (text.empty() || text.find_first_not_of("0123456789+-.eE") != std::string::npos) return std::nullopt;
  const char* end = text.data() + text.size();
  std::int64_t whole = 0;
  const auto parsed =
      std::from_chars(text.data() + (text[0] == '+' && is_digit(text[1]) ? 1 : 0), end, whole);
  if (parsed.ec == std::errc() && parsed.ptr == end) return whole;
  std::istringstream stream(text);
  stream.imbue(std::locale::classic());
  double number = 0;
  if (!(stream >> number) || !stream.eof()) return std::nullopt;
  // Beyond this a whole number was rounded, and must not pass for an exact one.
  return std::abs(number) < 0x1p53 ? simplest(number) : Value(number);
}

/// Whether a program would write a number so. "007" and "250.10" are codes.
bool is_plainly_written(std::string_view number) {
  if (number[0] == '-') number.remove_prefix(1);
  const std::size_t point = std::min(number.find('.'), number.size());
  const bool is_padded =
      (number[0] == '0' && point > 1) || (number.back() == '0' && point + 2 < number.size());
  return number.size() < 19 && point > 0 && !is_padded && number.find_first_of("+eE") == std::string::npos;
}

Value key_of(const Value& value) {
  Value meaning = meaning_of(value);
  if (const bool* truth = std::get_if<bool>(&meaning)) return std::int64_t{*truth ? 1 : 0};
  return meaning;
}

/// How alike two values of one meaning are, closest first.
enum class Likeness : std::uint8_t { identical, same_spelling, same_value, same_number, different };

Likeness likeness_of(const Value& a, const Value& b) {
  if (a == b) return Likeness::identical;
  const std::string first = tidied(to_string(a));
  const std::string second = tidied(to_string(b));
  if (first == second) return Likeness::same_spelling;
  const auto is_text = [](const Value& value) { return std::holds_alternative<std::string>(value); };
  const auto is_truth = [](const Value& value) { return std::holds_alternative<bool>(meaning_of(value)); };
  if (!is_text(a) || !is_text(b) || (is_truth(a) && is_truth(b))) return Likeness::same_value;
  const bool are_plain =
      (is_truth(a) || is_plainly_written(first)) && (is_truth(b) || is_plainly_written(second));
  return are_plain ? Likeness::same_number : Likeness::different;
}

}  // namespace

std::string to_string(const Value& value) {
  if (const bool* flag = std::get_if<bool>(&value)) return *flag ? "True" : "False";
  return std::visit([](const auto& held) { return concat(held); }, value);
}

double unseen_category() {
  double cell = 0;
  std::memcpy(&cell, &kUnseenBits, sizeof cell);
  return cell;
}

bool is_unseen_category(double cell) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &cell, sizeof cell);
  return bits == kUnseenBits;
}

Value meaning_of(const Value& value) {
  if (const double* number = std::get_if<double>(&value)) return simplest(*number);
  if (!std::holds_alternative<std::string>(value)) return value;
  std::string text = tidied(std::get<std::string>(value));
  if (spells(text, "true")) return true;
  if (spells(text, "false")) return false;
  return number_in(text).value_or(std::move(text));
}

struct Categories::Table {
  std::vector<Value> values;
  std::vector<std::pair<std::size_t, Index>> codes;  ///< after the hash of their meaning, ascending

  std::optional<Index> closest(const Value& value, Likeness too_far) const {
    const Value key = key_of(value);
    const std::size_t hash = std::hash<Value>()(key);
    std::optional<Index> best;
    for (auto entry = std::lower_bound(codes.begin(), codes.end(), std::pair(hash, Index{0}));
         entry != codes.end() && entry->first == hash; ++entry) {
      const Value& category = values[entry->second];
      if (category != value && key_of(category) != key) continue;
      const Likeness likeness = likeness_of(value, category);
      if (likeness >= too_far) continue;
      too_far = likeness;
      best = entry->second;
    }
    return best;
  }
};

Categories::Categories(std::vector<Value> values) {
  if (values.empty()) return;
  const auto table = std::make_shared<Table>();
  table->codes.reserve(values.size());
  for (const Value& value : values)
    table->codes.emplace_back(std::hash<Value>()(key_of(value)), length(table->codes));
  std::sort(table->codes.begin(), table->codes.end());
  table->values = std::move(values);
  table_ = table;
}

const std::vector<Value>& Categories::values() const {
  static const auto* const none = new std::vector<Value>();
  return table_ ? table_->values : *none;
}

std::optional<Index> Categories::find(const Value& value) const {
  return table_ ? table_->closest(value, Likeness::different) : std::nullopt;
}

std::optional<Index> Categories::find_same(const Value& value) const {
  return table_ ? table_->closest(value, Likeness::same_number) : std::nullopt;
}

}  // namespace patrec
