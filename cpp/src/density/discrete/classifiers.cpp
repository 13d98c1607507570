#include <algorithm>
#include <cmath>
#include <numeric>

#include "density/discrete/law.hpp"
#include "model/class_change.hpp"
#include "model/described.hpp"
#include "patrec/discrete_naive_bayes.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

constexpr double kLeastUnforcedAlpha = 1e-10;

/// The options of the class densities, with the alpha that is in force.
template <class DensityOptions, class Options>
DensityOptions density_options(const Options& options) {
  DensityOptions result = static_cast<const DensityOptions&>(options);
  for (double& alpha : result.alpha)
    alpha = options.force_alpha ? alpha : std::max(alpha, kLeastUnforcedAlpha);
  return result;
}

Membership membership_of(const Labels& y) { return {y.codes.data(), y.n_classes()}; }

}  // namespace

const CountFit& CountClassifier::fitted() const {
  require_fitted();
  return *fit_;
}

const Matrix& CountClassifier::feature_count() const { return fitted().tally.counts; }

const Matrix& CountClassifier::feature_log_prob() const { return fitted().log_parameters(); }

std::shared_ptr<const Density> CountClassifier::class_density(Index class_number) const {
  const Tally& tally = fitted().tally;
  require(class_number >= 0 && class_number < n_classes(), "there is no class number ", class_number);
  if (tally.weights[class_number] == 0) return nullptr;
  std::unique_ptr<Density> density = prototype();
  density->fit_statistics(tally.of_class(class_number).state(), {}, n_features());
  return described(std::move(density), schema());
}

ScoringPlan CountClassifier::scoring_plan() const { return fitted().scoring_plan(); }

void CountClassifier::score_block(const DataView& rows, const ScoreBlock& out, double* scratch) const {
  fit_->score_block(rows, out, scratch);
  for (Index c = 0; c < n_classes(); ++c) {
    if (class_weights()[c] == 0) std::fill_n(out.values + c * out.stride, rows.rows(), -kInfinity);
  }
}

void CountClassifier::fit_rows(const DataView& x, const Labels& y, const FitContext& context) {
  update_rows(x, y, context, false);
}

void CountClassifier::update_rows(const DataView& x, const Labels& y, const FitContext& /*context*/,
                                  bool has_earlier_rows) {
  Tally tally = law()->count(x, membership_of(y));
  if (!has_earlier_rows) return adopt(std::move(tally));
  tally.merge(fit_->tally);
  // A stream brings many batches between two predictions, and a wide table costs far more than a batch.
  require_summable(std::accumulate(tally.counts.begin(), tally.counts.end(), 0.0));
  keep(std::move(tally));
}

Traits CountClassifier::subtracting(Traits traits) {
  traits.subtracts_rows = true;
  return traits;
}

void CountClassifier::subtract_rows(const DataView& x, const Labels& y) {
  const auto for_each_total = [](Tally& tally, const auto& change) {
    for (const Span<double>& totals :
         {Span<double>(tally.weights), Span<double>(tally.counts), Span<double>(tally.gaps)})
      std::transform(totals.begin(), totals.end(), totals.begin(), change);
  };
  Tally tally = law()->count(x, membership_of(y));
  for_each_total(tally, [](double total) { return -total; });
  tally.merge(fit_->tally);
  for_each_total(tally, [](double total) { return std::max(total, 0.0); });
  adopt(std::move(tally));
}

void CountClassifier::restore_fitted(const State& fitted) {
  Tally tally = Tally::from_state(fitted);
  law()->require_complete(tally);
  adopt(std::move(tally));
}

void CountClassifier::adopt(Tally tally) {
  keep(std::move(tally));
  fit_->table();
}

void CountClassifier::keep(Tally tally) {
  fit_ = std::make_shared<CountFit>(law(), std::move(tally), n_classes(), n_features());
  if (fit_->tally.fraction_column) add_note(Note::Kind::suspect_data, fit_->tally.fraction_warning());
}

Vector CountClassifier::default_priors() const {
  Vector priors = settings().class_prior;
  if (priors.empty()) {
    if (settings().fit_prior) return Classifier::default_priors();
    priors.assign(n_classes(), 1.0);
  }
  require(length(priors) == n_classes(), "Number of priors must match number of classes: class_prior has ",
          length(priors), " entries for ", n_classes(), " classes");
  const double total = std::accumulate(priors.begin(), priors.end(), 0.0);
  for (double& prior : priors) {
    require(prior >= 0 && total > 0 && std::isfinite(total),
            "class_prior must be finite, not negative and not all zero");
    prior /= total;
  }
  return priors;
}

State CountClassifier::accumulate(const DataView& x, const Labels& y) const {
  return law()->count(x, membership_of(y)).state();
}

State CountClassifier::merge_statistics(const State& first, const State& second) const {
  return Tally::merge_states(first, second);
}

State CountClassifier::statistics() const { return fitted().tally.state(); }

void CountClassifier::finish(const State& statistics, const FitContext& /*context*/) {
  adopt(Tally::from_state(statistics));
}

void CountClassifier::renumber_classes(const ClassChange& change, const FitContext& /*context*/) {
  Tally tally = fit_->tally;
  tally.weights = change.applied_to(tally.weights);
  tally.counts = change.applied_to(tally.counts);
  tally.gaps = change.applied_to(tally.gaps);
  keep(std::move(tally));
}

CategoricalNB::CategoricalNB(Options options, DecisionOptions decision)
    : ModelKind(std::move(decision)), options_(std::move(options)) {
  options_.validate();
}

const std::vector<Index>& CategoricalNB::n_categories() const { return fitted().tally.n_categories; }

LawPointer CategoricalNB::law() const {
  return categorical_law(density_options<CountOptions>(options_).alpha, options_.min_categories);
}

std::unique_ptr<Density> CategoricalNB::prototype() const {
  return std::make_unique<Categorical>(density_options<CategoricalOptions>(options_));
}

BernoulliNB::BernoulliNB(Options options, DecisionOptions decision)
    : ModelKind(std::move(decision)), options_(std::move(options)) {
  options_.validate();
}

LawPointer BernoulliNB::law() const {
  return bernoulli_law(density_options<CountOptions>(options_).alpha, options_.binarize);
}

std::unique_ptr<Density> BernoulliNB::prototype() const {
  return std::make_unique<Bernoulli>(density_options<BernoulliOptions>(options_));
}

MultinomialNB::MultinomialNB(Options options, DecisionOptions decision)
    : ModelKind(std::move(decision)), options_(std::move(options)) {
  options_.validate();
}

LawPointer MultinomialNB::law() const {
  return multinomial_law(density_options<CountOptions>(options_).alpha, Outcome::sequence);
}

std::unique_ptr<Density> MultinomialNB::prototype() const {
  return std::make_unique<Multinomial>(density_options<CountOptions>(options_));
}

}  // namespace patrec
