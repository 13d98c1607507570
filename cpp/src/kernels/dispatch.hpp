#pragma once

#include "patrec/scalar.hpp"
#include "runtime/cpu.hpp"

// Every source under kernels/ is compiled once for each instruction set, into the namespace that
// PATREC_ISA names. Its header declares a table of functions over pointers and sizes with
// PATREC_KERNEL_TABLE(Table, name); the source defines `name_table`; callers use `kernels::name()`.
//
// The linker keeps one copy of an inline function for all instruction sets, so kernel sources use
// no standard container or algorithm, and keep their own helpers inside their namespace.

namespace patrec::kernels {

/// Kernels may touch an array up to the next multiple of this, and no further, whatever the width of their
/// vectors. Only tiles, which are always whole, are run past that.
inline constexpr Index kPadding = 4;

}  // namespace patrec::kernels

#if defined(PATREC_HAS_AVX2)
#define PATREC_SELECT_KERNELS(table)                           \
  (instruction_set() == InstructionSet::avx512 ? avx512::table \
   : instruction_set() == InstructionSet::avx2 ? avx2::table   \
                                               : baseline::table)
#else
#define PATREC_SELECT_KERNELS(table) baseline::table
#endif

#define PATREC_KERNEL_TABLE(Table, name)                             \
  namespace baseline {                                               \
  extern const Table name##_table;                                   \
  }                                                                  \
  namespace avx2 {                                                   \
  extern const Table name##_table;                                   \
  }                                                                  \
  namespace avx512 {                                                 \
  extern const Table name##_table;                                   \
  }                                                                  \
  inline const Table& name() {                                       \
    static const Table& table = PATREC_SELECT_KERNELS(name##_table); \
    return table;                                                    \
  }
