#include "compose/mixture/start.hpp"

#include <algorithm>
#include <cmath>

#include "compose/mixture/clumping.hpp"
#include "compose/mixture/kmeans.hpp"
#include "compose/mixture/recovery.hpp"
#include "density/gaussian/incomplete.hpp"
#include "runtime/fail.hpp"

namespace patrec::mixture {
namespace {

constexpr Index kSampleRows = 16384;
constexpr Index kSampleCells = 1'048'576;
constexpr Index kSampleRowsPerComponent = 32;
// Short runs are compared once their quick gains are over.
constexpr Stopping kShortRun{60, std::nullopt, -kInfinity, 0.06};
constexpr Index kShortRunBudget = 20'000'000;  // operations in one step of them all
constexpr Index kFewestShortRuns = 4;
constexpr Index kMostShortRuns = 10;
constexpr Index kRowsPerRandomMean = 8;
// Clusters four deviations apart have a clumping of about 1.3, and their column must outweigh the others.
constexpr double kLeastClumping = 1.1;
constexpr double kMostClumping = 2;
constexpr double kStressPower = 6;
// The share of a column's variance below which a cell of a partition has shown no spread in it.
constexpr double kNoSpread = 1e-16;

CovarianceType natural_metric(CovarianceType type) {
  return type == CovarianceType::spherical ? CovarianceType::spherical : CovarianceType::diag;
}

// Cheap problems get more.
Index short_runs(const DataView& rows, Index count, CovarianceType type) {
  const Index width = rows.cols() + 4;
  const Index step_cost = rows.rows() * count * width * (type == CovarianceType::full ? width : 4);
  return std::clamp(kShortRunBudget / step_cost, kFewestShortRuns, kMostShortRuns);
}

Matrix means_of_random_rows(const DataView& x, const GaussianParameters& metric, Index count,
                            Random& random) {
  const Matrix rows = random_rows(x, metric, count * kRowsPerRandomMean, random);
  Matrix means(count, x.cols());
  for (Index row = 0; row < rows.rows(); ++row) {
    for (Index j = 0; j < x.cols(); ++j)
      means(row / kRowsPerRandomMean, j) += rows(row, j) / kRowsPerRandomMean;
  }
  return means;
}

// Any two-valued column looks like two perfect clusters, so some starts all but overlook those.
void mute_flags(GaussianParameters& units, const FitContext& context) {
  if (units.type == CovarianceType::spherical) return;
  const Index step = units.has_matrices() ? units.dims() + 1 : 1;
  for (Index j = 0; j < units.dims(); ++j) {
    if (is_flag(context, j)) units.covariances[j * step] *= 100;
  }
}

// Standardising shrinks a column that holds clusters, and k-means then rather splits the columns of
// noise. Returns whether any column shows clusters.
bool stress_clumped_columns(GaussianParameters& units, const Vector& clumping) {
  for (Index j = 0; j < units.dims(); ++j) {
    units.covariances[j] /= std::pow(std::min(clumping[j], kMostClumping), kStressPower);
  }
  return *std::max_element(clumping.begin(), clumping.end()) > kLeastClumping;
}

// A partition puts every gap at its centre, so a cell that never observes a column has no spread in
// it, and EM would never give it any. It gets that of the whole table.
void spread_unseen_columns(Moments& moments, const FitContext& context) {
  const bool is_pooled = moments.form == Scatter::pooled;
  const Index step = moments.form == Scatter::diagonal ? 1 : moments.dims() + 1;
  for (Index k = 0; k < (is_pooled ? 1 : moments.count()); ++k) {
    const double weight = is_pooled ? moments.total_weight() : moments.weights[k];
    for (Index j = 0; j < moments.dims(); ++j) {
      double& squares = moments.scatter.row(k)[j * step];
      if (squares <= kNoSpread * weight * context.variance[j]) squares = weight * context.variance[j];
    }
  }
}

// The M step that follows an E step with `guess`.
Fit start_from(Data& data, const Update& update, const Components& guess) {
  Moments moments = data.pass(guess, update.form()).moments;
  if (data.context().has_missing) spread_unseen_columns(moments, data.context());
  Fit start(update.maximise(moments, guess));
  // The faults of a mere start are not to be kept up.
  start.components.repairs = {};
  start.moments = std::move(moments);
  update.impose_given(start.components);
  return start;
}

}  // namespace

Starts::Starts(Data& data, const MixtureOptions& options, Index most_components)
    : data_(data), options_(options), most_components_(most_components) {
  const Matrix& means = options.means_init;
  require(means.empty() || means.cols() == data.dims(), "means_init must have one column for each of the ",
          data.dims(), " features; got ", means.cols());
}

RowsInMemory& Starts::sample() {
  if (!sample_) {
    const Index rows = std::max({std::min(kSampleRows, kSampleCells / data_.dims()), 2 * data_.dims(),
                                 kSampleRowsPerComponent * most_components_});
    drawn_ = data_.sample(rows, options_.random_state);
    sample_.emplace(view_of(drawn_), data_.context(), data_.total_weight());
  }
  return *sample_;
}

bool Starts::can_support(Index count) {
  return static_cast<double>(count) <= data_.total_weight() || count <= sample().rows().rows();
}

const GaussianParameters& Starts::metric(CovarianceType type) {
  std::optional<GaussianParameters>& metric = metrics_[static_cast<int>(type)];
  if (!metric) {
    const DataView& rows = sample().rows();
    Moments moments = group_moments(rows, {}, 1, scatter_for(type), Missing::allow);
    if (moments.has_gaps()) moments = pilot_moments({rows, {}, moments, data_.context()}, scatter_for(type));
    metric = Components({1.0}, moments.estimate(type, constant_columns(data_.context())), data_.context())
                 .gaussians;
  }
  return *metric;
}

Moments Starts::overall(Scatter form) {
  return data_.pass(Components({1.0}, metric(CovarianceType::diag)), form).moments;
}

Fit Starts::find(const Update& update, Index count, Index attempt) {
  if (std::optional<Components> given = update.given_start()) return Fit(std::move(*given));
  Random random(options_.random_state, attempt + 1);
  if (options_.init_params == MixtureStart::automatic && options_.means_init.empty() && count > 1) {
    return best_short_run(update, count, random);
  }
  return start_from(data_, update, first_guess(update, count, random));
}

Components Starts::first_guess(const Update& update, Index count, Random& random) {
  const bool is_automatic = options_.init_params == MixtureStart::automatic;
  const GaussianParameters& units =
      metric(is_automatic ? natural_metric(update.type()) : CovarianceType::spherical);
  if (!options_.means_init.empty()) return partition(options_.means_init, units);
  if (count == 1) return around(units.means, units, 1);
  const DataView& rows = sample().rows();
  switch (options_.init_params) {
    case MixtureStart::random:
      return around(means_of_random_rows(rows, units, count, random), metric(natural_metric(update.type())),
                    1);
    case MixtureStart::random_from_data: return partition(random_rows(rows, units, count, random), units);
    case MixtureStart::kmeans_plus_plus: return partition(spread_out_rows(rows, units, count, random), units);
    default: return partition(kmeans(rows, units, spread_out_rows(rows, units, count, random)), units);
  }
}

Fit Starts::best_short_run(const Update& update, Index count, Random& random) {
  const DataView& rows = sample().rows();
  const bool has_matrices = update.form() != Scatter::diagonal;
  const Index runs = short_runs(rows, count, update.type());
  Fit best;
  const auto run_in = [&](const GaussianParameters& units) {
    const Components cells =
        partition(kmeans(rows, units, spread_out_rows(rows, units, count, random)), units);
    Fit fit = run_em(sample(), update, start_from(sample(), update, cells), kShortRun);
    if (best.objectives.empty() || is_better(fit, best, update)) best = std::move(fit);
  };
  for (Index run = 0; run < runs; ++run) {
    GaussianParameters units =
        metric(has_matrices && run % 2 == 1 ? CovarianceType::tied : natural_metric(update.type()));
    if (run % 4 < 2) mute_flags(units, data_.context());
    run_in(units);
  }
  if (update.type() == CovarianceType::spherical) return best;
  GaussianParameters units = metric(CovarianceType::diag);
  if (stress_clumped_columns(units, clumping_of(rows, units, count))) {
    mute_flags(units, data_.context());
    run_in(units);
  }
  return best;
}

Fit fit_mixture(Starts& starts, const Update& update, Index count) {
  const MixtureOptions& options = starts.options();
  if (!starts.can_support(count)) {
    fail("n_components = ", count,
         " needs at least as many rows; got n_samples = ", starts.data().total_weight(),
         ". Lower n_components");
  }
  const Index attempts = options.means_init.empty() && count > 1 ? options.n_init : 1;
  Fit best;
  for (Index attempt = 0; attempt < attempts; ++attempt) {
    Fit fit = run_with_recovery(starts.data(), update, starts.find(update, count, attempt),
                                {options.max_iter, options.tol});
    if (attempt == 0 || is_better(fit, best, update)) best = std::move(fit);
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
  const GaussianParameters& fitted = earlier.components.gaussians;
  const bool is_same = options.n_components.value_or(fitted.count()) == fitted.count() &&
                       options.covariance_type.value_or(fitted.type) == fitted.type && dims == fitted.dims();
  require(is_same, what, " goes on from the fitted mixture, which has n_components = ", fitted.count(),
          ", covariance_type = '", to_string(fitted.type), "' and ", fitted.dims(),
          " features; keep those, or fit a new model");
}

}  // namespace patrec::mixture
