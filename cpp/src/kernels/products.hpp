#pragma once

#include "kernels/dispatch.hpp"

// A panel is one cache line of rows (8 doubles or 16 floats), stored column after column, so that
// SIMD runs across rows. Panels follow each other without gaps.
namespace patrec::kernels {

template <class T>
inline constexpr Index kPanelRows = 64 / sizeof(T);

/// Where column 0 of a row lies among panels; column j is `j * kPanelRows<T>` further on.
template <class T>
constexpr Index panel_offset(Index row, Index cols) {
  const Index lane = static_cast<Index>(static_cast<std::uint64_t>(row) % kPanelRows<T>);
  return (row - lane) * cols + lane;
}

/// Row-major rows against rows in panels. The result for row r and panel row c goes to
/// `out[r * out_stride + c]`, for whole panels. Its bits do not depend on the block's shape.
/// `rows` is read once for every few panels, so it should fit the second-level cache.
template <class T, class Out = T>
struct ProductBlock {
  const T* rows;
  Index n_rows;
  Index row_stride;
  const T* panels;
  Index n_panels;
  Index cols;
  Out* out;
  Index out_stride;
};

template <class T>
struct ProductKernels {
  void (*dot)(const ProductBlock<T>& block);
  void (*dot_to_doubles)(const ProductBlock<T, double>& block);
  /// max(0, |a|^2 + |b|^2 - 2 a.b) from squared norms. This cancels unless the rows are centred.
  void (*squared_distance)(const ProductBlock<T>& block, const T* row_norms, const T* panel_norms);
  /// The squared norm of every row of some panels.
  void (*squared_norms)(const T* panels, Index n_panels, Index cols, T* out);
};

PATREC_KERNEL_TABLE(ProductKernels<double>, products)
PATREC_KERNEL_TABLE(ProductKernels<float>, float_products)

}  // namespace patrec::kernels
