#include "patrec/steps.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/rows.hpp"
#include "model/pack.hpp"
#include "model/row_map.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

class UnitRows : public RowMap {
 public:
  using Norm = NormalizerOptions::Norm;

  UnitRows(Index cols, Norm norm) : RowMap(cols, cols, 6 * static_cast<double>(cols)), norm_(norm) {}

  void apply(const RowChunk& rows, double* out) const override {
    const kernels::RowKernels& kernel = kernels::along_rows();
    for (Index at = 0; at < rows.count * rows.stride; at += rows.stride) {
      const double* row = rows.cells + at;
      double norm = norm_of(row);
      if (!(norm > 1e-140 && norm < 1e140)) {
        // Its sum may have overflowed, or its squares vanished.
        const double largest = kernel.largest_size(row, inputs());
        kernel.divide(row, inputs(), largest > 0 ? largest : 1, out + at);
        row = out + at;
        norm = largest > 0 ? norm_of(row) : 1;
      }
      kernel.divide(row, inputs(), norm, out + at);
    }
  }
  std::optional<double> source_of(Index /*column*/, double output) const override {
    return output == 0 ? std::optional(0.0) : std::nullopt;
  }

 private:
  double norm_of(const double* row) const {
    const kernels::RowKernels& kernel = kernels::along_rows();
    if (norm_ == Norm::l2) return std::sqrt(kernel.sum_of_squares(row, inputs()));
    return (norm_ == Norm::l1 ? kernel.sum_of_sizes : kernel.largest_size)(row, inputs());
  }

  Norm norm_;
};

void require_one_for_each(const char* name, const Vector& values, Index count, const char* noun) {
  require(values.empty() || length(values) == count, name, " has ", values.size(), " entries for ", count,
          noun);
}

}  // namespace

void PlainStep::fit(const DataView& x) {
  const DataView rows = training_rows(x);
  const FitContext context = context_of(rows);
  atomically(*this, [&](PlainStep& draft) {
    draft.begin_fit(rows.cols());
    draft.learn(context);
    draft.map_ = draft.make_map();
  });
}

Matrix PlainStep::transform(const DataView& x) const {
  const DataView rows = query_rows(x);
  return RowChain(n_features(), {map_}).applied_to(rows, traits().missing);
}

Index PlainStep::n_outputs() const { return row_map()->outputs(); }

std::shared_ptr<const RowMap> PlainStep::row_map() const {
  require_fitted();
  return map_;
}

void Standardizer::learn(const FitContext& context) {
  mean_.assign(n_features(), 0);
  scale_.assign(n_features(), 1);
  for (Index col = 0; col < n_features(); ++col) {
    if (std::isnan(context.minimum[col])) continue;
    if (options_.with_mean) mean_[col] = context.is_constant(col) ? context.minimum[col] : context.mean[col];
    if (!options_.with_std || context.is_constant(col)) continue;
    // Where squares overflow or vanish, the range has to serve.
    scale_[col] =
        std::isnormal(context.variance[col]) ? std::sqrt(context.variance[col]) : context.range(col);
  }
}

std::shared_ptr<const RowMap> Standardizer::make_map() const {
  require_finite("mean", mean_);
  AffineMapOptions{{}, scale_}.validate();
  return std::make_shared<AffineRows>(n_features(), mean_, scale_);
}

Matrix Standardizer::inverse_transform(const DataView& scores) const {
  Matrix cells = copy_rows(query_rows(scores), Missing::allow);
  for (Index r = 0; r < cells.rows(); ++r) {
    for (Index col = 0; col < n_features(); ++col) cells(r, col) = cells(r, col) * scale_[col] + mean_[col];
  }
  return cells;
}

State Standardizer::fitted_state() const { return State::map().set("mean", mean_).set("scale", scale_); }

void Standardizer::restore_fitted(const State& fitted) {
  mean_ = fitted["mean"].vector(n_features());
  scale_ = fitted["scale"].vector(n_features());
  PlainStep::restore_fitted(fitted);
}

std::shared_ptr<const RowMap> Normalizer::make_map() const {
  return std::make_shared<UnitRows>(n_features(), options_.norm);
}

AffineMap::AffineMap(Options options) : options_(std::move(options)) { options_.validate(); }

std::shared_ptr<const RowMap> AffineMap::make_map() const {
  const Matrix& matrix = options_.matrix;
  require(matrix.rank() == 0 || (matrix.rank() == 2 && matrix.rows() > 0 && matrix.cols() == n_features()),
          "matrix must have a row for each output and ", n_features(), " columns; got shape ",
          matrix.shape());
  require_one_for_each("centre", options_.centre, n_features(), " columns");
  require_one_for_each("scale", options_.scale, n_features(), " columns");
  require_one_for_each("offset", options_.offset, matrix.empty() ? n_features() : matrix.rows(), " outputs");
  return std::make_shared<AffineRows>(n_features(), options_.centre, options_.scale, matrix, options_.offset);
}

}  // namespace patrec
