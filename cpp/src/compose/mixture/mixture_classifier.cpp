#include <algorithm>
#include <cmath>

#include "compose/mixture/selection.hpp"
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
  require(decision_options().calibration == Calibration::none,
          "calibration needs the rows themselves; fit from sources without it");
  FitContext context;
  Vector weights;
  for (Source* source : sources) {
    require(source != nullptr, "a source must not be null");
    const FitContext own = mixture::checked_context(*source);
    if (weights.empty()) {
      context = own;
    } else {
      context.merge(own);
    }
    weights.push_back(own.total_weight);
  }
  atomically(*this, [&](GaussianMixtureClassifier& draft) {
    draft.begin_classes(length(context.mean), labels, weights);
    Densities densities;
    for (Index c = 0; c < length(sources); ++c) {
      const double rows = support(*sources[c], weights[c], options_.n_components.value_or(1));
      auto density = std::make_shared<GaussianMixture>(mixture_for(options_, rows));
      density->fit(*sources[c], context);
      densities.push_back(std::move(density));
    }
    draft.adopt_densities(std::move(densities));
    draft.note_small_classes();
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
