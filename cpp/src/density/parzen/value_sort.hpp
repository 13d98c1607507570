#pragma once

#include "patrec/array.hpp"

// Stable sorts that deal values into buckets, and so take a time linear in their number. No value is NaN.
namespace patrec {

struct KeyedRow {
  double value;
  Index row;
};

/// A row of two columns, whose first is its value.
struct ValuePair {
  double value;
  double second;
};

void sort_by_value(Span<double> values);
void sort_by_value(Span<ValuePair> rows);
void sort_by_value(Span<KeyedRow> keys);

}  // namespace patrec
