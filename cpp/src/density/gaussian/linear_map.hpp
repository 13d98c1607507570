#pragma once

#include <functional>

#include "density/gaussian/rounding.hpp"
#include "patrec/context.hpp"
#include "runtime/lazy.hpp"

namespace patrec {

/// x -> A (x - centre) + offsets, laid out for the projection kernel.
class LinearMap {
 public:
  LinearMap() = default;
  /// `matrix` is A, with a row for each output. An empty centre or offsets are zero.
  LinearMap(const Matrix& matrix, Vector centre, Vector offsets = {});

  Index outputs() const { return outputs_; }
  Matrix matrix() const;
  struct Outcome {
    bool is_finite;  ///< every result
    bool has_gaps;   ///< which were taken to lie at the centre
  };
  /// Maps at most kTileRows rows: output k of row r goes to `out[k * stride + r]`. `tile` is
  /// scratch for one.
  Outcome apply_block(const DataView& rows, double* out, Index stride, double* tile, Missing missing) const;
  /// The same in float32, if the rows and the map allow it, and then `exact` is asked for the rows in doubt.
  /// With log priors the outputs are the scores of classes; otherwise each stays within 1e-4. False if it did
  /// nothing.
  bool apply_rounded(const DataView& rows, const double* log_priors, double* out, Index stride, double* tile,
                     ExactScores exact) const;
  /// Maps any number of rows in parallel. Gaps are refused, unless there is a `mend` to call with
  /// each block that has some and its rows of the result.
  using Mend = std::function<void(const DataView& rows, double* result)>;
  Matrix apply(const DataView& x, Precision precision, const Mend& mend = {}) const;
  void apply(const DataView& x, Precision precision, Span<double> result, const Mend& mend) const;

 private:
  struct Rounded;

  Index outputs_ = 0;
  Vector centre_;
  Vector offsets_;
  Vector panels_;
  std::shared_ptr<Lazy<Rounded>> rounded_;
};

/// The first `count` rows of a matrix.
Matrix top_rows(const Matrix& matrix, Index count);

}  // namespace patrec
