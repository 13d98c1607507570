#include "density/parzen/bandwidth.hpp"

namespace patrec {

ParzenClassifier::ParzenClassifier(Options options, DecisionOptions decision)
    : ModelKind(std::move(decision)), options_(std::move(options)) {
  options_.validate();
}

Densities ParzenClassifier::prototypes() const { return {std::make_shared<KernelDensity>(options_)}; }

void ParzenClassifier::fit_rows(const DataView& x, const Labels& y, const FitContext& context) {
  const auto prototype = std::make_shared<KernelDensity>(options_);
  const auto* rule = std::get_if<BandwidthRule>(&options_.bandwidth);
  if (is_trial() && rule != nullptr && *rule == BandwidthRule::cv) {
    // Other widths would put a fold's densities on another scale.
    prototype->shared_widths_ = chosen_widths_;
  } else if (rule != nullptr && *rule == BandwidthRule::cv) {
    ChosenWidths chosen = classifier_widths(options_, x, y, training_groups(), context);
    for (std::string& note : chosen.notes) add_note(Note::Kind::adjusted, std::move(note));
    prototype->shared_widths_ = chosen_widths_ = std::move(chosen.widths);
  }
  fit_densities({prototype}, x, y, context);
}

}  // namespace patrec
