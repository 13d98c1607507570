#include "runtime/pool.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "runtime/threads.hpp"

namespace patrec {
namespace {

// Longer than the serial work between two loops of a fit, and than waking a thread takes.
constexpr auto kAwake = std::chrono::microseconds(1000);
constexpr auto kWatchInterval = std::chrono::milliseconds(10);

template <class Done, class Pause>
bool stay_awake_until(const Done& done, const Pause& pause) {
  const auto end = std::chrono::steady_clock::now() + kAwake;
  while (!done()) {
    if (std::chrono::steady_clock::now() > end) return false;
    pause();
  }
  return true;
}

struct Offer {
  FunctionRef<void(int)> work;
  int workers;
  int joined = 1;
  std::atomic<int> helping{0};
};

class Pool {
 public:
  // Never destroyed: threads may still be at work when the program ends. A forked child has none of them,
  // and perhaps a locked mutex, so it makes a pool of its own.
  static Pool& of_this_process() {
    static std::atomic<Pool*> latest{nullptr};
    Pool* known = latest.load();
    if (known != nullptr && known->generation_ == fork_generation()) return *known;
    auto made = std::make_unique<Pool>();
    return latest.compare_exchange_strong(known, made.get()) ? *made.release() : *known;
  }

  void open(Offer& offer) {
    std::unique_lock<std::mutex> lock = take_turn();
    const int helpers = offer.workers - 1;
    if (helpers > threads_) start_threads(helpers - std::exchange(threads_, helpers), [this] { serve(); });
    offers_.push_back(&offer);
    const int to_wake = std::min(helpers, sleepers_);
    lock.unlock();
    ++offers_made_;
    for (int woken = 0; woken < to_wake; ++woken) offered_.notify_one();
  }

  void close(Offer& offer, FunctionRef<void()> watch) {
    std::unique_lock<std::mutex> lock = take_turn();
    offers_.erase(std::find(offers_.begin(), offers_.end(), &offer));
    lock.unlock();
    // On a busy machine, to yield here would give the core away for a whole time slice.
    const auto is_done = [&] { return offer.helping == 0; };
    if (stay_awake_until(is_done, [] {})) return;
    lock.lock();
    while (!finished_.wait_for(lock, kWatchInterval, is_done)) {
      lock.unlock();
      watch();
      lock.lock();
    }
  }

 private:
  // The lock is held for nanoseconds, and sleeping on it would cost tens of microseconds.
  std::unique_lock<std::mutex> take_turn() {
    std::unique_lock<std::mutex> lock(mutex_, std::defer_lock);
    for (int attempt = 0; attempt < 256 && !lock.try_lock();) ++attempt;
    if (!lock.owns_lock()) lock.lock();
    return lock;
  }

  Offer* open_offer() const {
    const auto has_room = [](const Offer* offer) { return offer->joined < offer->workers; };
    const auto found = std::find_if(offers_.begin(), offers_.end(), has_room);
    return found == offers_.end() ? nullptr : *found;
  }

  [[noreturn]] void serve() {
    std::unique_lock<std::mutex> lock = take_turn();
    for (;;) {
      Offer* offer = open_offer();
      if (offer == nullptr) {
        wait_for_offer(lock);
        continue;
      }
      const int worker = offer->joined++;
      ++offer->helping;
      lock.unlock();
      offer->work(worker);
      lock = take_turn();
      if (--offer->helping == 0) finished_.notify_all();
    }
  }

  // A thread that yields while it is idle loses its core then, and not in the middle of a task.
  void wait_for_offer(std::unique_lock<std::mutex>& lock) {
    const unsigned seen = offers_made_;
    lock.unlock();
    const bool has_news = stay_awake_until([&] { return offers_made_ != seen; }, std::this_thread::yield);
    lock = take_turn();
    if (has_news || open_offer() != nullptr) return;
    ++sleepers_;
    offered_.wait(lock);
    --sleepers_;
  }

  const unsigned generation_ = fork_generation();
  std::mutex mutex_;
  std::condition_variable offered_;
  std::condition_variable finished_;
  std::vector<Offer*> offers_;
  std::atomic<unsigned> offers_made_{0};
  int threads_ = 0;  ///< that were asked for
  int sleepers_ = 0;
};

}  // namespace

void run_with_pool(int workers, FunctionRef<void(int)> work, FunctionRef<void()> watch) {
  Pool& pool = Pool::of_this_process();
  Offer offer{work, workers};
  pool.open(offer);
  work(0);
  pool.close(offer, watch);
}

}  // namespace patrec
