#include "compose/mixture/recovery.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "density/gaussian/em/merit.hpp"

namespace patrec::mixture {
namespace {

constexpr int kRecoveryRounds = 3;

// The halves lie a deviation apart, along the column in which the donor is widest for that column's scale.
void split(const Components& components, const FitContext& context, Index donor, Index taker,
           Moments& moments) {
  const Vector variances = components.gaussians.variances(donor);
  const auto width = [&](Index j) { return variances[j] > 0 ? variances[j] / context.variance[j] : 0; };
  Index widest = 0;
  for (Index j = 1; j < moments.dims(); ++j) widest = width(j) > width(widest) ? j : widest;
  moments.weights[taker] = moments.weights[donor] /= 2;
  std::copy_n(moments.means.row(donor), moments.dims(), moments.means.row(taker));
  moments.means(taker, widest) += std::sqrt(variances[widest]) / 2;
  moments.means(donor, widest) -= std::sqrt(variances[widest]) / 2;
  const Index size = moments.form == Scatter::pooled ? 0 : moments.scatter.size() / moments.count();
  for (Index i = 0; i < size; ++i) moments.scatter[taker * size + i] = moments.scatter[donor * size + i] /= 2;
}

}  // namespace

Fit run_with_recovery(Data& data, const Update& update, Fit start, const Stopping& stopping) {
  Fit fit = run_em(data, update, std::move(start), stopping);
  for (int round = 0; update.needs_every_component() && stopping.max_iter > 0 && round < kRecoveryRounds;
       ++round) {
    const std::vector<Index> failed = failed_components(fit, data.context());
    if (failed.empty()) break;
    Moments moments = *fit.moments;
    Vector spare = moments.weights;
    for (const Index k : failed) spare[k] = 0;
    Index restarted = 0;
    for (; restarted < length(failed); ++restarted) {
      const Index donor = std::max_element(spare.begin(), spare.end()) - spare.begin();
      if (std::exchange(spare[donor], 0) * fit.rows_per_weight <= 2 * least_rows(fit.components)) break;
      split(fit.components, data.context(), donor, failed[restarted], moments);
    }
    if (restarted == 0) break;
    Fit retry(update.maximise(update.as_start(std::move(moments)), fit.components));
    retry = run_em(data, update, std::move(retry), {stopping.max_iter, stopping.tol});
    if (failed_components(retry, data.context()).size() >= failed.size()) break;
    retry.restarted = fit.restarted + restarted;
    fit = std::move(retry);
  }
  return fit;
}

}  // namespace patrec::mixture
