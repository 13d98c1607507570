#pragma once

#include <vector>

#include "neighbors/appendable.hpp"

namespace patrec {

/// The class of each indexed row. A row holds a tag that stands for its class, so classes come, go and change
/// their numbers without a pass over the rows.
class RowClasses {
 public:
  explicit RowClasses(Span<const std::int32_t> classes) { append(classes); }

  /// Not for a row of a class that has gone.
  std::int32_t operator[](Index row) const { return class_of_tag_[tags_[row]]; }
  std::vector<std::int32_t> at(Span<const Index> rows) const;
  /// Ascending.
  std::vector<Index> rows_of(Index class_number) const;

  void append(Span<const std::int32_t> classes);
  /// Gives each class its new number, or -1 if it goes.
  void renumber(Span<const std::int32_t> numbers);

 private:
  static constexpr std::int32_t kNone = -1;

  Appendable<std::int32_t> tags_;
  Appendable<std::int32_t> previous_;  ///< the row before with the same tag
  std::vector<std::int32_t> class_of_tag_;
  std::vector<std::int32_t> last_of_tag_;
};

}  // namespace patrec
