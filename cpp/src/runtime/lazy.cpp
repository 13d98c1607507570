#include "runtime/lazy.hpp"

#include <chrono>
#include <thread>

#include "runtime/parallel.hpp"
#include "runtime/threads.hpp"

namespace patrec {

void Turns::take(FunctionRef<void()> work) {
  while (holder_generation_.exchange(fork_generation()) == fork_generation()) {
    check_interrupt();
    std::this_thread::sleep_for(std::chrono::microseconds(20));
  }
  const auto give_back = [](Turns* turns) { turns->holder_generation_ = 0; };
  const std::unique_ptr<Turns, decltype(give_back)> turn(this, give_back);
  work();
}

}  // namespace patrec
