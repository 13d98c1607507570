#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <thread>
#include <vector>

namespace testing {

/// Counts this thread in, and waits for the others. False if they have not come in half a minute.
inline bool meet(std::atomic<int>& arrived, int expected) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  ++arrived;
  while (arrived < expected && std::chrono::steady_clock::now() < end) std::this_thread::yield();
  return arrived >= expected;
}

/// Calls `work(0)` to `work(count - 1)` on threads that set off together, and carries out a failure.
template <class Work>
void at_once(int count, const Work& work) {
  std::atomic<int> arrived{0};
  std::vector<std::exception_ptr> failures(count);
  std::vector<std::thread> threads;
  threads.reserve(count);
  for (int number = 0; number < count; ++number) {
    threads.emplace_back([&, number] {
      meet(arrived, count);
      try {
        work(number);
      } catch (...) {
        failures[number] = std::current_exception();
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace testing
