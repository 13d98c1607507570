#include <algorithm>

#include "linalg/large.hpp"
#include "linalg/linalg.hpp"

namespace patrec::linalg {
namespace {

constexpr Index kPanel = 96;
constexpr Index kTaskCost = 600'000'000;

}  // namespace

// Panel by panel, so that a factorisation of thousands of columns is parallel and can be stopped.
bool cholesky(double* matrix, Index n) {
  const kernels::DenseKernels& eigen = kernels::dense();
  const kernels::Block<double> whole{matrix, n, n, n};
  for (Index start = 0; start < n; start += kPanel) {
    const Index width = std::min(kPanel, n - start);
    const auto pivot = whole.part(start, start, width, width);
    if (!eigen.cholesky(pivot)) return false;
    const Index rest = start + width;
    if (rest == n) break;
    const auto below = [&](Index begin, Index count) {
      return whole.part(rest + begin, start, count, width);
    };
    parallel_blocks(n - rest, kPanel, static_cast<double>(width * width),
                    [&](Index begin, Index count, int) { eigen.divide(below(begin, count), pivot, true); });
    parallel_blocks(n - rest, kPanel, static_cast<double>(width * (n - rest)),
                    [&](Index begin, Index count, int) {
                      eigen.add_product(whole.part(rest + begin, rest, count, begin + count), -1,
                                        below(begin, count), below(0, begin + count), Transpose::second);
                    });
  }
  for (Index i = 0; i < n; ++i) std::fill(matrix + i * n + i + 1, matrix + (i + 1) * n, 0.0);
  return true;
}

void invert_lower(const double* lower, Index n, double* inverse) {
  if (n == 0) return;
  // A task cannot be stopped, and costs n^2 operations for each of its rows.
  const Index rows = std::clamp<Index>(kTaskCost / (n * n), 4, kPanel);
  parallel_blocks(n, rows, static_cast<double>(n * n) / 3, [&](Index begin, Index count, int) {
    const Index end = begin + count;
    std::fill_n(inverse + begin * n, count * n, 0.0);
    for (Index i = begin; i < end; ++i) inverse[i * n + i] = 1;
    kernels::dense().divide({inverse + begin * n, count, end, n}, {lower, end, end, n}, false);
  });
}

}  // namespace patrec::linalg
