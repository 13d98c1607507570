#include <algorithm>
#include <cmath>
#include <numeric>

#include "compose/mixture/selection.hpp"
#include "decision/held_out/sample.hpp"
#include "patrec/mixture.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

// A rare class must not stop the fit of the others.
GaussianMixture mixture_for(GaussianMixtureOptions options, double rows) {
  if (options.n_components && !mixture::is_started_by_user(options) &&
      rows < static_cast<double>(*options.n_components)) {
    options.n_components = std::max<Index>(static_cast<Index>(rows), 1);
  }
  return GaussianMixture(std::move(options));
}

// Small weights say nothing of how many rows there are, so those are counted, up to `wanted`.
double support(Source& source, double weight, Index wanted) {
  if (weight >= static_cast<double>(wanted)) return weight;
  return std::max(weight, static_cast<double>(source.sample(wanted, 0).rows.rows()));
}

double different_rows_in(Source& source, const FitContext& own, Index covariances) {
  // Enough to be ample, however many of them are copies.
  const Index most = 96 * covariances * length(own.mean);
  const RowSample sample = source.sample(most, 0);
  if (sample.rows.rows() >= most) return std::max(own.total_weight, static_cast<double>(most));
  FitContext counted;
  counted.count_classes(mixture::view_of(sample), std::vector<std::int32_t>(sample.rows.rows()), 1,
                        covariances);
  return counted.class_rows[0];
}

held_out::Sample sample_of(const std::vector<Source*>& sources, const Vector& weights) {
  constexpr Index kRows = 8192;
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  const double classes = static_cast<double>(sources.size());
  held_out::Sample sample(length(sources), 2 * kRows + 2 * length(sources));
  for (std::int32_t c = 0; c < length(sources); ++c) {
    const auto rows = static_cast<Index>(kRows * (weights[c] / total + 1 / classes)) + 2;
    const RowSample own = sources[c]->sample(rows, 0);
    sample = sample.with_rows(mixture::view_of(own), std::vector<std::int32_t>(own.rows.rows(), c));
  }
  return sample;
}

}  // namespace

GaussianMixtureClassifier::GaussianMixtureClassifier(Options options, DecisionOptions decision)
    : ModelKind(std::move(decision)), options_(std::move(options)) {
  options_.validate();
  require(!options_.warm_start, "a mixture classifier has no warm_start; use partial_fit");
}

Densities GaussianMixtureClassifier::prototypes() const {
  return {std::make_shared<GaussianMixture>(options_)};
}

void GaussianMixtureClassifier::fit_rows(const DataView& x, const Labels& y, const FitContext& context) {
  Vector rows(n_classes());
  for (const std::int32_t code : y.codes) ++rows[code];
  Densities prototypes;
  for (Index c = 0; c < n_classes(); ++c) {
    prototypes.push_back(
        std::make_shared<GaussianMixture>(mixture_for(options_, std::max(rows[c], class_weights()[c]))));
  }
  fit_densities(prototypes, x, y, context);
  note_small_classes();
}

void GaussianMixtureClassifier::fit(const std::vector<Source*>& sources, const std::vector<Value>& labels) {
  require(!sources.empty() && sources.size() == labels.size(),
          "there must be one source for each label; got ", sources.size(), " for ", labels.size());
  FitContext context;
  Vector weights;
  std::vector<FitContext> classes;
  for (Source* source : sources) {
    require(source != nullptr, "a source must not be null");
    const FitContext own = mixture::checked_context(*source);
    if (weights.empty()) {
      context = own;
    } else {
      context.merge(own);
    }
    weights.push_back(own.total_weight);
    classes.emplace_back(own).keep_only_moments();
  }
  const Index covariances = traits().free_covariances;
  for (Index c = 0; covariances > 0 && c < length(sources); ++c)
    context.class_rows.push_back(different_rows_in(*sources[c], classes[c], covariances));
  context.classes = std::move(classes);
  atomically(*this, [&](GaussianMixtureClassifier& draft) {
    draft.begin_classes(length(context.mean), labels, weights);
    const FitContext whole = draft.with_lent_rows(context);
    Densities densities;
    for (Index c = 0; c < length(sources); ++c) {
      const double rows = support(*sources[c], weights[c], options_.n_components.value_or(1));
      auto density = std::make_shared<GaussianMixture>(mixture_for(options_, rows));
      density->fit(*sources[c], whole.for_class(c));
      densities.push_back(std::move(density));
    }
    draft.adopt_densities(std::move(densities));
    draft.note_small_classes();
    if (decision_options().calibration == Calibration::none) return;
    const held_out::Sample sample = sample_of(sources, weights);
    draft.calibrate_later(&sample);
  });
}

void GaussianMixtureClassifier::note_small_classes() {
  for (Index c = 0; options_.n_components && c < n_classes(); ++c) {
    const auto density = std::static_pointer_cast<const GaussianMixture>(class_density(c));
    if (!density || density->n_components() == *options_.n_components) continue;
    add_note(Note::Kind::adjusted, concat("class '", to_string(labels()[c]), "' has rows for only ",
                                          density->n_components(), " components"));
  }
}

}  // namespace patrec
