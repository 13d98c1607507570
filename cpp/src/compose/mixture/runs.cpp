#include "compose/mixture/runs.hpp"

#include <utility>

#include "runtime/fail.hpp"

namespace patrec::mixture {

Fit fit_mixture(SampledData& data, const Update& update, Index count, const Shortcuts& shortcuts) {
  const MixtureOptions& options = data.options();
  if (!data.can_support(count)) {
    fail("n_components = ", count,
         " needs at least as many rows; got n_samples = ", data.all().total_weight(), ". Lower n_components");
  }
  const Index attempts =
      options.means_init.empty() && count > 1 && shortcuts.guesses.empty() ? options.n_init : 1;
  Fit best;
  for (Index attempt = 0; attempt < attempts; ++attempt) {
    Random random(options.random_state, attempt + 1);
    std::optional<Fit> asked = start_as_asked(data, update, count, random);
    Fit fit = asked ? std::move(*asked) : search_start(data, update, count, random, shortcuts.guesses);
    if (shortcuts.is_hopeless && !fit.objectives.empty() && shortcuts.is_hopeless(fit)) {
      fit.converged = false;
    } else {
      fit = run_with_recovery(data.all(), update, std::move(fit), {options.max_iter, options.tol});
    }
    if (attempt == 0 || merit_of(fit, update, data.survey()).exceeds(merit_of(best, update, data.survey())))
      best = std::move(fit);
  }
  return best;
}

Fit continue_mixture(Data& data, const Update& update, const MixtureOptions& options, const Fit& earlier) {
  Fit start = earlier;
  start.restarted = 0;
  return run_with_recovery(data, update, std::move(start),
                           {options.max_iter, options.tol, earlier.objective()});
}

void require_same_structure(const char* what, const MixtureOptions& options, const Fit& earlier, Index dims) {
  const Components& fitted = earlier.components;
  const bool is_same = options.n_components.value_or(fitted.count()) == fitted.count() &&
                       options.covariance_type.value_or(fitted.type()) == fitted.type() &&
                       dims == fitted.dims();
  require(is_same, what, " goes on from the fitted mixture, which has n_components = ", fitted.count(),
          ", covariance_type = '", to_string(fitted.type()), "' and ", fitted.dims(),
          " features; keep those, or fit a new model");
}

}  // namespace patrec::mixture
