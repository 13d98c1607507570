#include "svm/float_products.hpp"

#include <cmath>

#include "kernels/linear_svm.hpp"
#include "model/pack.hpp"
#include "runtime/constants.hpp"
#include "runtime/parallel.hpp"

namespace patrec::svm {
namespace {

constexpr Index kFewestFloatColumns = 48;

double largest_squared_norm(const KernelSpace& space, const DataView& rows) {
  const Index cols = space.cols;
  Vector norms(rows.rows());
  WorkerScratch<> scratch(cols);
  parallel_blocks(rows.rows(), kTileRows, space.value_cost, [&](Index begin, Index count, int worker) {
    double* const row = scratch[worker];
    for (Index r = begin; r < begin + count; ++r) {
      pack_rows(rows.slice(r, 1), space.centre.data(), row, cols, Missing::reject);
      for (Index j = 0; j < length(space.factors); ++j) row[j] *= space.factors[j];
      norms[r] = kernels::linear_svm().dot(row, row, cols);
    }
  });
  return *std::max_element(norms.begin(), norms.end());
}

}  // namespace

// Roundings are taken as independent. Those of a sum over d columns then come to u sqrt(d) / 4 of its size,
// with u = 2^-24. Rows lie within R of the centre, and a query much farther out has a kernel of nearly 0, so
// a kernel value errs by about u sqrt(d) (gamma R^2 + 1) / 2 at most.
double float_error(const KernelSpace& space, const DataView& rows) {
  const bool squares_fit = space.gamma > 1e-20 && space.gamma < 1e20;
  if (space.kernel != SvmKernel::rbf || space.is_sparse || space.cols < kFewestFloatColumns || !squares_fit)
    return kInfinity;
  return 0x1p-25 * std::sqrt(static_cast<double>(space.cols)) *
         (space.gamma * largest_squared_norm(space, rows) + 1);
}

}  // namespace patrec::svm
