#include "linalg/linalg.hpp"
#include "patrec/runtime.hpp"
#include "runtime/cpu.hpp"
#include "runtime/parallel.hpp"
#include "runtime/threads.hpp"

namespace patrec {

BuildInfo build_info() {
  BuildInfo info;
  info.version = PATREC_VERSION;
  info.instruction_set = name_of(instruction_set());
  info.threading = threading_name();
  info.threads = loop_threads();
  info.eigen = linalg::eigen_version();
#if defined(__clang__)
  info.compiler = "clang " __clang_version__;
#elif defined(_MSC_VER)
  info.compiler = "msvc " + std::to_string(_MSC_FULL_VER);
#else
  info.compiler = "gcc " __VERSION__;
#endif
  return info;
}

}  // namespace patrec
