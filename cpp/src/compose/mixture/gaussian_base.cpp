#include <algorithm>
#include <cmath>
#include <numeric>

#include "compose/mixture/runs.hpp"
#include "compose/mixture/stream.hpp"
#include "density/gaussian/incomplete.hpp"
#include "density/gaussian/operations.hpp"
#include "kernels/mixture.hpp"
#include "model/column_law.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"

namespace patrec {

using mixture::Components;
using mixture::TileScratch;

namespace {

constexpr Index kDrawBlock = 1024;

std::int64_t number_of(const Components& components, Index k) { return k < components.count() ? k : -1; }

void require_exact_room(Index room, Index needed) {
  require(room == needed, "the output must have room for exactly ", needed, " values; got ", room);
}

/// Bells whose weights leave the rest to a uniform part.
class BellsAndNoise final : public ColumnLaw {
 public:
  BellsAndNoise(std::vector<Bell> bells, mixture::Noise noise)
      : bells_(std::move(bells)), noise_(std::move(noise)) {}

  double mass_below(double value) const override {
    const double low = noise_.low[0];
    const double share = value >= noise_.high[0] ? 1
                         : value <= low          ? 0
                                                 : (value - low) / (noise_.high[0] - low);
    return bells_.mass_below(value) + noise_.weight * share;
  }
  Interval support() const override { return bells_.support(); }
  Interval body() const override { return bells_.body(); }
  double cost() const override { return bells_.cost(); }

