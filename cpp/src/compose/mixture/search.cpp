#include "compose/mixture/search.hpp"

#include "compose/mixture/kmeans.hpp"
#include "density/gaussian/em/merit.hpp"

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

}  // namespace

em::Merit merit_of(const Fit& fit, const Update& update, SampledData& data) {
  return {
      update.needs_every_component() ? length(failed_components(fit, data.context())) : 0,
      fit.objective() / update.objective_unit() - unearned_likelihood(fit, data.survey(), data.context())};
}

Fit search_start(SampledData& data, const Update& update, Index count, Random& random,
                 const std::vector<Components>& guesses) {
  constexpr Stopping kQuickGains{60, std::nullopt, -kInfinity, 0.06};
  RowsInMemory& sample = data.sample();
  const Index width = sample.dims() + 4;
  const Index cost = sample.rows().rows() * count * width * (update.form() == Scatter::full ? width : 4);
  const Index runs = guesses.empty() ? std::clamp<Index>(20'000'000 / cost, 4, 10) : length(guesses);
  Fit best;
  for (Index run = 0; run < runs; ++run) {
    const DataView rows = run % 2 == 1 ? without_noise(best.components, sample.rows()) : sample.rows();
    const Components guess =
        guesses.empty() ? kmeans_cells(rows, units_for(data, update, run), count, random) : guesses[run];
    Fit fit = run_em(sample, update, start_from(sample, update, guess), kQuickGains);
    if (run == 0 || merit_of(fit, update, data).exceeds(merit_of(best, update, data))) best = std::move(fit);
  }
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
