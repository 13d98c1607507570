#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "patrec/array.hpp"

namespace patrec::network {

/// Variable numbers, such as the axes of a table from the slowest to the fastest.
using Scope = Span<const Index>;

/// A flag for each variable.
using Marks = std::vector<std::uint8_t>;

/// The parents of each variable.
using Parents = std::vector<std::vector<Index>>;

inline std::vector<Index> followed_by(std::vector<Index> variables, Index last) {
  variables.push_back(last);
  return variables;
}

inline Index position_in(Scope scope, Index variable) {
  return std::find(scope.begin(), scope.end(), variable) - scope.begin();
}

/// Many short lists in one allocation.
template <class T = Index>
class Lists {
 public:
  /// List k holds the `items` whose key is k, in their order.
  static Lists grouped(const std::vector<T>& items, const std::vector<Index>& keys, Index n_lists) {
    Lists lists;
    lists.starts_.assign(n_lists + 1, 0);
    for (const Index key : keys) ++lists.starts_[key];
    for (Index k = 0; k < n_lists; ++k) lists.starts_[k + 1] += lists.starts_[k];
    lists.items_.resize(items.size());
    for (Index i = length(items) - 1; i >= 0; --i) lists.items_[--lists.starts_[keys[i]]] = items[i];
    return lists;
  }

  Index size() const { return length(starts_) - 1; }
  Span<const T> operator[](Index k) const {
    return {items_.data() + starts_[k], starts_[k + 1] - starts_[k]};
  }
  Span<T> operator[](Index k) { return {items_.data() + starts_[k], starts_[k + 1] - starts_[k]}; }

  /// Starts a list, to which `push` then adds.
  void open() { starts_.push_back(length(items_)); }
  void push(const T& item) {
    items_.push_back(item);
    ++starts_.back();
  }
  void append(Span<const T> list) {
    items_.insert(items_.end(), list.begin(), list.end());
    open();
  }

 private:
  std::vector<Index> starts_{0};
  std::vector<T> items_;
};

}  // namespace patrec::network
