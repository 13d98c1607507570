#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "patrec/scalar.hpp"
#include "runtime/buffer.hpp"
#include "runtime/function_ref.hpp"

namespace patrec {

/// A bound on the workers of any loop started here: 1 inside another parallel loop.
int max_workers();
/// The threads that a large loop would use now. It follows the process's affinity, so it sizes no array
/// that workers index.
int loop_threads();

/// The library's one parallel loop. Calls `body(task, worker)` for each task, handed out in order,
/// with worker < max_workers(). `cost` is the rough count of arithmetic operations in all tasks:
/// small jobs run on the calling thread. Carries out the exception of the lowest task that threw,
/// and checks for an interrupt between tasks. Results must not depend on `worker`.
void parallel_for(Index tasks, double cost, FunctionRef<void(Index task, int worker)> body);

/// Calls `body(begin, count, worker)` for blocks of at most `block` items that cover `items`.
void parallel_blocks(Index items, Index block, double item_cost,
                     FunctionRef<void(Index begin, Index count, int worker)> body);

/// Throws if the work should stop. Costs a clock read; any task or serial loop that can run for a
/// tenth of a second calls it, from any thread.
void check_interrupt();

/// Tells the monitor, if there is one and this is its thread, and checks for an interrupt.
void report_progress(const char* stage, Index done, Index total);

/// While it lives this thread reports no progress, so that the steps of a larger job stand alone.
class QuietProgress {
 public:
  QuietProgress();
  QuietProgress(const QuietProgress&) = delete;
  QuietProgress& operator=(const QuietProgress&) = delete;
  ~QuietProgress();

 private:
  bool was_quiet_;
};

/// How many accumulators a reduction uses. It depends on the problem alone, never on the threads.
Index reduction_slices(Index blocks, double cost, Index accumulator_bytes);

/// Sums over blocks with the same bits on any number of threads. `make()` gives an empty
/// accumulator, `add(accumulator, begin, count, worker)` adds a block to it, and
/// `merge(into, from)` joins two, in the order of their rows.
template <class Make, class Add, class Merge>
auto parallel_reduce(Index items, Index block, double item_cost, Index accumulator_bytes, const Make& make,
                     const Add& add, const Merge& merge) {
  const Index blocks = ceil_div(items, block);
  const double cost = item_cost * static_cast<double>(items);
  const Index slices = reduction_slices(blocks, cost, accumulator_bytes);
  std::vector<std::optional<decltype(make())>> partial(slices);
  parallel_for(slices, cost, [&](Index slice, int worker) {
    auto accumulator = make();
    const Index first = blocks * slice / slices;
    for (Index b = first; b < blocks * (slice + 1) / slices; ++b) {
      if (b > first && (item_cost * static_cast<double>(block) > 1e5 || b % 64 == 0)) check_interrupt();
      add(accumulator, b * block, std::min(block, items - b * block), worker);
    }
    partial[slice].emplace(std::move(accumulator));
  });
  for (Index slice = 1; slice < slices; ++slice) merge(*partial[0], *partial[slice]);
  return std::move(*partial[0]);
}

/// Scratch for each worker of a loop, allocated when a worker first asks.
template <class T = double>
class WorkerScratch {
 public:
  explicit WorkerScratch(Index size) : size_(size), buffers_(max_workers()) {}

  T* operator[](int worker) {
    if (buffers_[worker].data() == nullptr) buffers_[worker] = Buffer<T>(size_);
    return buffers_[worker].data();
  }

 private:
  Index size_;
  std::vector<Buffer<T>> buffers_;
};

}  // namespace patrec