 private:
  BellMixture bells_;
  mixture::Noise noise_;
};

}  // namespace

void GaussianMixtureBase::fit(Source& source) { fit(source, FitContext{}); }

void GaussianMixtureBase::fit(Source& source, const FitContext& context) {
  const FitContext own = mixture::checked_context(source);
  const FitContext& whole = context.is_measured() ? context : own;
  require(whole.mean.size() == own.mean.size(), "the source has ", own.mean.size(),
          " columns, but the context describes ", whole.mean.size());
  atomically(*this, [&](GaussianMixtureBase& draft) {
    draft.begin_fit(length(whole.mean));
    const Matrix any_row(1, length(whole.mean));
    require_observed_columns(whole, draft.query_rows(any_row));
    draft.set_context(whole);
    mixture::RowsInSource data(source, whole, own.total_weight);
    draft.fit_all(data);
  });
}

void GaussianMixtureBase::fit_rows(const DataView& x, const FitContext& context) {
  require_observed_columns(context, x);
  mixture::RowsInMemory data(x, context);
  fit_all(data);
}

void GaussianMixtureBase::fit_all(mixture::Data& data) {
  first_rows_.reset();
  young_rows_ = 0;
  fit_data(data);
  note_how_fit_went();
}

void GaussianMixtureBase::update_rows(const DataView& x, const FitContext& context,
                                      bool /*has_earlier_rows*/) {
  require(length(context.mean) == x.cols(),
          "partial_fit needs the range, mean and variance of each column, which this mixture's context "
          "lacks; fit a new one");
  require(!has_noise(), "partial_fit cannot serve noise, whose box needs all the rows; call fit");
  FitContext whole = context;
  if (fit_ && !fit_->moments) {
    stand_in_for_rows(0);
    whole.merge(this->context());
    set_context(whole);
  }
  for (Index j = 0; j < x.cols(); ++j) {
    if (whole.observed_weight[j] > 0) continue;
    fail(x.column_label(j),
         " of X is NaN in every row so far; join this batch to later ones until a row observes it, or drop "
         "that column");
  }
  if (const Index rows = std::exchange(young_rows_, 0); rows > 0) {
    const double weight = fit_->moments->total_weight() / static_cast<double>(rows);
    first_rows_ = std::make_shared<const RowSample>(RowSample{draw(rows, 0), Vector(rows, weight)});
  }
  if (fit_ && !first_rows_) {
    take_step(x, whole);
  } else {
    update_young_stream(x, whole);
  }
  note_how_fit_went();
}

void GaussianMixtureBase::take_step(const DataView& x, const FitContext& context) {
  mixture::require_same_structure("partial_fit", shared_options(), *fit_, x.cols());
  mixture::RowsInMemory batch(x, context);
  const std::shared_ptr<const mixture::Fit> earlier = fit_;
  maximise(blend(batch), context);
  if (starts_afresh(x, context, *earlier)) {
    add_note(Note::Kind::adjusted,
             "the last batch was unlike the earlier rows, so the components were found afresh");
  }
}

// Draws stand in for the earlier rows. The new components must do clearly better on those and the batch.
bool GaussianMixtureBase::starts_afresh(const DataView& x, const FitContext& context,
                                        const mixture::Fit& earlier) {
  constexpr double kClearGain = 0.1;
  const MixtureOptions& options = shared_options();
  if (!options.n_components || !options.covariance_type || !options.means_init.empty() ||
      !mixture::is_unlike(earlier.components, x))
    return false;
  const RowSample draws = mixture::stand_ins(earlier);
  mixture::RowsInTwoParts data(draws, x, context);
  const auto fresh = model_cast<GaussianMixtureBase>(clone_model());
  fresh->fit_afresh(data, n_components());
  const auto score = [&](const Components& components) {
    return data.pass(components, Scatter::diagonal).log_likelihood;
  };
  if (score(fresh->fit_->components) < score(fit_->components) + kClearGain * data.total_weight())
    return false;
  assign(std::move(*fresh));
  return true;
}

Moments GaussianMixtureBase::blend(mixture::RowsInMemory& batch) const {
  return mixture::blend_batch(batch, fit_->components, *fit_->moments, shared_options().learning_decay);
}

void GaussianMixtureBase::update_young_stream(const DataView& x, const FitContext& context) {
  const MixtureOptions& options = shared_options();
  require(options.n_components && options.covariance_type,
          "partial_fit cannot serve 'auto', since BIC needs all the rows; choose n_components and "
          "covariance_type, or call fit on a sample first");
  const Index count = *options.n_components;
  const bool is_exact = count == 1 && !context.has_missing;
  const Index ample = is_exact ? 0 : mixture::ample_rows(count, *options.covariance_type, x.cols());
  if (x.rows() >= ample) {
    if (!first_rows_) {
      mixture::RowsInMemory data(x, context);
      return fit_afresh(data, count);
    }
    const std::shared_ptr<const RowSample> kept = std::move(first_rows_);
    mixture::RowsInTwoParts data(*kept, x, context);
    return fit_afresh(data, count);
  }
  const Index earlier_rows = first_rows_ ? first_rows_->rows.rows() : 0;
  const auto all = std::make_shared<const RowSample>(mixture::joined(first_rows_.get(), x));
  mixture::RowsInMemory data(mixture::view_of(*all), context);
  const Index rows = all->rows.rows();
  if (!fit_ || rows >= ample || n_components() != count || mixture::has_outgrown(earlier_rows, rows)) {
    fit_afresh(data, std::min(rows, count));
  } else {
    take_step(x, context);
  }
  first_rows_ = rows < ample ? all : nullptr;
}

void GaussianMixtureBase::stand_in_for_rows(double more_rows) {
  mixture::Fit fit = *fit_;
  const GaussianParameters& gaussians = fit.components.gaussians;
  fit.moments = mixture::as_rows(gaussians, fit.components.weights);
  fit.moments->scale(
      static_cast<double>(mixture::ample_rows(gaussians.count(), gaussians.type, gaussians.dims())) +
      more_rows);
  set_context(mixture::context_of_moments(*fit.moments));
  adopt(std::move(fit));
}

State GaussianMixtureBase::statistics() const {
  if (!fit_ || !fit_->moments) return {};
  return fitted_state().set("first_rows", first_rows_ ? mixture::sample_state(*first_rows_) : State());
}

void GaussianMixtureBase::finish(const State& statistics, const FitContext& context) {
  restore_fitted(statistics);
  require(fit_->moments && length(context.mean) == n_features(), "these statistics are not this mixture's");
  maximise(*fit_->moments, context);
  note_how_fit_went();
}

State GaussianMixtureBase::mixture_state() const {
  // A young stream's rows stay in memory. After a load, as many draws stand in for them.
  return fitted().state().set("young_rows", first_rows_       ? State(first_rows_->rows.rows())
                                            : young_rows_ > 0 ? State(young_rows_)
                                                              : State());
}

void GaussianMixtureBase::restore_first_rows(const State& fitted) {
  first_rows_.reset();
  young_rows_ = fitted.has("young_rows") && fit_->moments
                    ? fitted["young_rows"].integer(1, mixture::kMostKeptCells)
                    : 0;
  if (!fitted.has("first_rows")) return;
  young_rows_ = 0;
  RowSample sample = mixture::sample_from_state(fitted["first_rows"], n_features());
  const Vector& weights = sample.weights;
  const bool is_sound =
      !weights.empty() && std::all_of(weights.begin(), weights.end(), [](double w) { return w > 0; }) &&
      std::isfinite(std::accumulate(weights.begin(), weights.end(), 0.0)) &&
      std::none_of(sample.rows.begin(), sample.rows.end(), [](double value) { return std::isinf(value); });
  if (!is_sound) fitted["first_rows"].reject("rows without infinity, each with a positive weight");
  first_rows_ = std::make_shared<const RowSample>(std::move(sample));
}

const mixture::Fit& GaussianMixtureBase::fitted() const {
  require_fitted();
  return *fit_;
}

void GaussianMixtureBase::adopt(mixture::Fit fit) {
  fit_ = std::make_shared<const mixture::Fit>(std::move(fit));
}

std::shared_ptr<const ColumnLaw> GaussianMixtureBase::column_law() const {
  std::vector<Bell> bells(n_components());
  for (Index k = 0; k < n_components(); ++k)
    bells[k] = {weights()[k], means()[k], std::sqrt(fitted().components.gaussians.variances(k)[0])};
  if (const auto& noise = fitted().components.noise)
    return std::make_shared<BellsAndNoise>(std::move(bells), *noise);
  return std::make_shared<BellMixture>(std::move(bells));
}

std::vector<Index> GaussianMixtureBase::ignored_columns() const {
  return fitted().components.gaussians.ignored;
}

void GaussianMixtureBase::note_how_fit_went() {
  const Components& components = fit_->components;
  std::vector<std::string> names(components.count(), "the components");
  for (Index k = 0; components.gaussians.type != CovarianceType::tied && k < components.count(); ++k) {
    names[k] = concat("component ", k);
  }
  for (std::string& text : describe_repairs(components.repairs, components.gaussians.ignored, names)) {
    add_note(Note::Kind::adjusted, std::move(text));
  }
  if (fit_->is_damped) add_note(Note::Kind::adjusted, mixture::kDampingNote);
  if (first_rows_) {
    add_note(Note::Kind::adjusted, concat("the ", first_rows_->rows.rows(),
                                          " rows so far are too few to settle the components, so "
                                          "the model keeps them in memory and will fit them again"));
  }
  if (fit_->restarted > 0) {
    add_note(Note::Kind::adjusted,
             concat("components that emptied or collapsed were started again elsewhere: ", fit_->restarted));
  }
  if (!fit_->converged && !fit_->objectives.empty()) {
    add_note(Note::Kind::not_converged,
             concat("EM did not converge in max_iter = ", shared_options().max_iter,
                    " steps; raise max_iter or tol, or fit fewer components"));
  }
}

CovarianceType GaussianMixtureBase::covariance_type() const { return fitted().components.type(); }
const Vector& GaussianMixtureBase::weights() const { return fitted().components.weights; }

std::optional<double> GaussianMixtureBase::noise_weight() const {
  const std::optional<mixture::Noise>& noise = fitted().components.noise;
  return noise ? std::optional(noise->weight) : std::nullopt;
}

const Matrix& GaussianMixtureBase::means() const { return fitted().components.gaussians.means; }
const Array<double>& GaussianMixtureBase::covariances() const {
  return fitted().components.gaussians.covariances;
}
Array<double> GaussianMixtureBase::precisions() const {
  return mixture::inverses(fitted().components.gaussians);
}
Array<double> GaussianMixtureBase::precisions_cholesky() const {
  return mixture::inverse_roots(fitted().components.gaussians);
}
bool GaussianMixtureBase::converged() const { return fitted().converged; }
const Vector& GaussianMixtureBase::lower_bounds() const { return fitted().objectives; }

ScoringPlan GaussianMixtureBase::scoring_plan() const {
  const Components& components = fitted().components;
  return {kTileRows, TileScratch::size(components), mixture::row_cost(components)};
}

void GaussianMixtureBase::score_block(const DataView& rows, double* out, double* scratch) const {
  const Components& components = fit_->components;
  const TileScratch tile(components, scratch);
  mixture::score_tile(components, rows, tile);
  kernels::mixture().log_sum_exp(tile.scores, components.count_with_noise(), rows.rows(), out);
}

std::vector<std::int64_t> GaussianMixtureBase::predict(const DataView& x) const {
  std::vector<std::int64_t> result(x.rows());
  predict(x, result);
  return result;
}

Matrix GaussianMixtureBase::predict_proba(const DataView& x) const {
  Matrix result(x.rows(), fitted().components.count_with_noise());
  predict_proba(x, result);
  return result;
}

void GaussianMixtureBase::predict(const DataView& x, Span<std::int64_t> out) const {
  const DataView rows = query_rows(x);
  const Components& components = fit_->components;
  require_exact_room(out.size(), rows.rows());
  mixture::for_each_scored_tile(
      components, rows,
      [&](Index begin, Index count, const TileScratch& tile) {
        kernels::mixture().best_component(tile.scores, components.count_with_noise(), count, tile.weights);
        for (Index r = 0; r < count; ++r)
          out[begin + r] = number_of(components, static_cast<Index>(tile.weights[r]));
      },
      Precision::of_rows);
}

void GaussianMixtureBase::predict_proba(const DataView& x, Span<double> out) const {
  const DataView rows = query_rows(x);
  const Components& components = fit_->components;
  const Index width = components.count_with_noise();
  require_exact_room(out.size(), rows.rows() * width);
  mixture::for_each_scored_tile(
      components, rows,
      [&](Index begin, Index count, const TileScratch& tile) {
        std::fill_n(tile.weights, kTileRows, 1.0);
        kernels::mixture().softmax(tile.scores, width, count, tile.weights, kInfinity);
        kernels::decision().copy_to_rows({tile.scores, kTileRows, width, count}, &out[begin * width]);
      },
      Precision::of_rows);
}

Matrix GaussianMixtureBase::impute(const DataView& x) const {
  const DataView rows = query_rows(x);
  const Components& components = fit_->components;
  Matrix filled = impute_rows(components.bank, components.offsets, rows);
  if (!components.noise) return filled;
  const Matrix shares = predict_proba(rows);
  for (Index r = 0; r < rows.rows(); ++r) {
    for (Index j = 0; j < rows.cols(); ++j) {
      const double middle = (components.noise->low[j] + components.noise->high[j]) / 2;
      if (std::isnan(rows.at(r, j))) filled(r, j) += shares(r, components.count()) * (middle - filled(r, j));
    }
  }
  return filled;
}

MixtureSample GaussianMixtureBase::sample_with_components(Index n_samples, std::uint64_t random_state) const {
  const Components& components = fitted().components;
  require(n_samples >= 0, "n_samples must be at least 0; got ", n_samples);
  MixtureSample sample{Matrix(n_samples, components.dims()), std::vector<std::int64_t>(n_samples)};
  Vector cumulative(components.count());
  std::partial_sum(components.weights.begin(), components.weights.end(), cumulative.begin());
  if (components.noise) cumulative.push_back(cumulative.back() + components.noise->weight);
  const GaussianSampler sampler(components.gaussians);
  parallel_blocks(n_samples, kDrawBlock, sampler.row_cost(), [&](Index begin, Index count, int /*worker*/) {
    Random random(random_state, begin / kDrawBlock);
    for (Index row = begin; row < begin + count; ++row) {
      const Index k = sample.components[row] = number_of(components, random.pick(cumulative));
      if (k < 0) {
        components.noise->draw(random, &sample.rows(row, 0));
        continue;
      }
      sampler.draw(k, random, &sample.rows(row, 0));
      reshape_draw(k, random, &sample.rows(row, 0));
    }
  });
  return sample;
}

Matrix GaussianMixtureBase::draw(Index n_samples, std::uint64_t random_state) const {
  return sample_with_components(n_samples, random_state).rows;
}

}  // namespace patrec
