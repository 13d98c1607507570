#include "runtime/threads.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "runtime/cores.hpp"

#if defined(_OPENMP)
#include <omp.h>
#endif
#if !defined(_WIN32)
#include <pthread.h>
#include <sys/mman.h>
#endif

namespace patrec {
namespace {

std::atomic<unsigned> generation{1};
#if !defined(_WIN32)
[[maybe_unused]] const int kForkHandler = pthread_atfork(nullptr, nullptr, [] { ++generation; });
#endif

// glibc ends the process if it cannot give a thread its thread-local data. So under a memory cap a
// loop must find out first, and do without.
bool has_room_for_threads([[maybe_unused]] int count) {
#if !defined(_WIN32)
  constexpr std::size_t kMargin = std::size_t{1} << 20U;
  std::size_t stack = 0;
  pthread_attr_t defaults;
  pthread_attr_init(&defaults);
  pthread_attr_getstacksize(&defaults, &stack);
  pthread_attr_destroy(&defaults);
  const std::size_t bytes = (stack + kMargin) * static_cast<std::size_t>(count);
  void* room = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON | MAP_NORESERVE, -1, 0);
  if (room == MAP_FAILED) return false;
  munmap(room, bytes);
#endif
  return true;
}

// Thread-local data is allocated at its first use: this library's, and what a throw needs.
void claim_thread_storage() {
  thread_local volatile bool is_unwinding = false;
  is_unwinding = std::uncaught_exceptions() > 0 || is_unwinding;
}

/// Not joinable if the system refused.
std::thread try_thread(std::function<void()> work) {
  try {
    return has_room_for_threads(1) ? std::thread(std::move(work)) : std::thread();
  } catch (const std::exception&) {
    return {};
  }
}

int threads_in_environment() {
  const char* variable = std::getenv("OMP_NUM_THREADS");
  return variable == nullptr ? 0
                             : static_cast<int>(std::clamp(std::strtol(variable, nullptr, 10), 0L, 1024L));
}

const int kThreadsInEnvironment = threads_in_environment();

#if defined(_OPENMP)

const int kThreadsAtLoad = omp_get_max_threads();

bool can_start_threads(int count) {
  std::mutex gate;
  std::vector<std::thread> trial;
  trial.reserve(count);
  std::unique_lock<std::mutex> closed(gate);
  while (static_cast<int>(trial.size()) < count) {
    std::thread thread = try_thread([&] { const std::scoped_lock passing(gate); });
    if (!thread.joinable()) break;
    trial.push_back(std::move(thread));
  }
  closed.unlock();
  for (std::thread& thread : trial) thread.join();
  return static_cast<int>(trial.size()) == count;
}

// A team begins and ends with a barrier, at which the caller would wait for any thread that has lost its
// core; and in a forked child GNU OpenMP would wait there for the parent's threads. So a new thread stands
// in for the caller as the team's first, and the team never ends.
bool start_team(int count, const std::function<void()>& work) {
  // GNU OpenMP ends the process if a thread is refused. The margin is for trial threads that still linger.
  if (!can_start_threads(2 * count + 4)) return false;
  std::thread leader = try_thread([count, work] {
    omp_set_dynamic(0);
#pragma omp parallel num_threads(count + 1)
    {
      while (omp_get_thread_num() == 0) std::this_thread::sleep_for(std::chrono::hours(1));
      work();
    }
  });
  if (!leader.joinable()) return false;
  leader.detach();
  return true;
}

#else

const int kThreadsAtLoad = std::max(1, static_cast<int>(std::thread::hardware_concurrency()));

bool start_team(int /*count*/, const std::function<void()>& /*work*/) { return false; }

#endif

}  // namespace

#if defined(_OPENMP)
const char* threading_name() { return "openmp"; }
int most_default_threads() { return omp_in_parallel() != 0 ? 1 : omp_get_max_threads(); }
#else
const char* threading_name() { return "threads"; }
int most_default_threads() {
  return std::max(1, kThreadsInEnvironment > 0 ? kThreadsInEnvironment : kThreadsAtLoad);
}
#endif

int default_threads() {
  const int most = most_default_threads();
  const bool is_named = kThreadsInEnvironment > 0 || most != kThreadsAtLoad;
  return is_named ? most : std::min(most, usable_cores());
}

void start_threads(int count, const std::function<void()>& work) {
  const auto begin = [work] {
    claim_thread_storage();
    work();
  };
  if (start_team(count, begin)) return;
  for (int started = 0; started < count; ++started) {
    std::thread thread = try_thread(begin);
    if (!thread.joinable()) return;
    thread.detach();
  }
}

unsigned fork_generation() { return generation.load(std::memory_order_relaxed); }

}  // namespace patrec
