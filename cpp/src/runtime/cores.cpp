#include "runtime/cores.hpp"

#include <algorithm>
#include <atomic>
#include <fstream>
#include <limits>
#include <thread>

#include "patrec/scalar.hpp"

#if defined(_OPENMP)
#include <omp.h>
#elif defined(__linux__)
#include <sched.h>
#endif

namespace patrec {
namespace {

int cores_in_affinity() {
#if defined(_OPENMP)
  // Under OMP_PROC_BIND the caller's own mask is one core, and OpenMP knows the others.
  return omp_get_num_procs();
#else
#if defined(__linux__)
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
#endif
}

// Without a limit, version 2 of the control groups says "max" and version 1 says -1.
std::optional<int> quota_in(const std::string& folder) {
  Index quota = 0;
  Index period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min<Index>(ceil_div(quota, period), std::numeric_limits<int>::max()));
}

}  // namespace

std::optional<int> quota_cores(const std::string& root) {
  std::optional<int> least;
  std::ifstream groups(root + "/proc/self/cgroup");
  // A line is "number:controllers:path"; version 2 lists no controllers.
  for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, path);) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    const std::string mount = root + (controllers.empty() ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu");
    for (std::size_t end = path.size(); end != std::string::npos; end = path.rfind('/')) {
      path.resize(end);
      const std::optional<int> quota = quota_in(mount + path);
      if (quota && (!least || *quota < *least)) least = quota;
    }
  }
  return least;
}

int usable_cores() {
  // A guarded static could be left locked by a fork.
  static std::atomic<int> quota{0};
  if (quota == 0) quota = quota_cores().value_or(std::numeric_limits<int>::max());
  return std::min(cores_in_affinity(), quota.load());
}

}  // namespace patrec
