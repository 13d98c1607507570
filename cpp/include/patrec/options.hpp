#pragma once

#include <limits>

#include "patrec/state.hpp"

// An option is declared once, with its type, stored name, default and check:
//
//   struct YourOptions {
//     PATREC_OPTIONS(YourOptions);
//     PATREC_OPTION(Index, max_iter, 1000, at_least(0));
//   };
//
// That is a plain struct with the field `Index max_iter = 1000`, and `validate`, `state` and `from_state`.
namespace patrec {
namespace option {

/// What an option accepts. Limits apply to each number of an array, and NaN is never within them.
struct Rule {
  static constexpr double kUnlimited = std::numeric_limits<double>::infinity();

  double lowest = -kUnlimited;
  double highest = kUnlimited;
  bool excludes_lowest = false;
  bool excludes_highest = false;
  bool takes_infinity = false;
  bool takes_one_number = false;  ///< in the place of an array
  bool takes_no_numbers = false;
  bool is_auto_when_empty = false;
  const char* names = nullptr;  ///< of an enumeration's values, in order, with spaces between; None is null

  constexpr Rule at_most(double limit) const { return with(&Rule::highest, limit); }
  constexpr Rule below(double limit) const { return at_most(limit).with(&Rule::excludes_highest, true); }
  constexpr Rule or_infinite() const { return with(&Rule::takes_infinity, true); }
  constexpr Rule or_one_number() const { return with(&Rule::takes_one_number, true); }
  constexpr Rule or_empty() const { return with(&Rule::takes_no_numbers, true); }
  constexpr Rule or_auto() const { return with(&Rule::is_auto_when_empty, true); }

  template <class T>
  constexpr Rule with(T Rule::* field, T value) const {
    Rule rule = *this;
    rule.*field = value;
    return rule;
  }
};

constexpr Rule finite_numbers() { return {}; }
constexpr Rule any_value() { return Rule().or_infinite(); }
constexpr Rule at_least(double limit) { return {limit}; }
constexpr Rule above(double limit) { return {limit, Rule::kUnlimited, true}; }
constexpr Rule one_of(const char* names) { return Rule().with(&Rule::names, names); }

/// A declaration finds the one before it as its nearest base.
template <int kLine>
struct Line : Line<kLine - 1> {};
template <>
struct Line<0> {};
using LastLine = Line<64>;

}  // namespace option

/// One pass over a struct's options, which checks them, stores them or reads them.
class PATREC_API OptionPass {
 public:
  enum class Goal : std::uint8_t { check, store, read };

  explicit OptionPass(Goal goal, const State* source = nullptr) : goal_(goal), source_(source) {}

  template <class Options>
  static State run(Goal goal, const Options& options) {
    OptionPass pass(goal);
    const_cast<Options&>(options).declare(pass, option::LastLine());  // Only reading changes them.
    return std::move(pass.stored_);
  }

  template <class T>
  void field(const char* name, T& value, const option::Rule& rule) {
    if (goal_ == Goal::check) check(name, value, rule, 0);
    if (goal_ == Goal::store) stored_.set(name, stored(value, rule));
    if (const State* entry = given(name)) read(*entry, value, rule);
  }

  template <class Options>
  void form(const char* name, Options& options, State (Options::*store)() const,
            void (Options::*restore)(const State&)) {
    if (goal_ == Goal::store) stored_.set(name, (options.*store)());
    if (const State* entry = given(name); entry != nullptr && !entry->is_null()) (options.*restore)(*entry);
  }

  bool is_check() const { return goal_ == Goal::check; }

 private:
  const State* given(const char* name) const;
  static void check_numbers(const char* name, const State& value, const option::Rule& rule);
  static State name_of(int position, const option::Rule& rule);
  static std::optional<int> position_of(const State& name, const option::Rule& rule);
  static bool says_auto(const State& entry, const option::Rule& rule, const char* otherwise);
  static State as_array(const State& entry, const option::Rule& rule);

  template <class T>
  static auto check(const char* /*name*/, const T& value, const option::Rule& /*rule*/, int /*preferred*/)
      -> decltype(value.validate()) {
    value.validate();
  }
  template <class T>
  static void check(const char* name, const T& value, const option::Rule& rule, long /*otherwise*/) {
    check_numbers(name, stored(value, rule), rule);
  }

