#pragma once

#include "kernels/dispatch.hpp"

// Rows with gaps under one Gaussian. The "volume" of a row's gaps is half the log determinant of
// 2 pi times their conditional covariance: the marginal density of what the row observes is the
// density of the row completed by its conditional means, times exp(volume).
namespace patrec::kernels {

/// Four rows of a tile whose systems are solved side by side.
struct GapQuad {
  std::int32_t rows[4];    ///< past `lanes`, the last one again
  std::int32_t counts[4];  ///< of their gaps, ascending
  std::int32_t lanes;
  bool repeats;  ///< whether each lane has the gaps that it had in the quad before
  /// Gap i of a lane is at `4 * i + lane`, in ascending order. Short lanes go on with column `dims`.
  const std::int32_t* columns;
};

/// The rows of a tile that have gaps, and the inverse of a covariance.
struct GapSystems {
  const GapQuad* quads;
  Index n_quads;
  Index dims;
  const double* by_row;  ///< the tile, as tile_to_rows leaves it
  /// dims + 1 rows, gap_stride(dims) apart; zero in the padding and in ignored columns.
  const double* precision;
};

/// Where conditional covariances are summed: the lower triangle of a matrix, or only its diagonal.
struct SpreadSums {
  double* values;
  Index stride;  ///< of the matrix's rows; 0 for a diagonal
  /// Where the weight of each column's gaps is summed, and then that of the rows that have any.
  double* gap_weights;
};

constexpr Index gap_stride(Index dims) { return round_up(dims, kernels::kPadding) + 4; }
/// Doubles of scratch for `complete`, and the further ones that `expect` needs.
constexpr Index gap_solving_scratch(Index dims) { return 2 * dims * (dims + 1) + 10 * gap_stride(dims); }
constexpr Index gap_inverting_scratch(Index dims) { return 4 * dims * (dims + 1); }

struct GapKernels {
  /// Writes each row's count of gaps, and a number below 256 that tells most patterns apart.
  void (*count)(const double* tile, Index rows, Index dims, double* counts, double* signatures);
  /// Copies a tile with `values[j]` in the gaps of column j. With `weights`, also writes the weight
  /// of each column's gaps.
  void (*fill)(const double* tile, Index rows, Index dims, const double* values, double* filled,
               const double* weights, double* gap_weights);
  /// Under a diagonal covariance, writes offset - (squared distance in what is observed) / 2, and
  /// the sum of `column_volumes` over each row's gaps.
  void (*diagonal)(const double* tile, Index rows, Index dims, const double* mean, const double* scales,
                   const double* column_volumes, double offset, double* scores, double* volumes);
  /// For each of `count` means, gap_stride(dims) apart, writes the conditional means into the gaps
  /// of a tile of dims + 1 columns. Writes the volumes of the rows that have gaps.
  void (*complete)(const GapSystems& systems, const double* means, Index count, double* tiles,
                   double* volumes, double* scratch);
  /// The same for one mean, unless it is null, and the rows that have weight. Adds their conditional
  /// covariances, with those weights, to `spread` unless its values are null.
  void (*expect)(const GapSystems& systems, const double* mean, const double* weights, double* tile,
                 const SpreadSums& spread, double* scratch, double* inverse);
};

PATREC_KERNEL_TABLE(GapKernels, gaps)

}  // namespace patrec::kernels
