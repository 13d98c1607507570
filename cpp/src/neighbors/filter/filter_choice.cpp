#include "kernels/filter.hpp"
#include "runtime/byte_unit.hpp"

namespace patrec::kernels {

const FilterKernels& filters() {
#if defined(PATREC_HAS_BYTE_UNIT)
  if (uses_byte_unit()) return byte_unit::filter_set_table;
#endif
  return filter_set();
}

}  // namespace patrec::kernels
