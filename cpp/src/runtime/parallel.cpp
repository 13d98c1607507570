#include "runtime/parallel.hpp"

#include <atomic>
#include <chrono>
#include <exception>
#include <mutex>

#include "patrec/error.hpp"
#include "patrec/runtime.hpp"
#include "runtime/cores.hpp"
#include "runtime/pool.hpp"
#include "runtime/threads.hpp"

namespace patrec {
namespace {

using Clock = std::chrono::steady_clock;

constexpr auto kPollInterval = std::chrono::milliseconds(50);
// Less work than this, some tens of microseconds, does not pay for waking another thread.
constexpr double kCostPerWorker = 1e5;
constexpr int kMostThreads = 1024;

// What the threads of one loop share.
class Team {
 public:
  explicit Team(Index tasks) : stop_at_(tasks) {}

  Index take_task() { return next_.fetch_add(1); }
  bool is_cancelled(Index task) const { return task >= stop_at_.load(std::memory_order_relaxed); }

  // Lower tasks run on, so the error that comes out does not depend on timing.
  void cancel_from(Index task, std::exception_ptr error) {
    const std::scoped_lock lock(mutex_);
    if (task >= stop_at_) return;
    stop_at_ = task;
    error_ = std::move(error);
  }
  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  std::atomic<Index> next_{0};
  std::atomic<Index> stop_at_;
  std::mutex mutex_;
  std::exception_ptr error_;
};

struct ThreadState {
  Monitor* monitor = nullptr;
  Clock::time_point next_poll;
  int threads = 0;
  bool is_quiet = false;
  Team* team = nullptr;
  Index task = 0;
};

thread_local ThreadState this_thread;

bool monitor_says_stop(ThreadState& state) {
  if (state.monitor == nullptr) return false;
  const Clock::time_point now = Clock::now();
  if (now < state.next_poll) return false;
  state.next_poll = now + kPollInterval;
  return state.monitor->should_stop();
}

void cancel_if_told(ThreadState& state, Team& team) {
  if (!team.is_cancelled(0) && monitor_says_stop(state)) {
    team.cancel_from(0, std::make_exception_ptr(Interrupted()));
  }
}

// The calling thread alone may ask the monitor, so it keeps asking until the others are done.
void watch(Team& team) {
  try {
    cancel_if_told(this_thread, team);
  } catch (...) {
    team.cancel_from(0, std::current_exception());
  }
}

void work_through_tasks(Team& team, int worker, FunctionRef<void(Index, int)> body) {
  ThreadState& state = this_thread;
  state.team = &team;
  while (!team.is_cancelled(state.task = team.take_task())) {
    try {
      body(state.task, worker);
      cancel_if_told(state, team);
    } catch (...) {
      team.cancel_from(state.task, std::current_exception());
    }
  }
  state.team = nullptr;
}

}  // namespace

ScopedMonitor::ScopedMonitor(Monitor& monitor) : previous_(std::exchange(this_thread.monitor, &monitor)) {
  if (previous_ == nullptr) this_thread.next_poll = Clock::now() + kPollInterval;
}
ScopedMonitor::~ScopedMonitor() { this_thread.monitor = previous_; }

ScopedThreads::ScopedThreads(int threads) : previous_(this_thread.threads) {
  this_thread.threads =
      threads < 0 ? std::max(usable_cores() + 1 + threads, 1) : std::min(threads, kMostThreads);
}
ScopedThreads::~ScopedThreads() { this_thread.threads = previous_; }

QuietProgress::QuietProgress() : was_quiet_(std::exchange(this_thread.is_quiet, true)) {}
QuietProgress::~QuietProgress() { this_thread.is_quiet = was_quiet_; }

int max_workers() {
  const ThreadState& state = this_thread;
  if (state.team != nullptr) return 1;
  return state.threads > 0 ? state.threads : most_default_threads();
}

int loop_threads() {
  const ThreadState& state = this_thread;
  return state.team == nullptr && state.threads == 0 ? default_threads() : max_workers();
}

void check_interrupt() {
  ThreadState& state = this_thread;
  if (state.team == nullptr) {
    if (monitor_says_stop(state)) throw Interrupted();
    return;
  }
  cancel_if_told(state, *state.team);
  if (state.team->is_cancelled(state.task)) throw Interrupted();
}

void report_progress(const char* stage, Index done, Index total) {
  if (this_thread.monitor != nullptr && !this_thread.is_quiet)
    this_thread.monitor->progress(stage, done, total);
  check_interrupt();
}

void parallel_for(Index tasks, double cost, FunctionRef<void(Index, int)> body) {
  const double useful = std::min(static_cast<double>(tasks), cost / kCostPerWorker);
  const int workers = useful < 2 ? 1 : static_cast<int>(std::min<double>(useful, loop_threads()));
  if (workers == 1) {
    const bool is_long = cost >= kCostPerWorker;
    for (Index task = 0; task < tasks; ++task) {
      body(task, 0);
      if (is_long) check_interrupt();
    }
    return;
  }
  Team team(tasks);
  run_with_pool(workers, [&](int worker) { work_through_tasks(team, worker, body); }, [&] { watch(team); });
  team.rethrow();
}

void parallel_blocks(Index items, Index block, double item_cost, FunctionRef<void(Index, Index, int)> body) {
  // Runs of cheap blocks go out together, which keeps each thread's memory reads in sequence.
  const Index blocks = ceil_div(items, block);
  const double block_cost = std::max(1.0, item_cost * static_cast<double>(block));
  const Index run = std::max<Index>(1, std::min(blocks / 16, static_cast<Index>(2e6 / block_cost)));
  parallel_for(ceil_div(blocks, run), item_cost * static_cast<double>(items), [&](Index task, int worker) {
    const Index end = std::min(items, (task + 1) * run * block);
    for (Index begin = task * run * block; begin < end; begin += block) {
      body(begin, std::min(block, end - begin), worker);
    }
  });
}

Index reduction_slices(Index blocks, double cost, Index accumulator_bytes) {
  constexpr Index kBudgetBytes = Index{8} << 20;
  const Index affordable = std::clamp<Index>(kBudgetBytes / std::max<Index>(accumulator_bytes, 1), 4, 64);
  // A slice should outweigh making and merging its accumulator.
  const double worthwhile = cost / (2 * kCostPerWorker + 20 * static_cast<double>(accumulator_bytes));
  const double most = std::min(worthwhile, static_cast<double>(std::min(blocks, affordable)));
  Index slices = 1;  // A power of two divides evenly among most thread counts.
  while (static_cast<double>(2 * slices) <= most) slices *= 2;
  return slices;
}

}  // namespace patrec
