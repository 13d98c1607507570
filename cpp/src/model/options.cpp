#include "patrec/options.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/fail.hpp"

namespace patrec {
namespace {

bool obeys(double value, const option::Rule& rule) {
  return (rule.excludes_lowest ? value > rule.lowest : value >= rule.lowest) &&
         (rule.excludes_highest ? value < rule.highest : value <= rule.highest) &&
         (rule.takes_infinity || std::isfinite(value));
}

std::string requirement(const option::Rule& rule, bool is_whole) {
  const bool is_finite = !is_whole && !rule.takes_infinity;
  if (std::isfinite(rule.highest)) {
    return rule.excludes_lowest
               ? concat("above ", rule.lowest, rule.excludes_highest ? " and below " : " and at most ",
                        rule.highest)
               : concat("from ", rule.lowest, " to ", rule.highest);
  }
  if (!std::isfinite(rule.lowest)) return is_finite ? "finite" : "a number";
  if (rule.excludes_lowest) return concat(is_finite ? "a finite number above " : "above ", rule.lowest);
  return concat(is_finite ? "a finite number of at least " : "at least ", rule.lowest);
}

std::vector<std::string> names_in(const option::Rule& rule) {
  std::vector<std::string> names(1);
  for (const char c : std::string_view(rule.names))
    c == ' ' ? void(names.emplace_back()) : names.back().push_back(c);
  return names;
}

}  // namespace

const State* OptionPass::given(const char* name) const {
  if (goal_ != Goal::read || source_->is_null()) return nullptr;
  if (source_->type() != State::Type::map) source_->reject("a mapping");
  const std::vector<State>& entries = source_->items();
  const auto found =
      std::find_if(entries.begin(), entries.end(), [&](const State& entry) { return entry.name() == name; });
  return found == entries.end() ? nullptr : &*found;
}

void OptionPass::check_numbers(const char* name, const State& value, const option::Rule& rule) {
  const bool is_array = value.type() == State::Type::tensor;
  if (!is_array && value.type() != State::Type::integer && value.type() != State::Type::real) return;
  const bool is_whole = is_array ? value.tensor().dtype != DType::f64 : value.type() == State::Type::integer;
  const Array<double> numbers = value.array(value.shape());
  for (Index i = 0; i < numbers.size(); ++i) {
    if (obeys(numbers[i], rule)) continue;
    fail(name, " must be ", requirement(rule, is_whole), rule.is_auto_when_empty ? ", or 'auto'" : "",
         is_array ? concat("; entry ", i, " is ") : "; got ", numbers[i]);
  }
}

State OptionPass::name_of(int position, const option::Rule& rule) {
  const std::string name = names_in(rule).at(position);
  return name == "None" ? State() : State(name);
}

std::optional<int> OptionPass::position_of(const State& name, const option::Rule& rule) {
  const std::vector<std::string> names = names_in(rule);
  for (int position = 0; position < length(names); ++position) {
    if (names[position] == "None" ? name.is_null()
                                  : name.type() == State::Type::text && name.text() == names[position])
      return position;
  }
  if (name.is_null()) return std::nullopt;
  std::string listed;
  for (const std::string& one : names)
    listed += concat(listed.empty() ? "one of " : ", ", one == "None" ? one : concat("'", one, "'"));
  name.reject(listed + (rule.is_auto_when_empty ? ", 'auto'" : ""));
}

bool OptionPass::says_auto(const State& entry, const option::Rule& rule, const char* otherwise) {
  if (!rule.is_auto_when_empty || entry.type() != State::Type::text) return false;
  if (entry.text() != "auto" && rule.names == nullptr) entry.reject(concat(otherwise, " or 'auto'"));
  return entry.text() == "auto";
}

State OptionPass::as_array(const State& entry, const option::Rule& rule) {
  const Shape shape = entry.shape();
  require(shape.empty() || element_count(shape) > 0 || rule.takes_no_numbers, entry.name(),
          " cannot have shape ", shape, "; give at least one value");
  if (!rule.takes_one_number || !shape.empty()) return entry;
  return State::map().set(entry.name(), State().push(entry))[entry.name()];
}

}  // namespace patrec
