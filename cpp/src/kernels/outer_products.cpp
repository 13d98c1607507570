#include "kernels/outer_products.hpp"

#include "kernels/panel_block.hpp"

namespace patrec::kernels::PATREC_ISA {
namespace {

template <class T>
struct Job {
  const T* rows;
  Index count;
  Index step;
  double* sums;
  Index stride;
};

template <class S, int kHeight, class T>
PATREC_NO_INLINE void add_block(const Job<T>& job, Index top, Index left) {
  double* sums = job.sums + top * job.stride + left;
  PATREC_UNROLL
  for (int i = 0; i < kHeight; ++i) {
    PATREC_UNROLL
    for (Index j = 0; j < S::kRows; j += 8) prefetch(sums + i * job.stride + j);
  }
  PanelBlock<S, kHeight> block;
  block.clear();
  block.add_products(job.rows + top, job.step, job.rows + left, job.step, job.count);
  block.add_to(sums, job.stride);
}

/// `width` columns from `left`, in whole vectors unless those would pass the end of a row.
template <int kHeight, class T>
PATREC_INLINE void add_band(const Job<T>& job, Index top, Index left, Index width) {
  constexpr Index kStep = kWideLanes<T>;
  Index vectors = ceil_div(width, kStep);
  if constexpr (kStep > kProductPadding<T>) {
    if (left + vectors * kStep > job.stride)
      add_block<Strip<Vec, 1>, kHeight>(job, top, left + --vectors * kStep);
    if (vectors == 0) return;
  }
  with_constant<kBlockVecs>(vectors, [&](auto count) {
    add_block<Strip<Wide<T>, decltype(count)::value>, kHeight>(job, top, left);
  });
}

template <class T>
void add(const T* rows, Index count, Index dims, double* sums) {
  constexpr Index kWidth = kBlockVecs * kWideLanes<T>;
  const Job<T> job{rows, count, spread_stride<T>(dims), sums, round_up(dims, kProductPadding<T>)};
  // A band of columns stays in the first-level cache while the later ones pass by it.
  for (Index left = 0; left < dims; left += kWidth) {
    Index top = left;
    for (; top + kPanelHeight <= dims; top += kPanelHeight)
      add_band<kPanelHeight>(job, top, left, lesser(top + kPanelHeight - left, kWidth));
    for (; top < dims; ++top) add_band<1>(job, top, left, lesser(top + 1 - left, kWidth));
  }
}

}  // namespace

const OuterProductKernels<double> outer_products_table = {add};
const OuterProductKernels<float> float_outer_products_table = {add};

}  // namespace patrec::kernels::PATREC_ISA
