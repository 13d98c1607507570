#include "density/gaussian/class_gaussians.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "density/gaussian/shrinkage.hpp"
#include "linalg/large.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

// The mean over the first axis, which has an entry for each class.
Array<double> pooled(const Array<double>& values, const Moments& moments) {
  Array<double> mean = linalg::zeros({values.shape().begin() + 1, values.shape().end()});
  const double total_weight = moments.total_weight();
  for (Index k = 0; k < values.rows(); ++k) {
    linalg::check_interrupt_before(mean.size());
    const double share = moments.weights[k] / total_weight;
    const double* own = values.row(k);
    for (Index i = 0; i < mean.size(); ++i) mean[i] += share * own[i];
  }
  return mean;
}

void pool_rows(Array<double>& variances, const Moments& moments) {
  const Array<double> mean = pooled(variances, moments);
  for (Index k = 0; k < variances.rows(); ++k) std::copy(mean.begin(), mean.end(), variances.row(k));
}

// With one row a class the spread within classes cannot be told from that between them, so each gets half.
bool has_single_rows(const Moments& moments) {
  return *std::max_element(moments.weights.begin(), moments.weights.end()) <= 1 &&
         std::all_of(moments.scatter.begin(), moments.scatter.end(), [](double sum) { return sum == 0; });
}

void copy_row(Array<double>& array, Index from, Index to) {
  std::copy(array.row(from), array.row(from + 1), array.row(to));
}

}  // namespace

Scatter scatter_for(CovarianceStructure structure) {
  if (structure.type != CovarianceType::full) return Scatter::diagonal;
  return structure.shared ? Scatter::pooled : Scatter::full;
}

Scatter scatter_to_keep(CovarianceStructure structure, Index n_classes, Index dims) {
  constexpr Index kMostEntries = Index{1} << 16U;
  const Scatter least = scatter_for(structure);
  return least == Scatter::pooled && dims * dims <= kMostEntries / n_classes ? Scatter::full : least;
}

Index rows_per_covariance(const Labels& y, bool is_shared) {
  if (is_shared) return length(y.codes);
  std::vector<Index> counts(y.n_classes());
  for (const std::int32_t code : y.codes) ++counts[code];
  return *std::max_element(counts.begin(), counts.end());
}

FitContext context_from(const Moments& moments, const FitContext& given) {
  if (given.is_measured()) return given;
  const Index dims = moments.dims();
  const Moments squares = moments.reduced(Scatter::diagonal);
  FitContext context;
  std::vector<FitContext> classes(given.class_rows.size());
  for (Index k = 0; k < squares.count(); ++k) {
    const double weight = squares.weights[k];
    if (weight == 0) continue;
    const Vector mean(squares.means.row(k), squares.means.row(k + 1));
    FitContext part{weight, squares.has_gaps(), Vector(dims, weight), mean, mean, mean, Vector(dims)};
    for (Index j = 0; j < dims; ++j) {
      part.observed_weight[j] = squares.observed_weight(k, j);
      if (part.observed_weight[j] > 0) part.variance[j] = squares.scatter(k, j) / part.observed_weight[j];
      if (part.variance[j] != 0) part.maximum[j] = kInfinity;
    }
    if (k < length(classes)) classes[k] = part;
    if (context.is_measured()) part.merge(context);
    context = std::move(part);
  }
  context.grids = given.grids;
  context.class_rows = given.class_rows;
  context.classes = std::move(classes);
  return context;
}

GaussianParameters estimate_classes(const Moments& moments, CovarianceStructure structure,
                                    const FitContext& context) {
  const Vector& weights = moments.weights;
  const Index heaviest = std::max_element(weights.begin(), weights.end()) - weights.begin();
  require(weights[heaviest] > 0, "there must be at least one row of positive weight");
  const bool is_tied = scatter_for(structure) == Scatter::pooled;
  GaussianParameters parameters =
      moments.estimate(is_tied ? CovarianceType::tied : structure.type, constant_columns(context));
  if (structure.shared && !is_tied) share_covariances(parameters, moments);
  if (structure.type == CovarianceType::spherical && has_single_rows(moments)) {
    const double total = std::accumulate(context.variance.begin(), context.variance.end(), 0.0);
    std::fill(parameters.covariances.begin(), parameters.covariances.end(),
              total / 2 / static_cast<double>(moments.dims()));
  }
  for (Index k = 0; k < moments.count(); ++k) {
    if (weights[k] > 0) continue;
    copy_row(parameters.means, heaviest, k);
    if (!is_tied) copy_row(parameters.covariances, heaviest, k);
  }
  return parameters;
}

void share_covariances(GaussianParameters& parameters, const Moments& moments) {
  if (!parameters.has_matrices()) return pool_rows(parameters.covariances, moments);
  parameters.covariances = pooled(parameters.covariances, moments);
  parameters.type = CovarianceType::tied;
}

GaussianParameters estimate_shrunk_classes(const Moments& moments, const ShrunkStructure& recipe,
                                           const FitContext& context) {
  GaussianParameters parameters = estimate_classes(moments, recipe.structure, context);
  if (recipe.shrinkage == 0) return parameters;
  const Vector ranges = column_ranges(context);
  Matrix variances(parameters.count(), parameters.dims());
  for (Index k = 0; k < parameters.count(); ++k) {
    std::copy_n(parameters.variances(k).data(), parameters.dims(), variances.row(k));
  }
  if (has_single_rows(moments)) {
    for (Index at = 0; at < variances.size(); ++at)
      variances[at] = context.variance[at % variances.cols()] / 2;
  }
  if (recipe.trace == ShrinkageTrace::pooled) pool_rows(variances, moments);
  for (Index k = 0; k < parameters.n_covariances(); ++k) {
    shrink(parameters, k, recipe.shrinkage,
           shrinkage_target({variances.row(k), variances.row(k + 1)}, ranges, context));
  }
  return parameters;
}

void keep_smoothed_columns(GaussianParameters& parameters) {
  const Index step = parameters.has_matrices() ? parameters.dims() + 1 : 1;
  const auto is_smoothed = [&](Index column) {
    for (Index k = 0; k < parameters.n_covariances(); ++k) {
      if (!(parameters.covariance(k)[column * step] > 0)) return false;
    }
    return true;
  };
  std::vector<Index>& ignored = parameters.ignored;
  ignored.erase(std::remove_if(ignored.begin(), ignored.end(), is_smoothed), ignored.end());
}

Vector standardising_scales(const GaussianParameters& parameters, Index k) {
  Vector scales = parameters.variances(k);
  for (double& scale : scales) scale = scale > 0 ? std::sqrt(scale) : 1;
  return scales;
}

}  // namespace patrec
