#include "compose/mixture/selection.hpp"

#include <algorithm>
#include <cmath>

#include "compose/mixture/conjugate.hpp"
#include "compose/mixture/point_update.hpp"
#include "compose/mixture/recovery.hpp"

namespace patrec::mixture {
namespace {

// From the simplest, which therefore wins a tie.
constexpr CovarianceType kTypes[] = {CovarianceType::spherical, CovarianceType::diag, CovarianceType::tied,
                                     CovarianceType::full};

bool is_degenerate(const Moments& moments, CovarianceType type, const FitContext& context,
                   const Repairs& earlier) {
  const GaussianParameters raw = moments.estimate(type, patrec::constant_columns(context));
  return !Components(moments.weights, raw, context, earlier).repairs.empty();
}

// Whether the only fault is that components hold one value of some columns, but not of all.
bool is_merely_flat(const Moments& moments, CovarianceType type, const FitContext& context,
                    const Repairs& earlier) {
  const GaussianParameters raw = moments.estimate(type, patrec::constant_columns(context));
  for (Index k = 0; k < raw.count(); ++k) {
    const Vector variances = raw.variances(k);
    bool has_spread = false;
    for (Index j = 0; j < raw.dims(); ++j)
      has_spread = has_spread || variances[j] > flat_share(context) * context.variance[j];
    if (!has_spread) return false;
  }
  return Components(moments.weights, raw, context, earlier).repairs.singular.empty();
}

// With under two rows for each column, a matrix is so near singular that its likelihood misleads BIC.
bool has_too_few_rows(const Moments& moments, const Components& components) {
  const double fewest = *std::min_element(moments.weights.begin(), moments.weights.end());
  if (fewest < 1.5) return true;
  if (!components.gaussians.has_matrices()) return false;
  const double beyond_means = moments.form == Scatter::pooled
                                  ? moments.total_weight() - static_cast<double>(moments.count())
                                  : fewest - 1;
  return beyond_means < 2 * static_cast<double>(components.used_dims()) - 0.5;
}

// A collapsed component owes its likelihood to regularisation, and would win for that reason alone.
// Rows that are degenerate as a whole are so in every candidate, which is then no fault.
bool has_collapsed(const Fit& fit, const GaussianMixtureOptions& options, const FitContext& context) {
  if (fit.components.count() == 1 || !fit.moments) return false;
  if (!failed_components(fit).empty()) return true;
  if (options.prior) return false;
  const Moments& moments = *fit.moments;
  const CovarianceType type = fit.components.gaussians.type;
  // With gaps the moments hide a repair, and one that every component needed is the rows' own fault.
  const Repairs repairs = context.has_missing ? fit.components.repairs : Repairs();
  Repairs shared;
  if (length(repairs.floored) == fit.components.gaussians.n_covariances()) shared.floored = {0};
  if (length(repairs.singular) == fit.components.gaussians.n_covariances()) shared.singular = {0};
  return has_too_few_rows(moments, fit.components) ||
         (is_degenerate(moments, type, context, repairs) &&
          !is_degenerate(overall(moments), type, context, shared) &&
          !is_merely_flat(moments, type, context, repairs));
}

// A Gaussian earns any likelihood on a two-valued column, so the other columns judge, if there are any.
Components without_flags(const Components& components, const FitContext& context) {
  GaussianParameters gaussians = components.gaussians;
  std::vector<Index> ignored;
  for (Index j = 0; j < gaussians.dims(); ++j) {
    const bool is_ignored = std::binary_search(gaussians.ignored.begin(), gaussians.ignored.end(), j);
    if (is_ignored || is_flag(context, j)) ignored.push_back(j);
  }
  if (ignored == gaussians.ignored || length(ignored) == gaussians.dims()) return components;
  gaussians.ignored = std::move(ignored);
  return {components.weights, std::move(gaussians)};
}

MixtureCandidate assess(const Fit& fit, Data& data, const GaussianMixtureOptions& options) {
  const Components& components = fit.components;
  const bool collapsed = has_collapsed(fit, options, data.context());
  const Components judged = without_flags(components, data.context());
  const double unearned = collapsed ? 0 : unearned_likelihood(fit, data.context(), Columns::others);
  const double log_likelihood =
      data.pass(judged, Scatter::diagonal).log_likelihood - data.total_weight() * unearned;
  return {components.count(),
          components.gaussians.type,
          log_likelihood,
          components.n_parameters(),
          bic_of(log_likelihood, components.n_parameters(), data.total_weight()),
          fit.converged,
          collapsed,
          unearned > 0 || judged.used_dims() < components.used_dims()};
}

bool is_preferred(const MixtureCandidate& candidate, const MixtureCandidate& other) {
  if (candidate.collapsed != other.collapsed) return other.collapsed;
  // Structures that coincide, such as full and tied with one component, differ by rounding alone.
  constexpr double kRounding = 1e-12;
  return candidate.bic < other.bic - kRounding * std::abs(other.bic);
}

}  // namespace

double bic_of(double log_likelihood, Index n_parameters, double rows) {
  return static_cast<double>(n_parameters) * std::log(rows) - 2 * log_likelihood;
}

Fit fit_structure(Starts& starts, const GaussianMixtureOptions& options, Index count, CovarianceType type) {
  const PointUpdate update(options, count, type, starts.data().context(),
                           [&] { return starts.overall(scatter_for(type)); });
  update.require_held_values();
  return fit_mixture(starts, update, count);
}

Fit select_by_bic(Data& data, const GaussianMixtureOptions& options,
                  std::vector<MixtureCandidate>& candidates) {
  const Index fewest = options.n_components.value_or(1);
  const Index most = options.n_components.value_or(options.max_components);
  Starts starts(data, options, most);
  Fit best;
  MixtureCandidate leader;
  for (Index count = fewest; count <= most && (count == fewest || starts.can_support(count)); ++count) {
    for (const CovarianceType type : kTypes) {
      if (options.covariance_type.value_or(type) != type) continue;
      Fit fit = fit_structure(starts, options, count, type);
      candidates.push_back(assess(fit, data, options));
      if (candidates.size() == 1 || is_preferred(candidates.back(), leader)) {
        leader = candidates.back();
        best = std::move(fit);
      }
    }
  }
  return best;
}

State candidates_state(const std::vector<MixtureCandidate>& candidates) {
  State rows = State::list();
  for (const MixtureCandidate& candidate : candidates) {
    rows.push(State::map()
                  .set("n_components", candidate.n_components)
                  .set("covariance_type", to_string(candidate.covariance_type))
                  .set("log_likelihood", candidate.log_likelihood)
                  .set("n_parameters", candidate.n_parameters)
                  .set("bic", candidate.bic)
                  .set("converged", candidate.converged)
                  .set("collapsed", candidate.collapsed)
                  .set("adjusted", candidate.adjusted));
  }
  return rows;
}

std::vector<MixtureCandidate> candidates_from_state(const State& state) {
  std::vector<MixtureCandidate> candidates;
  for (const State& row : state.items()) {
    candidates.push_back({row["n_components"].integer(), covariance_type_from(row["covariance_type"]),
                          row["log_likelihood"].real(), row["n_parameters"].integer(), row["bic"].real(),
                          row["converged"].boolean(), row["collapsed"].boolean(), row["adjusted"].boolean()});
  }
  return candidates;
}

}  // namespace patrec::mixture
