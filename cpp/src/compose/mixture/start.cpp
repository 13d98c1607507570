#include "compose/mixture/start.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "compose/mixture/kmeans.hpp"
#include "density/gaussian/em/merit.hpp"

namespace patrec::mixture {
namespace {

// Short runs are compared once their quick gains are over.
constexpr Stopping kShortRun{60, std::nullopt, -kInfinity, 0.06};
constexpr Index kShortRunBudget = 20'000'000;  // operations in one step of them all

// In turn: standardised columns, whitened ones, and those in which a column counts for more, the more it
// clumps. A step counts as spread, or any flag would look like two perfect clusters.
GaussianParameters units_for(SampledData& data, const Update& update, Index count, Index run) {
  if (update.type() == CovarianceType::spherical) return data.metric(CovarianceType::spherical);
  const bool is_whitened = run % 3 == 1 && update.form() != Scatter::diagonal;
  GaussianParameters units = data.metric(is_whitened ? CovarianceType::tied : CovarianceType::diag);
  for (Index j = 0; j < units.dims(); ++j) {
    double& variance = units.covariances[is_whitened ? j * (units.dims() + 1) : j];
    const double clumping = run % 3 == 2 ? data.survey().clumping(j, count) : 1;
    variance =
        (variance + std::pow(data.context().step(j), 2)) / (clumping * std::pow(std::min(clumping, 2.0), 5));
  }
  return units;
}

Components kmeans_cells(const DataView& rows, const GaussianParameters& units, Index count, Random& random) {
  return partition(kmeans(rows, units, spread_out_rows(rows, units, count, random)), units);
}

Components guess_as_asked(SampledData& data, const Update& update, Index count, Random& random) {
  const MixtureOptions& options = data.options();
  const GaussianParameters& natural =
      data.metric(update.type() == CovarianceType::spherical ? update.type() : CovarianceType::diag);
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

// A partition puts every gap at its centre, so a cell that never observes a column gets the table's variance
// in it.
Moments moments_under(Data& data, const Update& update, const Components& guess) {
  Moments moments = data.pass(guess, update.form()).moments;
  const bool is_pooled = moments.form == Scatter::pooled;
  for (Index k = 0; data.context().has_missing && k < (is_pooled ? 1 : moments.count()); ++k) {
    for (Index j = 0; j < moments.dims(); ++j) {
      const double whole =
          (is_pooled ? moments.total_weight() : moments.weights[k]) * data.context().variance[j];
      double& squares =
          moments.scatter.row(k)[moments.form == Scatter::diagonal ? j : j * (moments.dims() + 1)];
      if (squares <= kEpsilon * whole) squares = whole;
    }
  }
  return moments;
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

em::Merit merit_of(const Fit& fit, const Update& update, SampledData& data) {
  return {
      update.needs_every_component() ? length(failed_components(fit, data.context())) : 0,
      fit.objective() / update.objective_unit() - unearned_likelihood(fit, data.survey(), data.context())};
}

Fit find_start(SampledData& data, const Update& update, Index count, Index attempt,
               const std::vector<Components>& guesses) {
  if (std::optional<Components> given = update.given_start()) return Fit(std::move(*given));
  if (std::optional<Moments> given = data.all().initial_moments(update.form()))
    return after_m_step(update, std::move(*given), {});
  const MixtureOptions& options = data.options();
  Random random(options.random_state, attempt + 1);
  if (options.init_params != MixtureStart::automatic || !options.means_init.empty() || count == 1) {
    const Components guess = guess_as_asked(data, update, count, random);
    return after_m_step(update, moments_under(data.all(), update, guess), guess);
  }
  RowsInMemory& sample = data.sample();
  const Index width = sample.dims() + 4;
  const Index step_cost =
      sample.rows().rows() * count * width * (update.type() == CovarianceType::full ? width : 4);
  const Index runs =
      guesses.empty() ? std::clamp<Index>(kShortRunBudget / step_cost, 4, 10) : length(guesses);
  Fit best;
  for (Index run = 0; run < runs; ++run) {
    const Components guess =
        guesses.empty()
            ? kmeans_cells(without_noise(run % 2 == 1 ? best.components : Components(), sample.rows()),
                           units_for(data, update, count, run), count, random)
            : guesses[run];
    Fit fit =
        run_em(sample, update, after_m_step(update, moments_under(sample, update, guess), guess), kShortRun);
    if (run == 0 || merit_of(fit, update, data).exceeds(merit_of(best, update, data))) best = std::move(fit);
  }
  return best;
}

}  // namespace patrec::mixture
