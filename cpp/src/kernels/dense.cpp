#include "kernels/dense.hpp"

#include "kernels/simd.hpp"

// A namespace for each instruction set keeps the linker from mixing their copies of Eigen's templates.
#define PATREC_JOINED(a, b) a##b
#define PATREC_EIGEN_FOR(set) PATREC_JOINED(patrec_eigen_, set)
#define Eigen PATREC_EIGEN_FOR(PATREC_ISA)  // NOLINT(readability-identifier-naming)
// Eigen's path for small products rounds differently according to where the result lies in memory.
#define EIGEN_GEMM_TO_COEFFBASED_THRESHOLD 0
#if defined(__clang__) && defined(__MINGW32__)
// Clang claims an old GCC's name mangling, for which Eigen wraps vectors in a type that its AVX-512 code
// refuses.
#undef __GXX_ABI_VERSION
#define __GXX_ABI_VERSION 1004
#endif
#include <Eigen/Cholesky>
#include <Eigen/Core>

// Eigen sees row-major memory as the column-major transpose, so factors swap, and lower triangles are upper.
namespace patrec::kernels::PATREC_ISA {
namespace {

using View = Eigen::Ref<Eigen::MatrixXd>;
using ConstView = Eigen::Map<const Eigen::MatrixXd, 0, Eigen::OuterStride<>>;

View view(Block<double> block) {
  Eigen::Map<Eigen::MatrixXd, 0, Eigen::OuterStride<>> map(block.data, block.cols, block.rows, block.stride);
  return map;
}
ConstView view(Block<const double> block) { return {block.data, block.cols, block.rows, block.stride}; }

void add_product(Block<double> out, double factor, Block<const double> first, Block<const double> second,
                 Transpose transpose) {
  if (transpose == Transpose::none) view(out).noalias() += factor * view(second) * view(first);
  if (transpose == Transpose::first) view(out).noalias() += factor * view(second) * view(first).transpose();
  if (transpose == Transpose::second) view(out).noalias() += factor * view(second).transpose() * view(first);
}

bool cholesky(Block<double> matrix) {
  View upper = view(matrix);
  return Eigen::LLT<View, Eigen::Upper>(upper).info() == Eigen::Success && upper.diagonal().allFinite();
}

void divide(Block<double> rows, Block<const double> lower, bool transposed) {
  View columns = view(rows);
  const ConstView upper = view(lower);
  if (transposed) {
    upper.transpose().triangularView<Eigen::Lower>().solveInPlace(columns);
  } else {
    upper.triangularView<Eigen::Upper>().solveInPlace(columns);
  }
}

}  // namespace

const DenseKernels dense_table = {add_product, cholesky, divide};

}  // namespace patrec::kernels::PATREC_ISA
