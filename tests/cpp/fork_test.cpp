#include <sys/wait.h>
#include <unistd.h>

#include "patrec/runtime.hpp"
#include "runtime/lazy.hpp"
#include "runtime/parallel.hpp"
#include "testing.hpp"
#include "threads.hpp"

using namespace patrec;

namespace {

template <class Check>
bool holds_in_a_child(const Check& check) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(check() ? 0 : 1);
  }
  int status = -1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

bool three_threads_meet() {
  const ScopedThreads limit(3);
  std::atomic<int> arrived{0};
  std::atomic<int> met{0};
  parallel_for(3, 1e9, [&](Index /*task*/, int) { met += testing::meet(arrived, 3) ? 1 : 0; });
  return met == 3;
}

}  // namespace

TEST(a_child_and_its_child_get_helpers_of_their_own) {
  CHECK(three_threads_meet());
  CHECK(holds_in_a_child([] { return three_threads_meet() && holds_in_a_child(three_threads_meet); }));
  CHECK(three_threads_meet());
}

TEST(a_fork_may_come_while_another_thread_uses_the_pool) {
  CHECK(three_threads_meet());
  std::atomic<bool> is_over{false};
  int sound_children = 0;
  testing::at_once(2, [&](int caller) {
    const ScopedThreads limit(3);
    while (caller == 0 && !is_over) parallel_for(3, 1e9, [](Index /*task*/, int) {});
    if (caller == 0) return;
    for (int round = 0; round < 20; ++round) sound_children += holds_in_a_child(three_threads_meet) ? 1 : 0;
    is_over = true;
  });
  CHECK(sound_children == 20);
}

TEST(a_child_makes_a_value_that_a_thread_of_its_parent_was_making) {
  const Lazy<int> value;
  std::atomic<int> making{0};
  std::atomic<int> forked{0};
  bool child_made_it = false;
  testing::at_once(2, [&](int caller) {
    if (caller == 0) {
      value.get_in_turn([&] { return testing::meet(making, 2) && testing::meet(forked, 2) ? 1 : 0; });
    } else {
      testing::meet(making, 2);
      child_made_it = holds_in_a_child([&] { return value.get_in_turn([] { return 2; }) == 2; });
      ++forked;
    }
  });
  CHECK(child_made_it && value.get([] { return 3; }) == 1);
}
