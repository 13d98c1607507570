#pragma once

#include "density/parzen/window.hpp"
#include "neighbors/panels.hpp"

namespace patrec {

/// Gaussian sums in many columns from float32 products of centred rows. Where their rounding could move a
/// log density by 5e-5, the rows that matter are measured again in float64.
class FloatScan {
 public:
  static constexpr Index kLeastColumns = 48;

  /// For a Gaussian window of fixed width along the columns. `data` outlives this.
  FloatScan(const Window& window, const DistinctRows& data, double total_weight);

  static Index scratch_size(Index cols) { return kChunkRows + kTileRows * (kChunkRows + cols) / 2; }
  /// Adds to `out` the log of the weighted mean of the kernels, at each of at most kTileRows row-major rows.
  /// Each has a row of the data that counts as 0, or -1.
  void add_log_sums(const double* rows, Span<const Index> left_out, double* out, double* scratch) const;

 private:
  static constexpr Index kChunkRows = 256;
  struct Chunk {
    double log_least_share;
    double greatest_norm;
  };
  struct Query {
    const double* row;
    Index left_out;
    double squared_norm;
    double log_sum;
  };

  /// Writes the row in the window's coordinates, and returns its squared norm.
  template <class T>
  double centre(const double* row, T* out) const;
  void add_chunk(Query& query, Index begin, const float* products, double* squared) const;

  WindowShape shape_;
  const Matrix& rows_;
  Vector centre_;
  Vector scales_;
  /// These two are padded to whole panels.
  Vector shares_;
  Vector squared_norms_;
  Panels<float> points_;
  std::vector<Chunk> chunks_;
  /// The error of a product whose roundings are independent, as a share of the product of the norms.
  double rounding_;
};

}  // namespace patrec
