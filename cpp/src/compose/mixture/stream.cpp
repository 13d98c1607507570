#include "compose/mixture/stream.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compose/mixture/conjugate.hpp"
#include "density/gaussian/em/remedies.hpp"
#include "density/gaussian/operations.hpp"
#include "model/pack.hpp"

namespace patrec::mixture {
namespace {

constexpr Index kAmpleRowsPerComponent = 100;
constexpr Index kAmpleRowsPerMatrixRow = 10;
constexpr Index kFewestTellingRows = 20;
constexpr double kGrowthBetweenFits = 1.5;
// A component is starved until it has this many times the rows that a covariance needs.
constexpr double kStarvedRows = 3;
// How far rows of unknown extent are taken to reach, in deviations.
constexpr double kAssumedReach = 3;

void widen(GaussianParameters& gaussians, Index k, double share, const Vector& variances) {
  const Span<double> covariance = covariance_values(gaussians, k);
  for (double& value : covariance) value *= 1 - share;
  const Index dims = gaussians.dims();
  if (gaussians.type == CovarianceType::spherical) {
    covariance[0] +=
        share * std::accumulate(variances.begin(), variances.end(), 0.0) / static_cast<double>(dims);
    return;
  }
  const Index step = gaussians.has_matrices() ? dims + 1 : 1;
  for (Index j = 0; j < dims; ++j) covariance[j * step] += share * variances[j];
}

}  // namespace

Index ample_rows(Index count, CovarianceType type, Index dims) {
  const Index for_matrices =
      kAmpleRowsPerMatrixRow * (dims + 1) * (storage_of(type) == CovarianceType::full ? count : 1);
  const Index wanted = std::max(kAmpleRowsPerComponent * count, for_matrices);
  return std::min(wanted, std::max(kMostKeptCells / dims, 2 * count));
}

bool has_outgrown(Index earlier_rows, Index rows) {
  const auto stage = [](Index size) {
    return std::floor(std::log(static_cast<double>(size)) / std::log(kGrowthBetweenFits));
  };
  return stage(rows) > stage(earlier_rows);
}

RowSample joined(const RowSample* earlier, const DataView& x) {
  const Index kept = earlier != nullptr ? earlier->rows.rows() : 0;
  RowSample all{Matrix(kept + x.rows(), x.cols()), {}};
  if (earlier != nullptr) {
    std::copy(earlier->rows.begin(), earlier->rows.end(), all.rows.begin());
    all.weights = earlier->weights;
  }
  pack_rows(x, nullptr, all.rows.row(kept), x.cols(), Missing::allow);
  for (Index row = 0; row < x.rows(); ++row) all.weights.push_back(x.weight(row));
  return all;
}

RowsInTwoParts::RowsInTwoParts(const RowSample& kept, const DataView& batch, const FitContext& context)
    : Data(context, view_of(kept).total_weight() + batch.total_weight()), kept_(kept), batch_(batch) {}

Expectation RowsInTwoParts::pass(const Components& components, Scatter form) {
  Expectation all = expect(components, form, view_of(kept_));
  all.merge(expect(components, form, batch_));
  return all;
}

RowSample RowsInTwoParts::sample(Index max_rows, std::uint64_t random_state) {
  RowSample drawn = RowSample::draw(batch_, max_rows, random_state);
  if (batch_.rows() > max_rows)
    drawn.weights.assign(max_rows, batch_.total_weight() / static_cast<double>(max_rows));
  const RowSample all = joined(&kept_, view_of(drawn));
  return RowSample::draw(view_of(all), max_rows, random_state);
}

State sample_state(const RowSample& sample) {
  return State::map()
      .set("rows", sample.rows)
      .set("weights", sample.weights.empty() ? State() : State(sample.weights));
}

RowSample sample_from_state(const State& state, Index dims) {
  RowSample sample{state["rows"].array({kAnySize, dims}), {}};
  if (state.has("weights")) sample.weights = state["weights"].vector(sample.rows.rows());
  return sample;
}

Moments as_rows(const GaussianParameters& gaussians, Vector rows) {
  Moments moments{scatter_for(gaussians.type), std::move(rows), gaussians.means, gaussians.covariances};
  if (!gaussians.has_matrices()) {
    moments.scatter = Matrix(gaussians.count(), gaussians.dims());
    for (Index k = 0; k < gaussians.count(); ++k) {
      std::copy_n(gaussians.variances(k).data(), gaussians.dims(), moments.scatter.row(k));
    }
  }
  const Index size = moments.scatter.size() / gaussians.n_covariances();
  for (Index k = 0; k < gaussians.n_covariances(); ++k) {
    const double weight = moments.form == Scatter::pooled ? moments.total_weight() : moments.weights[k];
    for (Index i = k * size; i < (k + 1) * size; ++i) moments.scatter[i] *= weight;
  }
  return moments;
}

FitContext context_of_moments(const Moments& moments) {
  const Moments all = overall(moments);
  FitContext context;
  context.total_weight = all.total_weight();
  context.observed_weight.assign(all.dims(), context.total_weight);
  context.minimum = context.maximum = context.mean = all.means.values();
  context.variance = all.estimate(CovarianceType::diag).variances(0);
  for (Index j = 0; j < all.dims(); ++j) {
    context.minimum[j] -= kAssumedReach * std::sqrt(context.variance[j]);
    context.maximum[j] += kAssumedReach * std::sqrt(context.variance[j]);
  }
  return context;
}

std::optional<Components> with_starved_components_widened(const Fit& earlier, const RowsInMemory& batch) {
  const Vector& weights = earlier.moments->weights;
  const double needed = kStarvedRows * least_rows(earlier.components);
  if (weights.size() == 1 || *std::min_element(weights.begin(), weights.end()) >= needed) return std::nullopt;
  const double unit = rows_per_weight(batch.rows().rows(), batch.total_weight());
  GaussianParameters gaussians = earlier.components.gaussians;
  for (Index k = 0; k < gaussians.count(); ++k) {
    const double rows = weights[k] * unit;
    if (rows < needed) widen(gaussians, k, 1 / (rows + 2), batch.context().variance);
  }
  return Components(earlier.components.weights, std::move(gaussians));
}

bool is_unlike(const Components& components, const DataView& batch) {
  const auto dims = static_cast<double>(components.used_dims());
  if (components.count() == 1 || batch.rows() < kFewestTellingRows) return false;
  const RowSample some = RowSample::draw(batch, 4 * kTileRows, 0);
  const Expectation pass = expect(components, Scatter::diagonal, view_of(some));
  // A component's own rows score half their number of columns below its peak.
  double shortfall = -pass.log_likelihood;
  for (Index k = 0; k < components.count(); ++k) {
    if (pass.moments.weights[k] > 0)
      shortfall += pass.moments.weights[k] * (components.offsets[k] - dims / 2);
  }
  return shortfall > (1 + std::sqrt(dims)) * pass.moments.total_weight();
}

RowSample stand_ins(const Fit& fit) {
  const Components& components = fit.components;
  const Index each = std::max<Index>(
      4 * ample_rows(components.count(), components.type(), components.dims()) / components.count(), 1);
  const GaussianSampler sampler(components.gaussians);
  RowSample draws{Matrix(each * components.count(), components.dims()), Vector(each * components.count())};
  Random random(0);
  for (Index row = 0; row < draws.rows.rows(); ++row) {
    sampler.draw(row / each, random, draws.rows.row(row));
    draws.weights[row] = fit.moments->weights[row / each] / static_cast<double>(each);
  }
  return draws;
}

Moments blend_batch(Data& batch, const Components& components, Moments earlier, double learning_decay) {
  Expectation pass = batch.pass(components, earlier.form);
  Moments& fresh = pass.moments;
  const double earlier_weight = earlier.total_weight();
  const double total = earlier_weight + batch.total_weight();
  // Earlier rows were shared out and completed under worse parameters, so they are forgotten a little.
  // Not so if the batch leaves out a component that was due rows: the stream is then sorted.
  bool is_exact = earlier.count() == 1 && !batch.context().has_missing;
  for (Index k = 0; k < earlier.count(); ++k) {
    const double due = earlier.weights[k] / earlier_weight;
    is_exact = is_exact || (due * static_cast<double>(pass.rows) >= kFewestTellingRows &&
                            fresh.weights[k] < due * batch.total_weight() / kFewestTellingRows);
  }
  const double step = std::pow(batch.total_weight() / total, is_exact ? 1 : learning_decay);
  earlier.scale((1 - step) * total / earlier_weight);
  fresh.scale(step * total / batch.total_weight());
  earlier.merge(fresh);
  return earlier;
}

Fit after_batch(const Fit& earlier, const Update& update, Moments blend) {
  // New rows may have mended what was repaired.
  Components previous = earlier.components;
  previous.repairs = {};
  Fit fit(update.maximise(blend, previous));
  fit.moments = std::move(blend);
  fit.objectives = earlier.objectives;
  fit.log_likelihoods = earlier.log_likelihoods;
  return fit;
}

}  // namespace patrec::mixture
