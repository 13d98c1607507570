#include "patrec/schema.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <limits>
#include <numeric>
#include <unordered_map>

#include "model/labels.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

State state_of(const std::vector<Value>& values) {
  State list = State::list();
  for (const Value& value : values)
    list.push(std::visit([](const auto& held) { return State(held); }, value));
  return list;
}

Value value_from(const State& state) {
  switch (state.type()) {
    case State::Type::boolean: return state.boolean();
    case State::Type::integer: return state.integer();
    case State::Type::real: return state.real();
    default: return state.text();
  }
}

std::vector<Value> values_from(const State& list) {
  std::vector<Value> values;
  for (const State& item : list.items()) values.push_back(value_from(item));
  return values;
}

// Numbers the keys in the order met, then renumbers them in sorted order.
/// Small whole numbers, the usual labels, need no hash table. Returns whether all the keys are such.
template <class Key, class KeyOfRow>
bool encode_small_keys(const KeyOfRow& key_of_row, Labels& labels) {
  constexpr std::int32_t kSmall = 1024;
  using Marks = std::vector<std::int32_t>;
  Marks seen = parallel_reduce(
      length(labels.codes), 4096, 20, kSmall * Index{sizeof(std::int32_t)}, [&] { return Marks(kSmall + 1); },
      [&](Marks& marks, Index begin, Index count, int) {
        for (Index row = begin; row < begin + count; ++row) {
          const Key key = key_of_row(row);
          const bool is_small = key >= 0 && key < kSmall && static_cast<Key>(static_cast<Index>(key)) == key;
          marks[labels.codes[row] = is_small ? static_cast<std::int32_t>(key) : kSmall] = 1;
        }
      },
      [](Marks& into, const Marks& from) {
        std::transform(into.begin(), into.end(), from.begin(), into.begin(), std::bit_or<>());
      });
  if (seen[kSmall] != 0) return false;
  bool has_holes = false;
  for (std::int32_t key = 0; key < kSmall; ++key) {
    if (seen[key] == 0) continue;
    seen[key] = static_cast<std::int32_t>(labels.classes.size());
    has_holes = seen[key] != key;
    labels.classes.emplace_back(static_cast<Key>(key));
  }
  for (Index row = 0; has_holes && row < length(labels.codes); ++row)
    labels.codes[row] = seen[labels.codes[row]];
  return true;
}

template <class Key, class KeyOfRow>
Labels encode_keys(Index rows, const KeyOfRow& key_of_row) {
  Labels labels;
  labels.codes.resize(rows);
  if constexpr (std::is_arithmetic_v<Key>) {
    if (encode_small_keys<Key>(key_of_row, labels)) return labels;
  }
  std::unordered_map<Key, std::int32_t> numbers;
  std::vector<Key> keys;
  for (Index row = 0; row < rows; ++row) {
    const Key key = key_of_row(row);
    const auto [entry, is_new] = numbers.try_emplace(key, static_cast<std::int32_t>(keys.size()));
    if (is_new) keys.push_back(key);
    labels.codes[row] = entry->second;
  }
  std::sort(keys.begin(), keys.end());
  std::vector<std::int32_t> rank(keys.size());
  for (const Key& key : keys) {
    rank[numbers[key]] = static_cast<std::int32_t>(labels.classes.size());
    labels.classes.emplace_back(std::conditional_t<std::is_arithmetic_v<Key>, Key, std::string>(key));
  }
  for (std::int32_t& code : labels.codes) code = rank[code];
  return labels;
}

/// Labels that are numbers match by size, whatever their types.
Value size_of_label(const Value& label) {
  if (const bool* truth = std::get_if<bool>(&label)) return std::int64_t{*truth ? 1 : 0};
  return std::holds_alternative<double>(label) ? meaning_of(label) : label;
}

}  // namespace

double Schema::code_of(Index column, const Value& value) const {
  require(column >= 0 && column < length(categories) && !categories[column].empty(), "column ", column,
          " has no categories");
  const std::optional<Index> code = categories[column].find(value);
  return code ? static_cast<double>(*code) : unseen_category();
}

