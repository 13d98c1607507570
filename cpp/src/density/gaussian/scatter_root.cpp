#include <algorithm>
#include <cmath>

#include "density/gaussian/moments.hpp"
#include "linalg/large.hpp"
#include "model/pack.hpp"

namespace patrec {

Matrix scatter_root(const DataView& x, Span<const std::int32_t> groups, const double* means) {
  const Index dims = x.cols();
  Matrix root = linalg::zeros({x.rows(), dims});
  std::vector<std::vector<Index>> members(
      groups.empty() ? 1 : *std::max_element(groups.begin(), groups.end()) + 1);
  for (Index r = 0; r < x.rows(); ++r) members[groups.empty() ? 0 : groups[r]].push_back(r);
  parallel_for(length(members), 6 * static_cast<double>(root.size()), [&](Index k, int /*worker*/) {
    // Far from the origin, the rounding of a mean is a good part of an offset from it.
    Vector drift(dims);
    double weight = 0;
    for (const Index r : members[k]) weight += x.weight(r);
    for (const Index r : members[k]) {
      linalg::check_interrupt_at(r);
      pack_rows(x.slice(r, 1), means + k * dims, root.row(r), dims, Missing::reject);
      const double share = x.weight(r) / weight;
      for (Index j = 0; j < dims; ++j) drift[j] += share * root(r, j);
    }
    for (const Index r : members[k]) {
      const double factor = std::sqrt(x.weight(r));
      for (Index j = 0; j < dims; ++j) root(r, j) = factor * (root(r, j) - drift[j]);
    }
  });
  return root;
}

std::vector<Matrix> scatter_roots(const DataView& x, Span<const std::int32_t> groups, const Moments& moments,
                                  bool pooled) {
  std::vector<Matrix> roots;
  roots.push_back(scatter_root(x, groups, moments.means.data()));
  if (pooled) return roots;
  const Matrix all = std::move(roots[0]);
  std::vector<Vector> cells(moments.count());
  for (Index r = 0; r < x.rows(); ++r)
    cells[groups[r]].insert(cells[groups[r]].end(), all.row(r), all.row(r + 1));
  roots.resize(cells.size());
  for (Index k = 0; k < length(roots); ++k) {
    const Shape shape{length(cells[k]) / x.cols(), x.cols()};
    roots[k] = Matrix::from_values(shape, std::move(cells[k]));
  }
  return roots;
}

}  // namespace patrec
