#pragma once

#include <algorithm>
#include <numeric>

#include "patrec/array.hpp"

namespace patrec {

/// The numbers from 0 to `count` - 1, sorted by `precedes(a, b)`. Ties keep their order.
template <class Precedes>
std::vector<Index> stable_order(Index count, const Precedes& precedes) {
  std::vector<Index> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(),
            [&](Index a, Index b) { return a < b ? !precedes(b, a) : precedes(a, b); });
  return order;
}

inline std::vector<Index> ascending_order(const Vector& values) {
  return stable_order(length(values), [&](Index a, Index b) { return values[a] < values[b]; });
}

}  // namespace patrec
