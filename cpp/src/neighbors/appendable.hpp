#pragma once

#include <algorithm>
#include <atomic>
#include <memory>

#include "patrec/array.hpp"
#include "runtime/buffer.hpp"

namespace patrec {

/// An array whose copies share their values and never see each other's changes. The first copy to append
/// claims the spare room behind them, so a chain of versions grows in constant time a value.
template <class T>
class Appendable {
 public:
  Index size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const T* begin() const { return store_ ? store_->values.data() : nullptr; }
  const T* end() const { return begin() + size_; }
  T operator[](Index i) const { return store_->values[i]; }

  void append(Span<const T> values) {
    const Index grown = size_ + values.size();
    Index expected = size_;
    if (!store_ || grown > store_->capacity || !store_->used.compare_exchange_strong(expected, grown)) {
      auto larger = std::make_shared<Store>(grown, grown + size_);
      std::copy(begin(), end(), larger->values.data());
      store_ = std::move(larger);
    }
    std::copy(values.begin(), values.end(), store_->values.data() + size_);
    size_ = grown;
  }

 private:
  struct Store {
    Store(Index claimed, Index room) : values(room), capacity(room), used(claimed) {}

    Buffer<T> values;
    Index capacity;
    std::atomic<Index> used;
  };

  std::shared_ptr<Store> store_;
  Index size_ = 0;
};

}  // namespace patrec
