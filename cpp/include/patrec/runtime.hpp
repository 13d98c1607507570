#pragma once

#include <string>

#include "patrec/export.hpp"
#include "patrec/scalar.hpp"

namespace patrec {

/// Watches long work. It is called only on the thread that called the library.
class PATREC_API Monitor {
 public:
  virtual ~Monitor() = default;
  /// Asked about twenty times a second. On true the call throws Interrupted.
  virtual bool should_stop() { return false; }
  /// `total` is a limit that the stage may not reach, or 0 if there is none.
  virtual void progress(const char* /*stage*/, Index /*done*/, Index /*total*/) {}
};

/// While it lives, calls from this thread report to `monitor`.
class PATREC_API ScopedMonitor {
 public:
  explicit ScopedMonitor(Monitor& monitor);
  ScopedMonitor(const ScopedMonitor&) = delete;
  ScopedMonitor& operator=(const ScopedMonitor&) = delete;
  ~ScopedMonitor();

 private:
  Monitor* previous_;
};

/// While it lives, calls from this thread use at most `threads` threads. 0 means what OpenMP
/// allows, -1 every usable core, -2 all but one. Results do not depend on the number.
class PATREC_API ScopedThreads {
 public:
  explicit ScopedThreads(int threads);
  ScopedThreads(const ScopedThreads&) = delete;
  ScopedThreads& operator=(const ScopedThreads&) = delete;
  ~ScopedThreads();

 private:
  int previous_;
};

struct BuildInfo {
  std::string version;
  std::string instruction_set;  ///< the kernels in use: "avx512", "avx2" or "baseline"
  std::string threading;        ///< "openmp" or "threads"
  int threads = 1;
  std::string eigen;
  std::string compiler;
};

PATREC_API BuildInfo build_info();

}  // namespace patrec
