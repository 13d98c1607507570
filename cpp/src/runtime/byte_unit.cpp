#include "runtime/byte_unit.hpp"

#include <cstdlib>

#include "runtime/cpu.hpp"

#if defined(__linux__) && defined(__x86_64__)
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>
#elif defined(__linux__) && defined(__aarch64__)
#include <sys/auxv.h>
#endif

namespace patrec {
namespace {

bool acquire_byte_unit() {
#if defined(__linux__) && defined(__x86_64__)
  constexpr unsigned kTileAndInt8 = 3U << 24U;
  constexpr int kRequestPermission = 0x1023;
  constexpr int kTileData = 18;
  unsigned a = 0;
  unsigned b = 0;
  unsigned c = 0;
  unsigned d = 0;
  if (instruction_set() != InstructionSet::avx512 || __get_cpuid_count(7, 0, &a, &b, &c, &d) == 0)
    return false;
  // Linux refuses before 5.16, and where a thread's signal stack has no room for the tiles.
  return (d & kTileAndInt8) == kTileAndInt8 && syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
#elif defined(__linux__) && defined(__aarch64__)
  constexpr unsigned long kDotProduct = 1UL << 20U;
  return (getauxval(AT_HWCAP) & kDotProduct) != 0;
#else
  return false;
#endif
}

}  // namespace

bool uses_byte_unit() {
  static const bool is_used = [] {
    const char* const named = std::getenv("PATREC_ISA");
    return (named == nullptr || *named == 0) && acquire_byte_unit();
  }();
  return is_used;
}

}  // namespace patrec
