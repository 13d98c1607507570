#pragma once

#include "kernels/dispatch.hpp"

namespace patrec::kernels {

/// One row's rough scores: `products[k] * steps[k] * step + bases[k]`, for a multiple of 64 classes.
struct RoughScores {
  const std::int32_t* products;
  const float* steps;
  const float* bases;
  Index count;
  float step;
};

struct ContenderKernels {
  /// Lists the classes that do not lie more than `margin` below the best, and returns how many. `scratch`
  /// holds a number for each class.
  Index (*list)(const RoughScores& scores, float margin, float* scratch, std::int32_t* listed);
};

PATREC_KERNEL_TABLE(ContenderKernels, contenders)

}  // namespace patrec::kernels
