#include "compose/mixture/start.hpp"

#include "compose/mixture/kmeans.hpp"

namespace patrec::mixture {
namespace {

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

}  // namespace

Fit after_m_step(const Update& update, Moments moments, const Components& guess) {
  moments = update.as_start(std::move(moments));
  Fit start(update.maximise(moments, guess));
  start.components.repairs = {};  // The faults of a mere start are not to be kept up.
  start.moments = std::move(moments);
  update.impose_given(start.components);
  return start;
}

Fit start_from(Data& data, const Update& update, const Components& guess) {
  return after_m_step(update, data.pass(guess, update.form()).moments, guess);
}

std::optional<Fit> start_as_asked(SampledData& data, const Update& update, Index count, Random& random) {
  if (std::optional<Components> given = update.given_start()) return Fit(std::move(*given));
  if (std::optional<Moments> given = data.all().initial_moments(update.form()))
    return after_m_step(update, std::move(*given), {});
  const MixtureOptions& options = data.options();
  if (options.init_params == MixtureStart::automatic && options.means_init.empty() && count > 1)
    return std::nullopt;
  return start_from(data.all(), update, guess_as_asked(data, update, count, random));
}

}  // namespace patrec::mixture
