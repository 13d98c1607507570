#pragma once

#include "patrec/network.hpp"

namespace patrec::network {

/// Sorts rows by the rarest state that they hold, so that a sample can keep enough of each.
class RareRows {
 public:
  /// 0 is for the usual rows.
  static constexpr Index kRanks = 3;

  /// Notes how common each state is, from some of the rows, and then ranks all of them.
  std::vector<std::int32_t> rank(const BayesianNetwork& network, const DataView& x);

 private:
  std::vector<Vector> counts_;  ///< by variable and state
  double rows_ = 0;
};

}  // namespace patrec::network
