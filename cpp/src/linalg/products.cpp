#include <algorithm>

#include "linalg/large.hpp"
#include "linalg/linalg.hpp"
#include "runtime/fail.hpp"

namespace patrec::linalg {
namespace {

// A task makes one square of the product, a piece of the factors at a time.
constexpr Index kSquare = 192;
constexpr Index kDepth = 4096;

// The rows of a matrix, or its columns.
struct Lines {
  Index count() const { return are_rows ? matrix.rows() : matrix.cols(); }
  Index size() const { return are_rows ? matrix.cols() : matrix.rows(); }
  /// The lines that one task takes, so that all tasks take about as many.
  Index step() const {
    const Index least_tasks = count() >= 48 && size() >= 512 ? 2 : 1;
    return round_up(ceil_div(count(), std::max(ceil_div(count(), kSquare), least_tasks)), 8);
  }

  kernels::Block<const double> piece(Index first, Index start) const {
    const kernels::Block<const double> whole{matrix.data(), matrix.rows(), matrix.cols(), matrix.cols()};
    const Index lines = std::min(step(), count() - first);
    const Index depth = std::min(kDepth, size() - start);
    return are_rows ? whole.part(first, start, lines, depth) : whole.part(start, first, depth, lines);
  }

  const Matrix& matrix;
  bool are_rows;
};

}  // namespace

Matrix multiply(const Matrix& first, const Matrix& second, Transpose transpose) {
  const Lines left{first, transpose != Transpose::first};
  const Lines right{second, transpose == Transpose::second};
  require(left.size() == right.size(), "cannot multiply shapes ", first.shape(), " and ", second.shape());
  const bool is_symmetric = &first == &second && transpose != Transpose::none;
  Matrix product = zeros({left.count(), right.count()});
  if (product.empty()) return product;
  const kernels::Block<double> whole{product.data(), product.rows(), product.cols(), product.cols()};
  const Index across = ceil_div(right.count(), right.step());
  const double cost = static_cast<double>(product.size()) * static_cast<double>(left.size());
  parallel_for(ceil_div(left.count(), left.step()) * across, cost, [&](Index task, int /*worker*/) {
    const Index top = task / across * left.step();
    const Index side = task % across * right.step();
    if (is_symmetric && side > top) return;
    const auto square = whole.part(top, side, std::min(left.step(), whole.rows - top),
                                   std::min(right.step(), whole.cols - side));
    for (Index start = 0; start < left.size(); start += kDepth) {
      if (start > 0) check_interrupt();
      kernels::dense().add_product(square, 1, left.piece(top, start), right.piece(side, start), transpose);
    }
  });
  if (is_symmetric) mirror_lower(product.data(), product.rows());
  return product;
}

Matrix transposed(const Matrix& matrix) {
  Matrix result = zeros({matrix.cols(), matrix.rows()});
  constexpr Index kBand = 8;
  for (Index top = 0; top < matrix.rows(); top += kBand) {
    check_interrupt_before(top * matrix.cols());
    for (Index j = 0; j < matrix.cols(); ++j) {
      for (Index i = top; i < std::min(top + kBand, matrix.rows()); ++i) result(j, i) = matrix(i, j);
    }
  }
  return result;
}

}  // namespace patrec::linalg
