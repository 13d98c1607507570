#pragma once

namespace patrec {

/// Each includes those before it. `avx512` stands for its F, DQ, BW, VL and VNNI parts.
enum class InstructionSet : unsigned char { baseline, avx2, avx512 };

const char* name_of(InstructionSet set);
InstructionSet best_instruction_set();

/// The best that this processor runs, or the one that PATREC_ISA names. Chosen once.
InstructionSet instruction_set();

}  // namespace patrec
