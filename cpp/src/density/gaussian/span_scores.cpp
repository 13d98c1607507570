#include "density/gaussian/span_scores.hpp"

#include <cmath>

#include "linalg/linalg.hpp"
#include "linalg/views.hpp"
#include "model/pack.hpp"
#include "runtime/constants.hpp"
#include "runtime/parallel.hpp"

namespace patrec {

using linalg::as_array;
using linalg::Transpose;

SpanScores::SpanScores(const DataView& x, const Labels& y, const Moments& moments,
                       const ShrunkStructure& recipe, const FitContext& context, const DataView& queries)
    : n_classes_(y.n_classes()), n_queries_(queries.rows()) {
  const bool is_shared = recipe.structure.shared;
  const GaussianParameters targets =
      estimate_shrunk_classes(moments, {{CovarianceType::diag, is_shared}, 1, recipe.trace}, context);
  std::vector<Matrix> roots = scatter_roots(x, y.codes, moments, is_shared);
  const Matrix rows = copy_rows(queries, Missing::reject);
  std::vector<Index> present;
  for (Index k = 0; k < n_classes_; ++k) {
    if (moments.weights[k] > 0) present.push_back(k);
  }
  parts_.resize(is_shared ? 1 : present.size());
  parallel_for(length(parts_), 8 * static_cast<double>(rows.size() * x.rows()), [&](Index i, int /*worker*/) {
    const Index k = present[i];
    Matrix& root = roots[is_shared ? 0 : k];
    as_array(root) /= std::sqrt(is_shared ? moments.total_weight() : moments.weights[k]);
    parts_[i] = part_of(std::move(root), targets.variances(k), moments.means,
                        is_shared ? present : std::vector<Index>{k}, rows);
  });
}

SpanScores::Part SpanScores::part_of(Matrix root, const Vector& target, const Matrix& means,
                                     std::vector<Index> classes, const Matrix& queries) {
  const Index count = length(classes);
  const auto is_used = as_array(target) > 0.0;
  const linalg::RowArray scales = is_used.select(as_array(target).rsqrt(), 0.0);
  Matrix points(queries.rows() + count, queries.cols());
  auto all = as_array(points);
  all.topRows(queries.rows()) = as_array(queries);
  for (Index i = 0; i < count; ++i) all.row(queries.rows() + i) = as_array(means).row(classes[i]);
  all = (all.rowwise() - as_array(means).row(classes[0])).rowwise() * scales;
  as_array(root).rowwise() *= scales;

  linalg::Eigensystem axes =
      linalg::symmetric_eigen(linalg::multiply(root, root, Transpose::second).data(), root.rows());
  Part part{
      std::move(classes),
      static_cast<double>(is_used.count()),
      is_used.select(as_array(target), 1.0).log().sum(),
      std::move(axes.values),
      linalg::multiply(linalg::multiply(points, root, Transpose::second), axes.vectors, Transpose::second),
      Matrix(count, queries.rows())};
  for (Index i = 0; i < count; ++i) {
    for (Index r = 0; r < queries.rows(); ++r)
      part.distances(i, r) = (all.row(r) - all.row(queries.rows() + i)).square().sum();
  }
  return part;
}

Matrix SpanScores::log_densities(double shrinkage) const {
  Matrix scores = Matrix::filled({n_classes_, n_queries_}, -kInfinity);
  for (const Part& part : parts_) {
    const linalg::RowArray variances = (1 - shrinkage) * as_array(part.values).max(0.0) + shrinkage;
    const linalg::RowArray relief = (1 - shrinkage) / variances;
    const double log_volume = part.log_volume + part.columns * (kLogTwoPi + std::log(shrinkage)) +
                              (variances / shrinkage).log().sum();
    const auto places = as_array(part.places);
    for (Index i = 0; i < length(part.classes); ++i) {
      for (Index r = 0; r < n_queries_; ++r) {
        const double explained = ((places.row(r) - places.row(n_queries_ + i)).square() * relief).sum();
        scores(part.classes[i], r) = -(log_volume + (part.distances(i, r) - explained) / shrinkage) / 2;
      }
    }
  }
  return scores;
}

}  // namespace patrec
