#pragma once

#include <functional>

#include "patrec/context.hpp"

namespace patrec {

/// x -> A (x - centre) + offsets, laid out for the projection kernel.
class LinearMap {
 public:
  LinearMap() = default;
  /// `matrix` is A, with a row for each output. An empty centre or offsets are zero.
  LinearMap(const Matrix& matrix, Vector centre, Vector offsets = {});

  Index outputs() const { return outputs_; }
  struct Outcome {
    bool is_finite;  ///< every result
    bool has_gaps;   ///< which were taken to lie at the centre
  };
  /// Maps at most kTileRows rows: output k of row r goes to `out[k * stride + r]`. `tile` is
  /// scratch for one.
  Outcome apply_block(const DataView& rows, double* out, Index stride, double* tile, Missing missing) const;
  /// Maps any number of rows in parallel. Gaps are refused, unless there is a `mend` to call with
  /// each block that has some and its rows of the result.
  using Mend = std::function<void(const DataView& rows, double* result)>;
  Matrix apply(const DataView& x, const Mend& mend = {}) const;

 private:
  Index outputs_ = 0;
  Vector centre_;
  Vector offsets_;
  Vector panels_;
};

/// The first `count` rows of a matrix.
Matrix top_rows(const Matrix& matrix, Index count);

}  // namespace patrec
