#pragma once

namespace patrec {

/// Whether to use the processor's own unit for products of bytes: Intel's AMX, or Arm's dot product. Never
/// when PATREC_ISA names a set. The first call asks Linux to let this process use AMX.
bool uses_byte_unit();

}  // namespace patrec
