#pragma once

#include <functional>

// The two back ends, OpenMP and std::thread: how many threads a loop should have, and how they start.
namespace patrec {

const char* threading_name();

/// What OpenMP allows this thread, or without OpenMP what OMP_NUM_THREADS or the machine does. It
/// changes only when this thread changes it.
int most_default_threads();
/// The same, but no more than the usable cores unless the user has named a number.
int default_threads();

/// Runs `work`, which never returns, on up to `count` new threads. It is fewer if the system refuses.
void start_threads(int count, const std::function<void()>& work);

/// Differs between a process and its forked child.
unsigned fork_generation();

}  // namespace patrec
