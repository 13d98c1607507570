#pragma once

#include "kernels/dispatch.hpp"

// Scores and responsibilities are laid out as a tile: component k and row r at `k * kTileRows + r`.
namespace patrec::kernels {

/// The running sums of one component, as MomentSums holds them.
struct ComponentSums {
  const double* centre;
  double* weight;
  double* first;
  double* second;
  bool is_diagonal;
};

/// Up to this many columns, adding every row costs less than finding those that count.
inline constexpr Index kNarrowDims = 3;

struct MixtureKernels {
  /// Writes the log of the sum of exponentials of each row's scores, up to a multiple of 4 rows.
  void (*log_sum_exp)(const double* scores, Index components, Index rows, double* out);
  /// Writes the number of each row's first highest score, likewise.
  void (*best_component)(const double* scores, Index components, Index rows, double* out);
  /// Turns scores into responsibilities times the rows' weights, likewise. A score
  /// more than `reach` below its row's best gives exactly 0. Returns the weighted log-likelihood.
  double (*softmax)(double* scores, Index components, Index rows, const double* weights, double reach);

  /// Adds a tile of at most kNarrowDims columns to a component, with a weight for each row.
  void (*add_narrow)(const double* tile, Index dims, Index rows, const double* weights,
                     const ComponentSums& sums);
  /// Lays a tile out by row, each padded with zeros to a multiple of 4 columns.
  void (*tile_to_rows)(const double* tile, Index dims, Index rows, double* by_row);
  /// Adds those of such rows whose weight is positive, or returns false if there are more than
  /// `most`. `scratch` holds kTileRows + 1 rows of `spread_stride`.
  bool (*add_weighted_rows)(const double* by_row, Index dims, Index rows, const double* weights, Index most,
                            const ComponentSums& sums, double* scratch);

  /// Turns one component's scores s into `offset - power * log(1 - 2 s * scale)`.
  void (*student)(double* scores, Index rows, double scale, double power, double offset);
  /// Writes `offset - power * sum of log(1 + (x - centre)^2 * scale)` over the columns of a tile.
  void (*student_product)(const double* tile, Index dims, Index rows, const double* centre,
                          const double* scales, double power, double offset, double* scores);
};

PATREC_KERNEL_TABLE(MixtureKernels, mixture)

}  // namespace patrec::kernels
