#pragma once

#include <string>
#include <vector>

#include "patrec/categories.hpp"
#include "patrec/data_view.hpp"
#include "patrec/state.hpp"

namespace patrec {

/// What a model's numbers stand for. Any part may be empty.
struct PATREC_API Schema {
  std::vector<Value> labels;           ///< by class number
  std::vector<std::string> columns;    ///< by column number
  std::vector<Categories> categories;  ///< by column, then by code; none for plain numbers

  /// What a row holds for a value in a column of categories: its code, or else `unseen_category()`.
  double code_of(Index column, const Value& value) const;

  State state() const;
  static Schema from_state(const State& state);
};

/// The class of each row.
struct PATREC_API Labels {
  std::vector<Value> classes;       ///< the label of each class number
  std::vector<std::int32_t> codes;  ///< the class number of each row

  Labels() = default;
  /// These number the distinct labels in sorted order.
  Labels(const std::vector<std::string>& labels);
  template <class T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
  Labels(const std::vector<T>& labels) : Labels(encode(DataView(labels.data(), length(labels), 1))) {}
  /// Numbers a batch by the classes of `every_class`, as `partial_fit` needs. Throws if one is not there.
  Labels(const Labels& batch, const Labels& every_class);
  static Labels encode(const DataView& column);

  Index n_classes() const { return length(classes); }
  Labels select_rows(const std::vector<Index>& rows) const;
  /// The row numbers of each class, ascending.
  std::vector<std::vector<Index>> rows_by_class() const;
};

}  // namespace patrec
