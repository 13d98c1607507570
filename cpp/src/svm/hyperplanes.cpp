#include "svm/hyperplanes.hpp"

#include <cmath>

#include "kernels/counts.hpp"
#include "model/pack.hpp"
#include "runtime/huge_pages.hpp"
#include "svm/machines.hpp"
#include "svm/sparse_lines.hpp"

namespace patrec::svm {
namespace {

constexpr Index kMostCopiedWeights = Index{1} << 23;

/// As many packed rows as stay in the first-level cache.
Index dense_rows_at_once(Index cols) { return std::clamp<Index>(2048 / cols, 1, kTileRows); }

}  // namespace

Hyperplanes::Hyperplanes(Matrix weights, Vector centre)
    : weights_(std::move(weights)),
      centre_(std::move(centre)),
      at_origin_(round_up(weights_.rows(), kernels::kPadding)) {
  for (Index m = 0; m < weights_.rows(); ++m) {
    at_origin_[m] = -kernels::linear_svm().dot(centre_.data(), weights_.row(m), length(centre_));
  }
}

ScoringPlan Hyperplanes::plan() const {
  return {kTileRows, std::max(dense_rows_at_once(weights_.cols()) * weights_.cols(), length(at_origin_)),
          2 * static_cast<double>(weights_.size())};
}

void Hyperplanes::add_outputs(const DataView& rows, double* out, double* scratch) const {
  if (rows.is_sparse()) return add_sparse_outputs(rows, out, scratch);
  const Index cols = weights_.cols();
  const Index stride = output_stride(rows.rows());
  const auto dot = kernels::linear_svm().dot;
  for (Index first = 0; first < rows.rows(); first += dense_rows_at_once(cols)) {
    const Index count = std::min(dense_rows_at_once(cols), rows.rows() - first);
    pack_rows(rows.slice(first, count), centre_.empty() ? nullptr : centre_.data(), scratch, cols,
              Missing::reject);
    for (Index m = 0; m < weights_.rows(); ++m) {
      const double* const normal = weights_.row(m);
      for (Index r = 0; r < count; ++r) out[m * stride + first + r] += dot(scratch + r * cols, normal, cols);
    }
  }
}

void Hyperplanes::add_sparse_outputs(const DataView& rows, double* out, double* sums) const {
  const SparseLines lines(rows);
  const Index stride = output_stride(rows.rows());
  for (Index r = 0; r < rows.rows(); ++r) {
    const kernels::SparseLine& line = lines[r];
    std::copy(at_origin_.begin(), at_origin_.end(), sums);
    if (weights_.rows() == 1 || weights_.size() > kMostCopiedWeights) {
      for (Index m = 0; m < weights_.rows(); ++m)
        sums[m] += kernels::linear_svm().dot_sparse(line, weights_.row(m));
    } else {
      kernels::counts().add_scaled_rows(by_column().data(), length(at_origin_), line.indices, line.values,
                                        line.size, sums);
    }
    if (!std::isfinite(sums[0])) lines.require_finite(r);
    for (Index m = 0; m < weights_.rows(); ++m) out[m * stride + r] += sums[m];
  }
}

const Buffer<>& Hyperplanes::by_column() const {
  return by_column_.get([&] {
    const Index width = length(at_origin_);
    Buffer<> table(weights_.cols() * width);
    prefer_huge_pages(table.data(), weights_.cols() * width * Index{sizeof(double)});
    for (Index j = 0; j < weights_.cols(); ++j) {
      for (Index m = 0; m < width; ++m) table[j * width + m] = m < weights_.rows() ? weights_(m, j) : 0;
    }
    return table;
  });
}

}  // namespace patrec::svm
