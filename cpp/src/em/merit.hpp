#pragma once

#include "patrec/scalar.hpp"

namespace patrec::em {

/// What runs of EM are compared by.
struct Merit {
  Index failures = 0;    ///< components without rows enough, which make the likelihood as high as one likes
  double objective = 0;  ///< in nats a row

  /// Runs often reach one maximum with its components in different orders, and rounding must not choose.
  bool exceeds(const Merit& other) const {
    return failures != other.failures ? failures < other.failures : objective > other.objective + 1e-7;
  }
};

}  // namespace patrec::em
