#pragma once

#include "patrec/state.hpp"

// Lists of class labels, in which 1, 1.0 and true are the same.
namespace patrec {

/// Its position, or -1.
std::int32_t find_label(const std::vector<Value>& labels, const Value& label);
/// With those of `more` that it lacks: in sorted order if it is sorted, and otherwise at the end.
std::vector<Value> united(std::vector<Value> labels, const std::vector<Value>& more);

}  // namespace patrec
