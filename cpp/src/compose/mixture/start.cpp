#include "compose/mixture/start.hpp"

#include "compose/mixture/kmeans.hpp"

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

Components guess_as_asked(SampledData& data, const Update& update, Index count, Random& random) {
  const MixtureOptions& options = data.options();
  const GaussianParameters natural = units_for(data, update, 0);
  const GaussianParameters& units =
      options.init_params == MixtureStart::automatic ? natural : data.metric(CovarianceType::spherical);
  if (!options.means_init.empty()) return partition(options.means_init, units);
  if (count == 1) return around(units.means, units, 1);
  const DataView& rows = data.sample().rows();
  switch (options.init_params) {
    case MixtureStart::random: return around(means_of_random_rows(rows, units, count, random), natural, 1);
    case MixtureStart::random_from_data: return partition(random_rows(rows, units, count, random), units);
    case MixtureStart::kmeans_plus_plus: return partition(spread_out_rows(rows, units, count, random), units);
    default: return kmeans_cells(rows, units, count, random);
  }
}

Fit after_m_step(const Update& update, Moments moments, const Components& guess) {
  moments = update.as_start(std::move(moments));
  Fit start(update.maximise(moments, guess));
  start.components.repairs = {};  // The faults of a mere start are not to be kept up.
  start.moments = std::move(moments);
  update.impose_given(start.components);
  return start;
}

}  // namespace

Fit find_start(SampledData& data, const Update& update, Index count, Random& random,
               const std::vector<Components>& guesses) {
  const auto start_from = [&](Data& rows, const Components& guess) {
    return after_m_step(update, rows.pass(guess, update.form()).moments, guess);
  };
  if (std::optional<Components> given = update.given_start()) return Fit(std::move(*given));
  if (auto given = data.all().initial_moments(update.form())) return after_m_step(update, *given, {});
  const MixtureOptions& options = data.options();
  if (options.init_params != MixtureStart::automatic || !options.means_init.empty() || count == 1)
    return start_from(data.all(), guess_as_asked(data, update, count, random));
  constexpr Stopping kQuickGains{60, std::nullopt, -kInfinity, 0.06};
  RowsInMemory& sample = data.sample();
  const Index width = sample.dims() + 4;
  const Index cost = sample.rows().rows() * count * width * (update.form() == Scatter::full ? width : 4);
  const Index runs = guesses.empty() ? std::clamp<Index>(20'000'000 / cost, 4, 10) : length(guesses);
  const auto merit = [&](const Fit& fit) { return merit_of(fit, update, data.survey()); };
  Fit best;
  for (Index run = 0; run < runs; ++run) {
    const DataView rows = run % 2 == 1 ? without_noise(best.components, sample.rows()) : sample.rows();
    const Components guess =
        guesses.empty() ? kmeans_cells(rows, units_for(data, update, run), count, random) : guesses[run];
    Fit fit = run_em(sample, update, start_from(sample, guess), kQuickGains);
    if (run == 0 || merit(fit).exceeds(merit(best))) best = std::move(fit);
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