  template <class T>
  static State stored(const T& value, const option::Rule& rule) {
    if constexpr (std::is_enum_v<T>) {
      return name_of(static_cast<int>(value), rule);
    } else if constexpr (std::is_constructible_v<State, T>) {
      return value;
    } else {
      return value.state();
    }
  }
  template <class T>
  static State stored(const std::vector<T>& values, const option::Rule& rule) {
    if (values.empty()) return {};
    return rule.takes_one_number && values.size() == 1 ? State(values[0]) : State(values);
  }
  template <class T>
  static State stored(const std::optional<T>& value, const option::Rule& rule) {
    if (value) return stored(*value, rule);
    return rule.is_auto_when_empty ? State("auto") : State();
  }

  // Null keeps the default, unless it can stand for an empty optional.
  template <class T>
  static void read(const State& entry, T& value, const option::Rule& rule) {
    if constexpr (std::is_enum_v<T>) {
      value = static_cast<T>(position_of(entry, rule).value_or(static_cast<int>(value)));
    } else if constexpr (std::is_constructible_v<State, T>) {
      if (!entry.is_null()) as_array(entry, rule).assign_to(value);
    } else {
      if (!entry.is_null()) value = T::from_state(entry);
    }
  }
  template <class T>
  static void read(const State& entry, std::optional<T>& value, const option::Rule& rule) {
    const char* otherwise = std::is_same_v<T, bool> ? "True, False"
                            : std::is_integral_v<T> ? "an integer"
                                                    : "a number";
    if (entry.is_null() ? !rule.is_auto_when_empty : says_auto(entry, rule, otherwise)) {
      value.reset();
    } else if (!entry.is_null()) {
      read(entry, value.emplace(), rule);
    }
  }

  Goal goal_;
  const State* source_;
  State stored_ = State::map();
};

}  // namespace patrec

// NOLINTBEGIN(bugprone-macro-parentheses)

/// Comes first in a struct of options. Each declaration after it starts on a line of its own.
#define PATREC_OPTIONS(Type)                                                                     \
  void validate() const { ::patrec::OptionPass::run(::patrec::OptionPass::Goal::check, *this); } \
  ::patrec::State state() const {                                                                \
    return ::patrec::OptionPass::run(::patrec::OptionPass::Goal::store, *this);                  \
  }                                                                                              \
  static Type from_state(const ::patrec::State& state) {                                         \
    Type options;                                                                                \
    ::patrec::OptionPass pass(::patrec::OptionPass::Goal::read, &state);                         \
    options.declare(pass, ::patrec::option::LastLine());                                         \
    return options;                                                                              \
  }                                                                                              \
  void declare(::patrec::OptionPass& /*pass*/, ::patrec::option::Line<0> /*line*/) {}            \
  using DeclaredOptions = Type;                                                                  \
  static constexpr int kFirstLine = __LINE__

#define PATREC_OPTION_STEP(line, ...)                                                                        \
  void declare(::patrec::OptionPass& pass, ::patrec::option::Line<line - kFirstLine> /*line*/) {             \
    static_assert(std::is_base_of_v<::patrec::option::Line<line - kFirstLine>, ::patrec::option::LastLine>); \
    using namespace ::patrec::option;                                                                        \
    declare(pass, Line<line - kFirstLine - 1>());                                                            \
    __VA_ARGS__;                                                                                             \
  }

/// A field with its default and its rule.
#define PATREC_OPTION(Type, name, initial, rule)              \
  PATREC_OPTION_STEP(__LINE__, pass.field(#name, name, rule)) \
  Type name = initial

/// An option with a stored form of its own, which the struct's `store_<name>` and `read_<name>` define.
#define PATREC_OPTION_FORM(name)                                                                             \
  PATREC_OPTION_STEP(__LINE__,                                                                               \
                     pass.form(#name, *this, &DeclaredOptions::store_##name, &DeclaredOptions::read_##name)) \
  ::patrec::State store_##name() const;                                                                      \
  void read_##name(const ::patrec::State& entry)

/// The options of a base or of a member, stored beside the struct's own.
#define PATREC_OPTIONS_OF(part) \
  PATREC_OPTION_STEP(__LINE__, part declare(pass, LastLine())) static_assert(true)

/// Declares `check_together`, for what no single rule can say. It runs after the rules above it.
#define PATREC_OPTION_CHECK()                                         \
  PATREC_OPTION_STEP(__LINE__, if (pass.is_check()) check_together()) \
  void check_together() const

// NOLINTEND(bugprone-macro-parentheses)
