#include "kernels/rows.hpp"

#include "kernels/quotient.hpp"
#include "kernels/strips.hpp"

namespace patrec::kernels::PATREC_ISA {
namespace {

using RowVec = Wide<double>;

PATREC_INLINE RowVec size_of(RowVec value) { return max(value, splat<RowVec>(0.0) - value); }

void standardise(const double* row, Index cols, const double* centre, const double* scale,
                 const double* reciprocals, double* out) {
  Index j = 0;
  for (; j + kWide <= cols; j += kWide) {
    const RowVec value = centre != nullptr ? load_wide(row + j) - load_wide(centre + j) : load_wide(row + j);
    store(out + j, scale == nullptr ? value
                   : reciprocals == nullptr
                       ? value / load_wide(scale + j)
                       : quotient(value, load_wide(scale + j), load_wide(reciprocals + j)));
  }
  for (; j < cols; ++j) {
    const double value = centre != nullptr ? row[j] - centre[j] : row[j];
    out[j] = scale != nullptr ? value / scale[j] : value;
  }
}

void divide(const double* row, Index cols, double divisor, double* out) {
  const RowVec reciprocal = splat<RowVec>(1 / divisor);
  Index j = 0;
  for (; has_safe_reciprocal(divisor) && j + kWide <= cols; j += kWide)
    store(out + j, quotient(load_wide(row + j), splat<RowVec>(divisor), reciprocal));
  for (; j < cols; ++j) out[j] = row[j] / divisor;
}

// Each sum waits for its last product, so as many as there are registers for run side by side.
void dot(const double* row, Index cols, const double* panels, Index n_panels, double* out) {
  constexpr Index kLine = 8;
  constexpr int kInPanel = kLine / kWide;
  constexpr int kMostPanels = kRegisters * 3 / 4 / kInPanel < 8 ? kRegisters * 3 / 4 / kInPanel : 8;
  for (Index first = 0; first < n_panels; first += kMostPanels) {
    with_constant<kMostPanels>(n_panels - first, [&](auto count) PATREC_INLINE_LAMBDA {
      constexpr int kSums = decltype(count)::value * kInPanel;
      const double* line = panels + first * kLine * cols;
      RowVec sums[kSums];
      PATREC_UNROLL
      for (RowVec& sum : sums) sum = splat<RowVec>(0.0);
      for (Index j = 0; j < cols; ++j, line += kLine) {
        const RowVec value = splat<RowVec>(row[j]);
        PATREC_UNROLL
        for (int v = 0; v < kSums; ++v)
          sums[v] = fma(value, load_wide(line + v / kInPanel * kLine * cols + v % kInPanel * kWide), sums[v]);
      }
      PATREC_UNROLL
      for (int v = 0; v < kSums; ++v) store(out + first * kLine + v * kWide, sums[v]);
    });
  }
}

bool is_outside(const double* row, Index cols, const double* low, const double* high) {
  Index j = 0;
  for (; j + kWide <= cols; j += kWide) {
    if (any((load_wide(row + j) < load_wide(low + j)) | (load_wide(high + j) < load_wide(row + j))))
      return true;
  }
  for (; j < cols; ++j) {
    if (row[j] < low[j] || high[j] < row[j]) return true;
  }
  return false;
}

/// Folds the row, padded with zeros, into one vector.
template <class Add>
PATREC_INLINE RowVec folded(const double* row, Index cols, const Add& add) {
  RowVec total = splat<RowVec>(0.0);
  Index j = 0;
  for (; j + kWide <= cols; j += kWide) total = add(total, load_wide(row + j));
  if (j == cols) return total;
  double tail[kWide] = {};
  for (Index lane = 0; j + lane < cols; ++lane) tail[lane] = row[j + lane];
  return add(total, load_wide(tail));
}

double sum_of_squares(const double* row, Index cols) {
  return sum_of(folded(row, cols,
                       [](RowVec sum, RowVec value) PATREC_INLINE_LAMBDA { return fma(value, value, sum); }));
}

double sum_of_sizes(const double* row, Index cols) {
  return sum_of(
      folded(row, cols, [](RowVec sum, RowVec value) PATREC_INLINE_LAMBDA { return sum + size_of(value); }));
}

double largest_size(const double* row, Index cols) {
  return max_of(folded(
      row, cols, [](RowVec top, RowVec value) PATREC_INLINE_LAMBDA { return max(top, size_of(value)); }));
}

}  // namespace

const RowKernels along_rows_table = {standardise,    divide,       dot,         is_outside,
                                     sum_of_squares, sum_of_sizes, largest_size};

}  // namespace patrec::kernels::PATREC_ISA
