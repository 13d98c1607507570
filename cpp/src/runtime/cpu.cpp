#include "runtime/cpu.hpp"

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <string_view>

#include "runtime/fail.hpp"

#if defined(PATREC_HAS_AVX2) && defined(_MSC_VER)
#include <intrin.h>
#endif

namespace patrec {
namespace {

constexpr const char* kSetNames[] = {"baseline", "avx2", "avx512"};

InstructionSet choose_instruction_set() {
  const char* variable = std::getenv("PATREC_ISA");
  const std::string_view wanted = variable != nullptr ? variable : "";
  if (wanted.empty()) return best_instruction_set();
  const auto* const found = std::find(std::begin(kSetNames), std::end(kSetNames), wanted);
  require(found != std::end(kSetNames), "PATREC_ISA must be 'baseline', 'avx2' or 'avx512'; got '", wanted,
          "'");
  const auto set = static_cast<InstructionSet>(found - kSetNames);
  require(set <= best_instruction_set(), "PATREC_ISA is '", wanted,
          "', which this processor or build lacks; unset it");
  return set;
}

}  // namespace

const char* name_of(InstructionSet set) { return kSetNames[static_cast<int>(set)]; }

InstructionSet best_instruction_set() {
#if !defined(PATREC_HAS_AVX2)
  constexpr bool has_avx2 = false;
  constexpr bool has_avx512 = false;
#elif defined(_MSC_VER)
  const auto has = [](auto flags, unsigned wanted) { return (flags & wanted) == wanted; };
  int basic[4];
  int extended[4];
  __cpuid(basic, 1);
  __cpuidex(extended, 7, 0);
  constexpr unsigned kFmaOsxsaveAvx = (1U << 12) | (1U << 27) | (1U << 28);
  constexpr unsigned kFDqBwVl = (1U << 16) | (1U << 17) | (1U << 30) | (1U << 31);
  const bool has_avx2 = has(basic[2], kFmaOsxsaveAvx) && has(_xgetbv(0), 0x06) && has(extended[1], 1U << 5);
  const bool has_avx512 =
      has_avx2 && has(_xgetbv(0), 0xe6) && has(extended[1], kFDqBwVl) && has(extended[2], 1U << 11);
#else
  __builtin_cpu_init();
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                          __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
                          __builtin_cpu_supports("avx512vnni");
#endif
  if (!has_avx2) return InstructionSet::baseline;
  return has_avx512 ? InstructionSet::avx512 : InstructionSet::avx2;
}

InstructionSet instruction_set() {
  static const InstructionSet chosen = choose_instruction_set();
  return chosen;
}

}  // namespace patrec
