#include "kernels/products.hpp"

#include "kernels/simd.hpp"

namespace patrec::kernels::PATREC_ISA {
namespace {

// The sums of a tile of rows by panels, with their operands, fill the registers.
#if defined(PATREC_ISA_AVX512)
constexpr int kProductRows = 8, kProductPanels = 3;
#elif defined(PATREC_ISA_AVX2)
constexpr int kProductRows = 6, kProductPanels = 1;
#else
constexpr int kProductRows = 2, kProductPanels = 1;
#endif

template <class T, class Out>
PATREC_INLINE void store_as(Out* out, Wide<T> values) {
  if constexpr (std::is_same_v<T, Out>) {
    store(out, values);
  } else {
    store(out, low_half(values));
    store(out + kWideLanes<double>, high_half(values));
  }
}

/// Stores `finish(products, row, first panel row)` for kRows rows and kPanels panels.
template <int kRows, int kPanels, class T, class Out, class Finish>
PATREC_INLINE void write_tile(const ProductBlock<T, Out>& block, Index row, Index first,
                              const Finish& finish) {
  constexpr int kInPanel = kPanelRows<T> / kWideLanes<T>;
  constexpr int kVectors = kPanels * kInPanel;
  const T* const rows = block.rows + row * block.row_stride;
  const T* panel = block.panels + first * block.cols;
  Wide<T> sums[kRows * kVectors];
  PATREC_UNROLL
  for (Wide<T>& sum : sums) sum = broadcast_wide(T{});
  PATREC_UNROLL_BY_FOUR
  for (Index j = 0; j < block.cols; ++j, panel += kPanelRows<T>) {
    Wide<T> others[kVectors];
    if constexpr (kPanels == 1) prefetch(panel + 16 * kPanelRows<T>);
    PATREC_UNROLL
    for (int v = 0; v < kVectors; ++v)
      others[v] = load_wide(panel + v / kInPanel * kPanelRows<T> * block.cols + v % kInPanel * kWideLanes<T>);
    PATREC_UNROLL
    for (int r = 0; r < kRows; ++r) {
      const Wide<T> value = broadcast_wide(rows[r * block.row_stride + j]);
      PATREC_UNROLL
      for (int v = 0; v < kVectors; ++v)
        sums[r * kVectors + v] = fma(value, others[v], sums[r * kVectors + v]);
    }
  }
  PATREC_UNROLL
  for (int i = 0; i < kRows * kVectors; ++i) {
    const Index own = row + i / kVectors;
    const Index other = first + i % kVectors * kWideLanes<T>;
    store_as<T>(block.out + own * block.out_stride + other, finish(sums[i], own, other));
  }
}

template <int kPanels, class T, class Out, class Finish>
PATREC_INLINE void write_panels(const ProductBlock<T, Out>& block, Index first, const Finish& finish) {
  Index row = 0;
  for (; row + kProductRows <= block.n_rows; row += kProductRows)
    write_tile<kProductRows, kPanels>(block, row, first, finish);
  for (; row + 2 <= block.n_rows; row += 2) write_tile<2, kPanels>(block, row, first, finish);
  if (row < block.n_rows) write_tile<1, kPanels>(block, row, first, finish);
}

template <class T, class Out, class Finish>
PATREC_INLINE void write_block(const ProductBlock<T, Out> block, const Finish& finish) {
  Index p = 0;
  for (; p + kProductPanels <= block.n_panels; p += kProductPanels)
    write_panels<kProductPanels>(block, p * kPanelRows<T>, finish);
  if constexpr (kProductPanels > 1) {
    for (; p < block.n_panels; ++p) write_panels<1>(block, p * kPanelRows<T>, finish);
  }
}

template <class T, class Out>
void dot(const ProductBlock<T, Out>& block) {
  write_block(block, [](auto products, Index, Index) { return products; });
}

template <class T>
void squared_distance(const ProductBlock<T>& block, const T* row_norms, const T* panel_norms) {
  write_block(block, [=](auto products, Index row, Index first) {
    const auto norms = broadcast_wide(row_norms[row]) + load_wide(panel_norms + first);
    return max(fnma(broadcast_wide(T{2}), products, norms), broadcast_wide(T{}));
  });
}

template <class T>
void squared_norms(const T* panels, Index n_panels, Index cols, T* out) {
  constexpr Index kHalf = kPanelRows<T> / 2;
  for (Index p = 0; p < n_panels; ++p, out += kPanelRows<T>) {
    auto low = broadcast(T{});
    auto high = low;
    for (Index j = 0; j < cols; ++j, panels += kPanelRows<T>) {
      low = fma(load(panels), load(panels), low);
      high = fma(load(panels + kHalf), load(panels + kHalf), high);
    }
    store(out, low);
    store(out + kHalf, high);
  }
}

}  // namespace

const ProductKernels<double> products_table = {dot<double, double>, dot<double, double>,
                                               squared_distance<double>, squared_norms<double>};
const ProductKernels<float> float_products_table = {dot<float, float>, dot<float, double>,
                                                    squared_distance<float>, squared_norms<float>};

}  // namespace patrec::kernels::PATREC_ISA