State Schema::state() const {
  State all_categories = State::list();
  for (const Categories& column : categories) all_categories.push(state_of(column));
  State state;
  state.set("labels", state_of(labels)).set("columns", columns).set("categories", std::move(all_categories));
  return state;
}

Schema Schema::from_state(const State& state) {
  Schema schema;
  if (state.has("labels")) schema.labels = values_from(state["labels"]);
  if (state.has("columns")) schema.columns = state["columns"].texts();
  if (state.has("categories")) {
    for (const State& column : state["categories"].items())
      schema.categories.emplace_back(values_from(column));
  }
  return schema;
}

Labels::Labels(const std::vector<std::string>& labels)
    : Labels(encode_keys<std::string_view>(length(labels),
                                           [&](Index row) { return std::string_view(labels[row]); })) {}

std::int32_t find_label(const std::vector<Value>& labels, const Value& label) {
  const auto found = std::find_if(labels.begin(), labels.end(), [&](const Value& known) {
    return size_of_label(known) == size_of_label(label);
  });
  return found == labels.end() ? -1 : static_cast<std::int32_t>(found - labels.begin());
}

std::vector<Value> united(std::vector<Value> labels, const std::vector<Value>& more) {
  const auto precedes = [](const Value& a, const Value& b) { return size_of_label(a) < size_of_label(b); };
  const bool is_sorted = std::is_sorted(labels.begin(), labels.end(), precedes);
  for (const Value& label : more) {
    if (find_label(labels, label) >= 0) continue;
    require(std::holds_alternative<std::string>(label) == std::holds_alternative<std::string>(labels[0]),
            "the label ", to_string(label), " is not of the type of the classes, such as ",
            to_string(labels[0]));
    labels.insert(is_sorted ? std::upper_bound(labels.begin(), labels.end(), label, precedes) : labels.end(),
                  label);
  }
  return labels;
}

Labels::Labels(const Labels& batch, const Labels& every_class) : classes(every_class.classes) {
  std::vector<std::int32_t> numbers;
  for (const Value& label : batch.classes) {
    numbers.push_back(find_label(classes, label));
    require(numbers.back() >= 0, "the label ", to_string(label), " is not among the classes");
  }
  codes.reserve(batch.codes.size());
  for (const std::int32_t code : batch.codes) codes.push_back(numbers.at(code));
}

Labels Labels::encode(const DataView& column) {
  require(column.cols() == 1 && !column.is_sparse(), "y must be one dense column of labels");
  const Column cells = column.column(0);
  Labels labels = visit_dtype(cells.dtype, [&](auto type) {
    using Cell = decltype(type);
    using Key = std::conditional_t<std::is_floating_point_v<Cell>, double, std::int64_t>;
    return encode_keys<Key>(column.rows(), [&](Index row) {
      Cell cell;
      std::memcpy(&cell, static_cast<const char*>(cells.data) + column.source_row(row) * cells.stride,
                  sizeof cell);
      if constexpr (std::is_floating_point_v<Cell>) {
        if (!std::isfinite(cell))
          fail("y contains ", std::isnan(cell) ? "NaN" : "infinity", " at row ", row,
               "; label the row or drop it");
      } else if constexpr (std::is_same_v<Cell, std::uint64_t>) {
        if (cell > std::numeric_limits<std::int64_t>::max())
          fail("y at row ", row, " is too large for a label; use strings");
      }
      return static_cast<Key>(cell);
    });
  });
  if (cells.dtype == DType::boolean) {
    for (Value& label : labels.classes) label = std::get<std::int64_t>(label) != 0;
  }
  return labels;
}

Labels Labels::select_rows(const std::vector<Index>& rows) const {
  Labels selected;
  selected.classes = classes;
  selected.codes.reserve(rows.size());
  for (const Index row : rows) selected.codes.push_back(codes.at(row));
  return selected;
}

std::vector<std::vector<Index>> Labels::rows_by_class() const {
  std::vector<Index> counts(classes.size());
  for (const std::int32_t code : codes) ++counts.at(code);
  std::vector<std::vector<Index>> rows(classes.size());
  for (Index c = 0; c < n_classes(); ++c) rows[c].reserve(counts[c]);
  for (Index row = 0; row < length(codes); ++row) rows[codes[row]].push_back(row);
  return rows;
}

}  // namespace patrec
