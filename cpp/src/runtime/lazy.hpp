#pragma once

#include <atomic>
#include <memory>

#include "runtime/function_ref.hpp"

namespace patrec {

/// Lets one thread work at a time. Unlike a mutex it is free in a forked child, and those who wait for
/// it can be interrupted.
class Turns {
 public:
  void take(FunctionRef<void()> work);

 private:
  std::atomic<unsigned> holder_generation_{0};
};

/// A value that is made when it is first wanted.
template <class T>
class Lazy {
 public:
  Lazy() = default;
  Lazy(const Lazy&) = delete;
  Lazy& operator=(const Lazy&) = delete;
  ~Lazy() { delete value_.load(); }

  /// Threads that race may each make it, and one result is kept: to wait could deadlock with a caller's
  /// own lock, which the interrupt check may take.
  template <class Make>
  const T& get(const Make& make) const {
    const T* known = value_.load();
    if (known != nullptr) return *known;
    auto made = std::make_unique<const T>(make());
    return value_.compare_exchange_strong(known, made.get()) ? *made.release() : *known;
  }

  /// For a value that is too costly to make twice, and is never wanted under such a lock.
  template <class Make>
  const T& get_in_turn(const Make& make) const {
    if (value_.load() == nullptr) turns_.take([&] { get(make); });
    return *value_.load();
  }

 private:
  mutable std::atomic<const T*> value_{nullptr};
  mutable Turns turns_;
};

}  // namespace patrec
