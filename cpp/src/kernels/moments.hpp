#pragma once

#include "kernels/dispatch.hpp"

// Each kernel adds to running sums about a centre: `first` gains w (x - centre), and `second` its
// products. Their rows are padded to `stride`, the next multiple of 4 from `dims`. The tile kernels
// read `rows` rounded up to a multiple of 4, and return the sum of the weights.
namespace patrec::kernels {

/// `add_products` needs this many tile columns of scratch beyond `stride`.
inline constexpr Index kWeightedColumns = 12;

/// Rows that will be read next. Fetching a few at a time hides their cost behind arithmetic.
struct UpcomingRows {
  const char* const* starts = nullptr;
  Index count = 0;
  Index bytes = 0;  ///< of each
};

struct MomentKernels {
  /// `second` is a matrix, of which the lower triangle is meaningful.
  double (*add_products)(const double* tile, const double* weights, Index rows, Index dims,
                         const double* centre, double* first, double* second, double* scratch,
                         UpcomingRows upcoming);
  /// `second` is that matrix's diagonal.
  double (*add_squares)(const double* tile, const double* weights, Index rows, Index dims,
                        const double* centre, double* first, double* second);
  /// As `add_squares`, for padded rows in row-major order that each go to their own group: the
  /// other arrays have an entry, or a padded row, for each group.
  void (*add_squares_by_group)(const double* block, const double* weights, const std::int32_t* groups,
                               Index rows, Index stride, const double* centres, double* totals, double* first,
                               double* second);
  /// Likewise for all but the products, with rows that are `step` apart. It leaves each row centred and times
  /// the root of its weight, for kernels/outer_products.hpp.
  void (*centre_by_group)(double* block, Index step, const double* weights, const std::int32_t* groups,
                          Index rows, Index stride, const double* centres, double* totals, double* first);
};

PATREC_KERNEL_TABLE(MomentKernels, moments)

}  // namespace patrec::kernels
