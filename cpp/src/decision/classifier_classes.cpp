// Classes that come and go after a fit.

#include <algorithm>
#include <numeric>

#include "decision/calibration/calibrator.hpp"
#include "decision/decider.hpp"
#include "model/class_change.hpp"
#include "model/labels.hpp"
#include "patrec/classifier.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

ClassChange change_between(const std::vector<Value>& before, const std::vector<Value>& after) {
  ClassChange change{{}, std::vector<std::int32_t>(before.size(), -1)};
  for (std::int32_t c = 0; c < length(after); ++c) {
    require(find_label(after, after[c]) == c, "the label ", to_string(after[c]), " is listed twice");
    change.sources.push_back(find_label(before, after[c]));
    if (change.sources[c] >= 0) change.new_numbers[change.sources[c]] = c;
  }
  return change;
}

}  // namespace

void Classifier::set_classes(std::vector<Value> classes, DecisionOptions decision) {
  require_fitted();
  const ClassChange change = change_between(labels(), classes);
  Vector weights = change.applied_to(class_weights_);
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  require(total > 0, "a classifier must keep at least one class that has rows");
  const bool terms_fit = (decision.priors.empty() || decision.priors.size() == classes.size()) &&
                         (decision.loss.empty() || decision.loss.rows() == length(classes));
  require(terms_fit, "the priors and the loss must have entries for all ", classes.size(),
          " classes, new ones included");
  atomically(*this, [&](Classifier& draft) {
    draft.decision_ = std::move(decision);
    draft.context_.renumber_classes(
        change.sources, total / std::accumulate(class_weights_.begin(), class_weights_.end(), 0.0));
    draft.begin_classes(n_features(), std::move(classes), std::move(weights));
    draft.renumber_classes(change, draft.context_);
    if (calibrator_) draft.calibrator_ = calibrator_->renumbered(draft, change);
  });
}

void Classifier::remove_class(const Value& label) {
  require_fitted();
  std::vector<Value> classes = labels();
  const std::int32_t number = find_label(classes, label);
  require(number >= 0, "the label ", to_string(label), " is not among the classes");
  classes.erase(classes.begin() + number);
  DecisionOptions decision = decision_;
  if (!decision.priors.empty()) {
    decision.priors.erase(decision.priors.begin() + number);
    require(std::accumulate(decision.priors.begin(), decision.priors.end(), 0.0) > 0,
            "the priors must leave another class possible");
    decision.priors = normalised(std::move(decision.priors));
  }
  if (!decision.loss.empty()) {
    decision.loss = Matrix(length(classes), length(classes));
    const auto earlier = [&](Index c) { return c < number ? c : c + 1; };
    for (Index truth = 0; truth < length(classes); ++truth) {
      for (Index c = 0; c < length(classes); ++c)
        decision.loss(truth, c) = decision_.loss(earlier(truth), earlier(c));
    }
  }
  set_classes(std::move(classes), std::move(decision));
}

}  // namespace patrec
