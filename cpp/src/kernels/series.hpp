#pragma once

#include "kernels/dispatch.hpp"

// Power series in one or two variables, for sums of Gaussian windows. A block of coefficients is row-major,
// with a row for each power across a strip (one row in one variable) and a column for each power along it.
namespace patrec::kernels {

inline constexpr Index kSeriesTerms = 16;
inline constexpr Index kMostPowers = 24;

/// An affine map onto the variables of a series. It works from differences to a point nearby, the anchor, so
/// that it is as precise far from the origin as near it.
struct SeriesFrame {
  double anchor_across = 0;
  double anchor_along = 0;
  double offset_across = 0;
  double offset_along = 0;
  double scale_across = 0;
  double shear = 0;
  double scale_along = 0;
};

/// Weighted points. `across` is read only in two variables.
struct SeriesPoints {
  const double* across;
  const double* along;
  const double* weights;
  Index count;
};

struct SeriesEnds {
  double low;
  double high;
};

/// Whole weights up to this total are tallied without rounding.
inline constexpr double kMostTallied = 0x1p26;

struct SeriesKernels {
  /// The least and the greatest of at least one value.
  SeriesEnds (*ends)(const double* values, Index count);
  /// For points in boxes that follow the frame's own, each 2 wide. Adds a point's kSeriesTerms weighted
  /// powers, about the middle of its box, to the box's two rows of `sums`: their leading bits to the first
  /// and the rest to the second. Null weights are all 1.
  void (*tally)(const SeriesPoints& points, const SeriesFrame& frame, double* sums);
  /// The weighted sums of the first `terms` powers, at most kMostPowers, in one variable.
  void (*line_moments)(const SeriesPoints& points, const SeriesFrame& frame, Index terms, double* out);
  /// The square block of the weighted sums of products of powers.
  void (*plane_moments)(const SeriesPoints& points, const SeriesFrame& frame, double* out);
  /// The sum of `count` products of a block of `rows`, 1 or kSeriesTerms, and a square one.
  void (*sum_products)(const double* const* left, const double* const* right, Index count, Index rows,
                       double* out);
  /// The series with a block of `rows` for its coefficients, at a point.
  double (*evaluate)(const double* block, Index rows, const SeriesFrame& frame, double across, double along);
};

PATREC_KERNEL_TABLE(SeriesKernels, series)

}  // namespace patrec::kernels
