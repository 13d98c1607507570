#pragma once

#include <bitset>
#include <memory>
#include <vector>

#include "patrec/array.hpp"

namespace patrec {

/// A set of row numbers whose copies share all the pages that they have not changed.
class RowSet {
 public:
  Index size() const { return size_; }
  bool contains(Index row) const {
    const Index page = row / kPageRows;
    return page < length(pages_) && pages_[page] && (*pages_[page])[row % kPageRows];
  }

  /// Takes ascending rows that are not in the set.
  void insert(Span<const Index> rows) {
    for (const Index* row = rows.begin(); row != rows.end();) {
      const Index number = *row / kPageRows;
      if (number >= length(pages_)) pages_.resize(number + 1);
      const auto page = std::make_shared<Page>(pages_[number] ? *pages_[number] : Page());
      for (; row != rows.end() && *row / kPageRows == number; ++row) page->set(*row % kPageRows);
      pages_[number] = page;
    }
    size_ += rows.size();
  }

 private:
  static constexpr Index kPageRows = 65536;
  using Page = std::bitset<kPageRows>;

  std::vector<std::shared_ptr<const Page>> pages_;
  Index size_ = 0;
};

}  // namespace patrec
