#pragma once

#include "kernels/dispatch.hpp"

// Eigen, compiled for each instruction set. A call runs on one thread and cannot be stopped, so linalg/ cuts
// large problems into blocks.
namespace patrec::kernels {

/// Part of a row-major matrix.
template <class T>
struct Block {
  T* data;
  Index rows;
  Index cols;
  Index stride;

  constexpr Block part(Index top, Index left, Index height, Index width) const {
    return {data + top * stride + left, height, width, stride};
  }
  constexpr operator Block<const T>() const { return {data, rows, cols, stride}; }
};

enum class Transpose : std::uint8_t { none, first, second };

struct DenseKernels {
  /// out += factor * first * second
  void (*add_product)(Block<double> out, double factor, Block<const double> first, Block<const double> second,
                      Transpose transpose);
  /// Overwrites the lower triangle with the Cholesky factor. False if the matrix is not positive definite.
  bool (*cholesky)(Block<double> matrix);
  /// Multiplies `rows` from the right by the inverse of a lower triangle, or by that of its transpose.
  void (*divide)(Block<double> rows, Block<const double> lower, bool transposed);
};

PATREC_KERNEL_TABLE(DenseKernels, dense)

}  // namespace patrec::kernels
