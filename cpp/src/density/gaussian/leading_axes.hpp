#pragma once

#include <optional>

#include "density/gaussian/whitening.hpp"

namespace patrec {

struct LeadingAxes {
  Vector mean;
  PrincipalFrame frame;
  std::vector<Index> constant_columns;
};

/// The first `count` principal axes of complete rows, from products in the rows' own precision. Nothing if
/// the last axis is so much shorter than the first that rounding would show in it.
std::optional<LeadingAxes> leading_axes(const DataView& x, Index count);

}  // namespace patrec
