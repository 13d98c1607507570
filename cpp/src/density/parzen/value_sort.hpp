#pragma once

#include "patrec/array.hpp"

// Stable sorts that deal values into buckets, and so take a time linear in their number. No value is NaN.
namespace patrec {

struct KeyedRow {
  double value;
  Index row;
};

void sort_by_value(Span<double> values);
void sort_by_value(Span<KeyedRow> keys);

}  // namespace patrec
