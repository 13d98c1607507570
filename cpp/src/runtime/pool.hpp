#pragma once

#include "runtime/function_ref.hpp"

namespace patrec {

/// Calls `work(0)` on this thread, and offers `work(1)` to `work(workers - 1)` to the process's pool of
/// threads for as long as that lasts. It waits only for offers that were taken up, and calls `watch`
/// meanwhile. Neither may throw.
void run_with_pool(int workers, FunctionRef<void(int worker)> work, FunctionRef<void()> watch);

}  // namespace patrec
