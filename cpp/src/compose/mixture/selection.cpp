#include "compose/mixture/selection.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "compose/mixture/point_update.hpp"
#include "density/gaussian/constraint.hpp"
#include "density/gaussian/em/remedies.hpp"
#include "kernels/mixture.hpp"
#include "runtime/parallel.hpp"

namespace patrec::mixture {
namespace {

using Type = CovarianceType;

// The first four search for their own starts, and the others begin where those ended. The earlier wins a tie.
constexpr Type kTypes[] = {Type::spherical, Type::diag, Type::tied, Type::full, Type::EII,
                           Type::EEI,       Type::VEI,  Type::EVI,  Type::VEE,  Type::EVE,
                           Type::VVE,       Type::EEV,  Type::VEV,  Type::EVV};
// Beyond this many cells a fit has a use for every thread.
constexpr double kMostCellsSideBySide = 200'000;

// With under two rows for each column, a shared matrix is so near singular that its likelihood misleads too.
bool has_collapsed(const Fit& fit, const GaussianMixtureOptions& options, const FitContext& context) {
  const Components& components = fit.components;
  if (components.count() == 1 || !fit.moments) return false;
  const double spare_rows =
      fit.moments->total_weight() * fit.rows_per_weight - static_cast<double>(components.count());
  return !failed_components(fit, context, !options.prior).empty() ||
         (!options.prior && components.gaussians.has_matrices() &&
          spare_rows < 2 * static_cast<double>(components.used_dims()) - 0.5);
}

MixtureCandidate assess(const Fit& fit, SampledData& data, const GaussianMixtureOptions& options) {
  const Components& components = fit.components;
  const bool collapsed = has_collapsed(fit, options, data.context());
  const double unearned = collapsed ? 0 : unearned_likelihood(fit, data.survey(), data.context());
  const double weight = data.all().total_weight();
  const Expectation pass = data.all().pass(components, Scatter::diagonal);
  const em::Likelihood earned(pass.log_likelihood - weight * unearned, pass.rows, weight);
  const DataView& sample = data.sample().rows();
  const double bic = earned.bic(components.n_parameters());
  return {components.count(),
          components.type(),
          earned.sum,
          components.n_parameters(),
          bic,
          fit.converged,
          collapsed,
          unearned > 0,
          bic + overlap_of(components, sample) * earned.rows / sample.total_weight()};
}

// The best of some fits, and the table of them all.
struct Contest {
  void enter(const MixtureCandidate& candidate, Fit& fit, MixtureCriterion criterion) {
    // Structures that coincide, such as full and tied with one component, differ by rounding alone.
    constexpr double kRounding = 1e-10;
    const double margin = kRounding * std::abs(leader.bic);
    const bool leads = candidate.collapsed != leader.collapsed
                           ? leader.collapsed
                           : candidate.value(criterion) < leader.value(criterion) - margin;
    if (leader.n_components > 0 && !leads) return;
    leader = candidate;
    best = std::move(fit);
  }

  std::vector<MixtureCandidate> table;
  MixtureCandidate leader;
  Fit best;
};

Contest try_types(SampledData& data, const GaussianMixtureOptions& options, Index count) {
  Contest contest;
  std::vector<Components> guesses;
  const auto is_hopeless = [&](const Fit& start) { return has_collapsed(start, options, data.context()); };
  for (const Type listed : kTypes) {
    const Type type = options.covariance_type.value_or(listed);
    const bool binds = Constraint(type).binds();
    Fit fit =
        fit_structure(data, options, count, type, {binds ? guesses : std::vector<Components>(), is_hopeless});
    if (!binds) guesses.push_back(fit.components);
    contest.enter(contest.table.emplace_back(assess(fit, data, options)), fit, options.criterion);
    if (options.covariance_type) break;
  }
  return contest;
}

}  // namespace

Fit fit_structure(SampledData& data, const GaussianMixtureOptions& options, Index count, CovarianceType type,
                  const Shortcuts& shortcuts) {
  const PointUpdate update(options, count, type, data.context(), data.all().total_weight(),
                           [&] { return data.overall(scatter_for(storage_of(type))); });
  update.require_held_values();
  return fit_mixture(data, update, count, shortcuts);
}

Fit select_structure(Data& rows, const GaussianMixtureOptions& options,
                     std::vector<MixtureCandidate>& candidates) {
  const Index fewest = options.n_components.value_or(1);
  Index most = options.n_components.value_or(options.max_components);
  SampledData data(rows, options, most);
  while (most > fewest && !data.can_support(most)) --most;
  data.complete();
  const double cells = rows.total_weight() * static_cast<double>(rows.dims());
  const bool side_by_side =
      rows.is_in_memory() && cells < kMostCellsSideBySide && data.sample().rows().rows() < 8192;
  std::vector<Contest> by_size(most - fewest + 1);
  // The slowest come first, so that the threads end together.
  parallel_for(length(by_size), side_by_side ? 1e9 : 0,
               [&](Index i, int) { by_size[most - fewest - i] = try_types(data, options, most - i); });
  Contest all;
  for (Contest& own : by_size) {
    candidates.insert(candidates.end(), own.table.begin(), own.table.end());
    all.enter(own.leader, own.best, options.criterion);
  }
  if (all.leader.collapsed)
    return fit_structure(data, options, all.leader.n_components, all.leader.covariance_type);
  return std::move(all.best);
}

double overlap_of(const Components& components, const DataView& x) {
  Vector sums(ceil_div(x.rows(), kTileRows));
  for_each_scored_tile(components, x, [&](Index begin, Index count, const TileScratch& tile) {
    kernels::mixture().log_sum_exp(tile.scores, components.count_with_noise(), count, tile.weights);
    for (Index r = 0; r < count; ++r) {
      double highest = -kInfinity;
      for (Index k = 0; k < components.count_with_noise(); ++k)
        highest = std::max(highest, tile.scores[k * kTileRows + r]);
      if (highest > -kInfinity)
        sums[begin / kTileRows] += 2 * x.weight(begin + r) * (tile.weights[r] - highest);
    }
  });
  return std::accumulate(sums.begin(), sums.end(), 0.0);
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
                  .set("icl", candidate.icl)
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
                          row["converged"].boolean(), row["collapsed"].boolean(), row["adjusted"].boolean(),
                          row.has("icl") ? row["icl"].real() : kNaN});
  }
  return candidates;
}

}  // namespace patrec::mixture
