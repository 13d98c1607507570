// Gaussian classifiers whose full covariances rest on far fewer rows than columns.

#include <algorithm>
#include <cmath>

#include "density/gaussian/borrowing.hpp"
#include "density/gaussian/class_gaussians.hpp"
#include "density/gaussian/classifier_state.hpp"
#include "linalg/large.hpp"
#include "linalg/linalg.hpp"
#include "linalg/views.hpp"

namespace patrec {
namespace {

void append_rows(Matrix& matrix, const double* rows, Index count) {
  Vector cells = matrix.values();
  cells.insert(cells.end(), rows, rows + count * matrix.cols());
  matrix = Matrix::from_values({matrix.rows() + count, matrix.cols()}, std::move(cells));
}

}  // namespace

bool GaussianClassifierBase::suits_low_rank(const Moments& moments, const Settings& settings, Index n_rows,
                                            const FitContext& context) const {
  if (settings.structure.type != CovarianceType::full || moments.has_gaps() || binds_covariances())
    return false;
  if (!LowRankGaussians::suits(n_rows, moments.dims())) return false;
  if (settings.structure.shared)
    return n_classes() <= moments.dims() && LowRankGaussians::suits(moments, n_rows);
  return unregularised_share() < 1 || !context.lent_variance.empty() ||
         *std::max_element(settings.shrinkages.begin(), settings.shrinkages.end()) > 0;
}

void GaussianClassifierBase::adopt_low_rank(Moments moments, std::vector<Matrix> roots,
                                            Span<const std::int32_t> owners, Settings settings,
                                            const FitContext& context) {
  const bool is_shared = settings.structure.shared;
  const auto fitted = std::make_shared<Fitted>();
  GaussianParameters& parameters = fitted->parameters =
      estimate(moments, {{CovarianceType::diag, is_shared}, settings.shrinkages}, context);
  fitted->has_borrowed = !context.lent_variance.empty();
  Repairs repairs;
  for (Index k = 0; k < length(roots); ++k) {
    LowRankGaussians::Spread spread{roots[k].empty() ? Matrix(1, n_features()) : std::move(roots[k]), {}};
    const double weight = is_shared ? moments.total_weight() : moments.weights[k];
    const double own_share =
        unregularised_share() * (1 - borrowed_share(parameters, k, moments.weights, context));
    for (Index r = 0; r < spread.deviations.rows(); ++r) {
      const double kept = (1 - settings.shrinkages[is_shared && !owners.empty() ? owners[r] : k]) * own_share;
      spread.shares.push_back(weight > 0 ? kept / weight : 0);
    }
    GaussianParameters own = is_shared ? parameters : parameters.select(k);
    Repairs own_repairs;
    fitted->low_ranks.push_back(LowRankGaussians::regularised(own, std::move(spread), context, own_repairs));
    std::copy(own.covariances.begin(), own.covariances.end(), parameters.covariances.row(k));
    if (!own_repairs.floored.empty()) repairs.floored.push_back(k);
    if (!own_repairs.singular.empty()) repairs.singular.push_back(k);
  }
  fitted->settings = std::move(settings);
  if (fixed_structure() || keeps_choice()) fitted->moments = std::move(moments);
  publish(fitted, std::move(repairs));
}

Moments GaussianClassifierBase::moments_of_low_rank() const {
  const std::vector<LowRankGaussians>& roots = fitted_->roots();
  const Index dims = n_features();
  require_room_for_covariances(length(roots), dims);
  const bool is_shared = fitted_->settings.structure.shared;
  Moments moments{is_shared ? Scatter::pooled : Scatter::full, fitted_->moments->weights,
                  fitted_->moments->means,
                  linalg::zeros(is_shared ? Shape{dims, dims} : Shape{length(roots), dims, dims})};
  for (Index k = 0; k < length(roots); ++k) {
    const Matrix& root = roots[k].spread().deviations;
    const Matrix scatter = linalg::multiply(root, root, linalg::Transpose::first);
    std::copy(scatter.begin(), scatter.end(), moments.scatter.data() + k * dims * dims);
  }
  return moments;
}

// The root of merged scatter is both roots, and a row for the way between the two means.
bool GaussianClassifierBase::extend_low_rank(const DataView& x, const Labels& y, const FitContext& given) {
  const Moments batch = group_moments(x, y.codes, n_classes(), Scatter::diagonal, Missing::allow);
  if (batch.has_gaps()) return false;
  Settings settings = streaming_settings();
  const bool is_shared = settings.structure.shared;
  if (is_shared != fitted_->settings.structure.shared ||
      !LowRankGaussians::suits(rows_per_covariance(y, is_shared), x.cols()))
    return false;
  std::vector<Matrix> roots = scatter_roots(x, y.codes, batch, is_shared);
  Moments moments = *fitted_->moments;
  for (Index k = 0; k < n_classes(); ++k) {
    const double weight = moments.weights[k] * (batch.weights[k] / (moments.weights[k] + batch.weights[k]));
    if (!(weight > 0)) continue;
    const linalg::RowArray way =
        std::sqrt(weight) * (linalg::as_array(batch.means).row(k) - linalg::as_array(moments.means).row(k));
    append_rows(roots[is_shared ? 0 : k], way.data(), 1);
  }
  Index most_rows = 0;
  for (Index k = 0; k < length(roots); ++k) {
    const Matrix& earlier = fitted_->low_ranks[k].spread().deviations;
    append_rows(roots[k], earlier.data(), earlier.rows());
    most_rows = std::max(most_rows, roots[k].rows());
  }
  moments.merge(batch);
  const FitContext context = context_for(moments, given);
  if (!suits_low_rank(moments, settings, most_rows, context)) return false;
  adopt_low_rank(std::move(moments), std::move(roots), {}, std::move(settings), context);
  return true;
}

void GaussianClassifierBase::renumber_low_rank(const ClassChange& change, const FitContext& given) {
  const Moments& before = *fitted_->moments;
  Moments moments = before.renumbered(change);
  std::vector<Matrix> roots;
  roots.reserve(fitted_->low_ranks.size());
  for (const LowRankGaussians& own : fitted_->low_ranks) roots.push_back(own.spread().deviations);
  if (fitted_->settings.structure.shared) {
    // The root cannot tell the classes apart, so each is given its share of what is left.
    linalg::as_array(roots[0]) *= std::sqrt(moments.total_weight() / before.total_weight());
    const linalg::RowArray variances =
        linalg::as_array(before.scatter).colwise().sum() / before.total_weight();
    for (Index k = 0; k < n_classes(); ++k)
      linalg::as_array(moments.scatter).row(k) = moments.weights[k] * variances;
    if (n_classes() > n_features()) {
      const Moments pooled{Scatter::pooled, moments.weights, moments.means,
                           linalg::multiply(roots[0], roots[0], linalg::Transpose::first)};
      return finish(pooled.state(), given);
    }
  } else {
    roots = change.applied_to(roots);
  }
  const FitContext context = context_for(moments, given);
  Settings settings = streaming_settings();
  settings.structure = fitted_->settings.structure;
  adopt_low_rank(std::move(moments), std::move(roots), {}, std::move(settings), context);
}

}  // namespace patrec
