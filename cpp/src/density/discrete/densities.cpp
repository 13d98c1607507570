#include <algorithm>
#include <cmath>
#include <numeric>

#include "density/discrete/law.hpp"
#include "patrec/discrete.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

void require_within(const char* name, const Vector& values, double highest) {
  require(!values.empty(), name, " must not be empty");
  for (const double value : values) {
    if (!(value >= 0 && value <= highest && std::isfinite(value))) {
      fail(name,
           highest < kInfinity ? concat(" must lie from 0 to ", highest) : " must be finite and not negative",
           "; got ", value);
    }
  }
}

void require_distribution(const Vector& probabilities) {
  require_within("probabilities", probabilities, 1);
  const double total = std::accumulate(probabilities.begin(), probabilities.end(), 0.0);
  require(std::abs(total - 1) <= 1e-6, "probabilities must add up to 1; got a total of ", total);
}

/// Known parameters are the counts of one row, without smoothing.
template <class Result>
Result from_counts(const Vector& counts, std::vector<Index> n_categories = {}) {
  typename Result::Options options;
  options.alpha = {0.0};
  Result density(options);
  const Tally tally{{1.0}, Matrix::from_values({1, length(counts)}, counts), std::move(n_categories), {}};
  density.fit_statistics(tally.state(), {}, tally.cols());
  return density;
}

}  // namespace

Traits CountDensity::counting(Traits traits) {
  traits.fits_unobserved_columns = true;
  return traits;
}

void CountOptions::check_together() const { require(!alpha.empty(), "alpha must not be empty"); }

const CountFit& CountDensity::fitted() const {
  require_fitted();
  return *fit_;
}

Vector CountDensity::counts() const { return fitted().tally.counts.values(); }

Vector CountDensity::parameters() const { return fitted().parameters().values(); }

std::optional<Index> CountDensity::free_parameters() const {
  // The shares of a column's categories add up to 1, and so do those of a multinomial's columns.
  const Tally& tally = fitted().tally;
  const auto totals = std::count_if(tally.n_categories.begin(), tally.n_categories.end(),
                                    [](Index size) { return size > 0; });
  return tally.counts.size() - totals - (traits().needs_many_columns ? 1 : 0);
}

ScoringPlan CountDensity::scoring_plan() const { return fitted().scoring_plan(); }

void CountDensity::score_block(const DataView& rows, double* out, double* scratch) const {
  fit_->score_block(rows, {out, kTileRows, true}, scratch);
}

State CountDensity::accumulate(const DataView& x) const { return law({})->count(x, {}).state(); }

State CountDensity::merge_statistics(const State& first, const State& second) const {
  return Tally::merge_states(first, second);
}

State CountDensity::statistics() const { return fitted().tally.state(); }

void CountDensity::fit_rows(const DataView& x, const FitContext& context) {
  adopt(law(context)->count(x, {}), context);
}

void CountDensity::finish(const State& statistics, const FitContext& context) {
  adopt(Tally::from_state(statistics), context);
}

void CountDensity::restore_fitted(const State& fitted) {
  Tally tally = Tally::from_state(fitted);
  law(context())->require_complete(tally);
  adopt(std::move(tally), context());
}

void CountDensity::adopt(Tally tally, const FitContext& context) {
  fit_ = std::make_shared<CountFit>(law(context), std::move(tally), 1, n_features());
  fit_->table();
  if (fit_->tally.fraction_column) add_note(Note::Kind::suspect_data, fit_->tally.fraction_warning());
}

Matrix CountDensity::draw(Index n_samples, std::uint64_t random_state) const {
  return fit_->sample(n_samples, random_state);
}

Categorical::Categorical(Options options) : options_(std::move(options)) { options_.validate(); }

Categorical Categorical::from_parameters(const std::vector<Vector>& probabilities) {
  require(!probabilities.empty(), "probabilities must have at least one column");
  Vector counts;
  std::vector<Index> sizes;
  for (const Vector& column : probabilities) {
    require_distribution(column);
    counts.insert(counts.end(), column.begin(), column.end());
    sizes.push_back(length(column));
  }
  return from_counts<Categorical>(counts, sizes);
}

const std::vector<Index>& Categorical::n_categories() const { return fitted().tally.n_categories; }

Categorical Categorical::marginal(Index column) const {
  const Tally& tally = fitted().tally;
  require(column >= 0 && column < n_features(), "column must lie from 0 to ", n_features() - 1, "; got ",
          column);
  const auto sizes = tally.n_categories.begin();
  Tally part = Tally::of_categories(1, {sizes[column]});
  part.weights = tally.weights;
  part.fraction_column = tally.fraction_column;
  std::copy_n(tally.counts.data() + std::accumulate(sizes, sizes + column, Index{0}), sizes[column],
              part.counts.data());
  Categorical density({{{for_column(options_.alpha, column)}}, {}});
  density.fit_statistics(part.state(), {}, 1);
  return density;
}

std::vector<IndependentPart> Categorical::factors() const {
  std::vector<IndependentPart> parts;
  parts.reserve(n_features());
  for (Index col = 0; col < n_features(); ++col)
    parts.push_back({std::make_shared<Categorical>(marginal(col)), {col}});
  return parts;
}

// Every class must know the categories of the whole table, or one that it lacks would count as a gap.
LawPointer Categorical::law(const FitContext& context) const {
  std::vector<Index> least = options_.min_categories;
  if (context.is_measured()) {
    const Index cols = length(context.maximum);
    if (!least.empty()) require_by_column("min_categories", length(least), cols);
    least.resize(cols, least.empty() ? 0 : least[0]);
    for (Index col = 0; col < cols; ++col) {
      // The fit of the class that holds too high a code refuses it, and names its column.
      const double highest = context.maximum[col];
      if (highest >= 0 && highest < kMaxCategories)
        least[col] = std::max(least[col], static_cast<Index>(highest) + 1);
    }
  }
  return categorical_law(options_.alpha, std::move(least));
}

Bernoulli::Bernoulli(Options options) : options_(std::move(options)) { options_.validate(); }

Bernoulli Bernoulli::from_parameters(const Vector& probabilities) {
  require_within("probabilities", probabilities, 1);
  return from_counts<Bernoulli>(probabilities);
}

LawPointer Bernoulli::law(const FitContext& /*context*/) const {
  return bernoulli_law(options_.alpha, options_.binarize);
}

Multinomial::Multinomial(Options options) : options_(std::move(options)) { options_.validate(); }

Multinomial Multinomial::from_parameters(const Vector& probabilities, Index n_trials) {
  require_distribution(probabilities);
  require(n_trials >= 1, "n_trials must be at least 1; got ", n_trials);
  Vector counts = probabilities;
  for (double& count : counts) count *= static_cast<double>(n_trials);
  return from_counts<Multinomial>(counts);
}

Traits Multinomial::traits() const {
  Traits traits{Missing::reject, true, false};
  traits.needs_many_columns = true;
  return traits;
}

LawPointer Multinomial::law(const FitContext& /*context*/) const {
  return multinomial_law(options_.alpha, Outcome::counts);
}

Poisson::Poisson(Options options) : options_(std::move(options)) { options_.validate(); }

Poisson Poisson::from_parameters(const Vector& rates) {
  require_within("rates", rates, kInfinity);
  return from_counts<Poisson>(rates);
}

LawPointer Poisson::law(const FitContext& context) const { return poisson_law(options_.alpha, context.mean); }

}  // namespace patrec
