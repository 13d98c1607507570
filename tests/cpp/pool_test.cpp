#include "runtime/pool.hpp"

#include <algorithm>

#include "patrec/error.hpp"
#include "patrec/runtime.hpp"
#include "runtime/parallel.hpp"
#include "testing.hpp"
#include "threads.hpp"

using namespace patrec;

namespace {

// The sums are not atomic, so the thread sanitizer sees a worker number that is given out twice.
Index sum_below(Index tasks) {
  std::vector<Index> sums(max_workers());
  parallel_for(tasks, 1e9, [&](Index task, int worker) { sums.at(worker) += task; });
  Index total = 0;
  for (const Index sum : sums) total += sum;
  return total;
}

}  // namespace

TEST(each_worker_has_a_thread_and_the_first_is_the_caller) {
  for (const int workers : {2, 5, 3}) {
    std::atomic<int> arrived{0};
    std::vector<std::thread::id> threads(workers);
    const auto work = [&](int worker) {
      if (testing::meet(arrived, workers)) threads[worker] = std::this_thread::get_id();
    };
    run_with_pool(workers, work, [] {});
    CHECK(arrived == workers && threads[0] == std::this_thread::get_id());
    std::sort(threads.begin(), threads.end());
    CHECK(std::adjacent_find(threads.begin(), threads.end()) == threads.end());
  }
}

TEST(a_sleeping_pool_is_woken_and_its_threads_are_used_again) {
  std::atomic<int> newcomers{0};
  for (int round = 0; round < 30; ++round) {
    std::atomic<int> arrived{0};
    const auto work = [&](int /*worker*/) {
      thread_local bool has_served = false;
      if (!std::exchange(has_served, true)) ++newcomers;
      testing::meet(arrived, 2);
    };
    run_with_pool(2, work, [] {});
    CHECK(arrived == 2);
    std::this_thread::sleep_for(std::chrono::milliseconds(3));
  }
  CHECK(newcomers < 16);
}

TEST(the_caller_watches_while_it_waits_for_a_helper) {
  std::atomic<int> arrived{0};
  std::atomic<int> watched{0};
  bool has_finished = false;
  const auto work = [&](int worker) {
    testing::meet(arrived, 2);
    if (worker == 1) has_finished = testing::meet(watched, 2);
  };
  run_with_pool(2, work, [&] { ++watched; });
  CHECK(has_finished);
}

TEST(a_loop_inside_a_loop_stays_on_its_thread) {
  const ScopedThreads limit(4);
  std::vector<Index> sums(40);
  parallel_for(length(sums), 1e9, [&](Index outer, int) {
    const std::thread::id thread = std::this_thread::get_id();
    const ScopedThreads inner_limit(3);
    parallel_for(outer + 1, 1e9, [&](Index inner, int worker) {
      CHECK(worker == 0 && std::this_thread::get_id() == thread);
      sums[outer] += inner;
    });
  });
  for (Index outer = 0; outer < length(sums); ++outer) CHECK(sums[outer] == outer * (outer + 1) / 2);
}

TEST(an_error_in_a_helpers_inner_loop_comes_out_and_the_pool_goes_on) {
  const ScopedThreads limit(2);
  for (int round = 0; round < 20; ++round) {
    std::atomic<int> arrived{0};
    const auto throw_on_helper = [&](Index /*task*/, int worker) {
      testing::meet(arrived, 2);
      parallel_for(8, 1e9, [&](Index inner, int) {
        if (worker == 1 && inner == 5) throw std::out_of_range("from a helper");
      });
    };
    CHECK_THROWS(std::out_of_range, "from a helper", parallel_for(2, 1e9, throw_on_helper));
    CHECK(max_workers() == 2 && sum_below(100) == 4950);
  }
}

TEST(callers_share_the_pool_but_not_their_tasks_or_errors) {
  testing::at_once(5, [](int caller) {
    const ScopedThreads limit(2 + caller);
    const std::string name = "caller " + std::to_string(caller);
    for (Index tasks = 2; tasks < 200; ++tasks) {
      CHECK(sum_below(tasks) == tasks * (tasks - 1) / 2);
      CHECK_THROWS(InvalidArgument, name, parallel_for(tasks, 1e9, [&](Index task, int) {
                     if (task == tasks / 2) throw InvalidArgument(name);
                   }));
    }
  });
}

TEST(a_caller_does_not_wait_for_helpers_that_another_holds) {
  constexpr int kWorkers = 12;  // More than any other test asks for, so they are the whole pool.
  std::atomic<int> arrived{0};
  std::atomic<int> released{0};
  testing::at_once(2, [&](int caller) {
    const ScopedThreads limit(kWorkers);
    if (caller == 0) {
      parallel_for(kWorkers, 1e9, [&](Index /*task*/, int) {
        CHECK(testing::meet(arrived, kWorkers + 1) && testing::meet(released, kWorkers + 1));
      });
    } else {
      CHECK(testing::meet(arrived, kWorkers + 1) && sum_below(100) == 4950);
      ++released;
    }
  });
}
