#pragma once

#include "patrec/patrec.hpp"

// Uses a model whose kind is known only at run time, through the public API alone.
namespace any_model {

using namespace patrec;

/// Its most informative numbers for the rows: the same that the Python tests compare.
inline Vector outputs(const Model& model, const DataView& x) {
  if (const auto* svc = dynamic_cast<const SVC*>(&model); svc && svc->score_kind() == ScoreKind::margin) {
    return svc->decision_function(x).values();
  }
  if (const auto* svc = dynamic_cast<const LinearSVC*>(&model);
      svc && svc->score_kind() == ScoreKind::margin) {
    return svc->decision_function(x).values();
  }
  if (const auto* classifier = dynamic_cast<const Classifier*>(&model))
    return classifier->predict_proba(x).values();
  if (const auto* density = dynamic_cast<const Density*>(&model)) return density->score_samples(x);
  if (const auto* detector = dynamic_cast<const OutlierDetector*>(&model)) return detector->score_samples(x);
  if (const auto* whitener = dynamic_cast<const Whitener*>(&model)) return whitener->transform(x).values();
  if (const auto* ranks = dynamic_cast<const RankTransformer*>(&model)) return ranks->transform(x).values();
  if (const auto* step = dynamic_cast<const PlainStep*>(&model)) return step->transform(x).values();
  return dynamic_cast<const NearestNeighbors&>(model).kneighbors(x).distances.values();
}

inline void fit(Model& model, const DataView& x, const Labels& y) {
  if (auto* classifier = dynamic_cast<Classifier*>(&model)) return classifier->fit(x, y);
  if (auto* density = dynamic_cast<Density*>(&model)) return density->fit(x);
  if (auto* detector = dynamic_cast<OutlierDetector*>(&model)) return detector->fit(x);
  if (model.step_traits()) return model.fit_as_step(x, y);
  dynamic_cast<NearestNeighbors&>(model).fit(x);
}

}  // namespace any_model
