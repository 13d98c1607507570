#include "compose/mixture/kmeans.hpp"
#include "compose/mixture/labelled_rows.hpp"
#include "compose/mixture/runs.hpp"

namespace patrec::mixture {
namespace {

// In turn: standardised columns, whitened ones, and the survey's. Steps count, or a flag would look perfect.
GaussianParameters units_for(SampledData& data, const Update& update, Index run) {
  if (update.type() == CovarianceType::spherical) return data.metric(CovarianceType::spherical);
  const bool is_whitened = run % 3 == 1 && update.form() != Scatter::diagonal;
  GaussianParameters units = data.metric(is_whitened ? CovarianceType::tied : CovarianceType::diag);
  for (Index j = 0; j < units.dims(); ++j)
    units.covariances[is_whitened ? j * (units.dims() + 1) : j] += std::pow(data.context().step(j), 2);
  for (Index j = 0; run % 3 == 2 && j < units.dims(); ++j) units.covariances[j] *= data.survey().plainness[j];
  return units;
}

// Wild rows draw the centres. So far rows, and those of light components, start together or as the noise.
std::optional<Fit> beside_wild_rows(const Components& all, SampledData& data, const Update& update,
                                    Random& random) {
  const DataView& x = data.sample().rows();
  const Index heaviest = std::max_element(all.weights.begin(), all.weights.end()) - all.weights.begin();
  std::vector<std::int32_t> labels = best_components(all, x);
  std::vector<Index> tame;
  for (Index r = 0; r < x.rows(); ++r)
    if (!data.survey().is_far[r] && labels[r] < all.count() &&
        10 * all.weights[labels[r]] > all.weights[heaviest])
      tame.push_back(r);
  const Index count = all.count() - (all.noise ? 0 : 1);
  if (length(tame) == x.rows() || length(tame) <= count || !update.needs_every_component())
    return std::nullopt;
  const Components cells = kmeans_cells(x.select_rows(tame), all.gaussians.select(heaviest), count, random);
  const std::vector<std::int32_t> nearest = best_components(cells, x);
  labels.assign(x.rows(), static_cast<std::int32_t>(count));
  for (const Index r : tame) labels[r] = nearest[r];
  return after_m_step(update, labelled_moments(x, labels, all.count(), update.form(), data.context()), all);
}

}  // namespace

Fit search_start(SampledData& data, const Update& update, Index count, Random& random,
                 const std::vector<Components>& guesses) {
  constexpr Stopping kQuickGains{60, std::nullopt, -kInfinity, 0.06};
  RowsInMemory& sample = data.sample();
  const Index width = sample.dims() + 4;
  const Index cost = sample.rows().rows() * count * width * (update.form() == Scatter::full ? width : 4);
  Fit best;
  const auto enter = [&](Fit fit) {
    fit = run_em(sample, update, std::move(fit), kQuickGains);
    if (!best.moments || merit_of(fit, update, data.survey()).exceeds(merit_of(best, update, data.survey())))
      best = std::move(fit);
  };
  for (const Components& guess : guesses) enter(start_from(sample, update, guess));
  for (Index run = 0; guesses.empty() && run < std::clamp<Index>(20'000'000 / cost, 4, 10); ++run)
    enter(
        start_from(sample, update, kmeans_cells(sample.rows(), units_for(data, update, run), count, random)));
  for (int tries = 0; tries < 2; ++tries)
    if (auto start = beside_wild_rows(best.components, data, update, random)) enter(std::move(*start));
  return best;
}

Fit run_with_recovery(Data& data, const Update& update, Fit start, const Stopping& stopping) {
  Fit fit = run_em(data, update, std::move(start), stopping);
  for (int round = 0; update.needs_every_component() && stopping.max_iter > 0 && round < 3; ++round) {
    const std::vector<Index> failed = failed_components(fit, data.context());
    Moments moments = failed.empty() ? Moments() : *fit.moments;
    const double least = 2 * least_rows(fit.components) / fit.rows_per_weight;
    Index split = 0;
    while (split < length(failed) && moments.split_heaviest(failed[split], least)) ++split;
    if (split == 0) break;
    Fit retry(update.maximise(update.as_start(std::move(moments)), fit.components));
    retry = run_em(data, update, std::move(retry), {stopping.max_iter, stopping.tol});
    if (failed_components(retry, data.context()).size() >= failed.size()) break;
    retry.restarted = fit.restarted + split;
    fit = std::move(retry);
  }
  return fit;
}

}  // namespace patrec::mixture
