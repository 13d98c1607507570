#pragma once

#include <algorithm>

#include "patrec/array.hpp"

namespace patrec {

/// How a classifier's classes are numbered anew when some come or go.
struct ClassChange {
  std::vector<std::int32_t> sources;      ///< each class's earlier number, or -1 if it is new
  std::vector<std::int32_t> new_numbers;  ///< each earlier class's number, or -1 if it has gone

  bool adds() const { return std::count(sources.begin(), sources.end(), -1) > 0; }

  /// A value for each class, from one for each earlier class.
  template <class T>
  std::vector<T> applied_to(const std::vector<T>& values, const T& of_new = T()) const {
    std::vector<T> result;
    result.reserve(sources.size());
    for (const std::int32_t source : sources) result.push_back(source < 0 ? of_new : values[source]);
    return result;
  }

  /// The same along the first axis, with zeros for a new class. An empty array stays so.
  Array<double> applied_to(const Array<double>& values) const {
    if (values.empty()) return values;
    Shape shape = values.shape();
    shape[0] = length(sources);
    auto result = Array<double>::filled(shape);
    for (Index c = 0; c < shape[0]; ++c) {
      if (sources[c] >= 0) std::copy(values.row(sources[c]), values.row(sources[c] + 1), result.row(c));
    }
    return result;
  }
};

}  // namespace patrec
