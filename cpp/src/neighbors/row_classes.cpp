#include "neighbors/row_classes.hpp"

#include <utility>

namespace patrec {

std::vector<std::int32_t> RowClasses::at(Span<const Index> rows) const {
  std::vector<std::int32_t> classes(rows.size());
  for (Index i = 0; i < rows.size(); ++i) classes[i] = (*this)[rows[i]];
  return classes;
}

std::vector<Index> RowClasses::rows_of(Index class_number) const {
  std::vector<Index> rows;
  const Index tag =
      std::find(class_of_tag_.begin(), class_of_tag_.end(), class_number) - class_of_tag_.begin();
  if (tag == length(class_of_tag_)) return rows;
  for (Index row = last_of_tag_[tag]; row != kNone; row = previous_[row]) rows.push_back(row);
  std::reverse(rows.begin(), rows.end());
  return rows;
}

void RowClasses::append(Span<const std::int32_t> classes) {
  if (classes.empty()) return;
  std::vector<std::int32_t> tag_of_class(*std::max_element(classes.begin(), classes.end()) + 1, kNone);
  std::vector<std::int32_t> free_tags;
  for (std::int32_t tag = 0; tag < length(class_of_tag_); ++tag) {
    if (class_of_tag_[tag] == kNone) {
      free_tags.push_back(tag);
    } else if (class_of_tag_[tag] < length(tag_of_class)) {
      tag_of_class[class_of_tag_[tag]] = tag;
    }
  }
  const auto new_tag = [&](std::int32_t class_number) {
    if (free_tags.empty()) {
      free_tags.push_back(static_cast<std::int32_t>(class_of_tag_.size()));
      class_of_tag_.emplace_back();
      last_of_tag_.emplace_back();
    }
    const std::int32_t tag = free_tags.back();
    free_tags.pop_back();
    class_of_tag_[tag] = class_number;
    last_of_tag_[tag] = kNone;
    return tag;
  };
  std::vector<std::int32_t> tags(classes.size());
  std::vector<std::int32_t> previous(classes.size());
  for (Index i = 0; i < classes.size(); ++i) {
    std::int32_t& tag = tag_of_class[classes[i]];
    if (tag == kNone) tag = new_tag(classes[i]);
    tags[i] = tag;
    previous[i] = std::exchange(last_of_tag_[tag], static_cast<std::int32_t>(tags_.size() + i));
  }
  tags_.append(tags);
  previous_.append(previous);
}

void RowClasses::renumber(Span<const std::int32_t> numbers) {
  for (std::int32_t& number : class_of_tag_) {
    if (number != kNone) number = numbers[number];
  }
}

}  // namespace patrec
