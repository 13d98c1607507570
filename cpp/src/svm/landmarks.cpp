#include "svm/landmarks.hpp"

#include "runtime/constants.hpp"

namespace patrec::svm {

Landmarks::Rows Landmarks::indexed(const DataView& rows, std::vector<std::int32_t> classes,
                                   const Vector& variances) {
  SearchOptions options;
  if (!variances.empty() && !rows.is_sparse()) {
    options.metric = Metric::standardized_euclidean;
    options.variances = variances;
  }
  return {NeighborIndex(options, rows, 1), std::move(classes)};
}

void Landmarks::write_closeness(const DataView& x, Index n_classes, const ScoreBlock& out,
                                FunctionRef<Rows()> make) const {
  const Rows& rows = rows_.get(make);
  for (Index c = 0; c < n_classes; ++c) std::fill_n(out.closeness + c * out.stride, x.rows(), -kInfinity);
  rows.index.search(x, rows.index.weight_goal(1), [&](Index query, const Gatherer& answer, int) {
    for (const Neighbor& nearest : answer.neighbors())
      out.closeness[rows.classes[nearest.row] * out.stride + query] =
          -rows.index.space().distance(nearest.key);
  });
}

}  // namespace patrec::svm
