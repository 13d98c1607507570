#include <algorithm>
#include <cmath>

#include "density/parzen/bandwidth.hpp"

namespace patrec {
namespace {

/// Each width follows its column's range, which a held-out row must not have set. The window keeps its
/// volume, since another would put the fold's densities on another scale.
Vector widths_for_fold(Vector widths, const Vector& whole_ranges, const FitContext& fold) {
  double log_volume = 0;
  double columns = 0;
  for (Index j = 0; j < length(widths); ++j) {
    const double ratio = widths[j] > 0 ? fold.range(j) / whole_ranges[j] : 0;
    widths[j] *= ratio;
    log_volume += ratio > 0 ? std::log(ratio) : 0;
    columns += ratio > 0 ? 1 : 0;
  }
  for (double& width : widths) width *= std::exp(-log_volume / std::max(columns, 1.0));
  return widths;
}

}  // namespace

ParzenClassifier::ParzenClassifier(Options options, DecisionOptions decision)
    : ModelKind(std::move(decision)), options_(std::move(options)) {
  options_.validate();
}

Densities ParzenClassifier::prototypes() const { return {std::make_shared<KernelDensity>(options_)}; }

void ParzenClassifier::fit_rows(const DataView& x, const Labels& y, const FitContext& context) {
  const auto prototype = std::make_shared<KernelDensity>(options_);
  const auto* rule = std::get_if<BandwidthRule>(&options_.bandwidth);
  if (is_trial() && rule != nullptr && *rule == BandwidthRule::cv) {
    prototype->shared_widths_ = widths_for_fold(chosen_widths_, chosen_ranges_, context);
  } else if (rule != nullptr && *rule == BandwidthRule::cv) {
    ChosenWidths chosen = classifier_widths(options_, x, y, training_groups(), context);
    for (std::string& note : chosen.notes) add_note(Note::Kind::adjusted, std::move(note));
    prototype->shared_widths_ = chosen_widths_ = std::move(chosen.widths);
    chosen_ranges_.resize(x.cols());
    for (Index j = 0; j < x.cols(); ++j) chosen_ranges_[j] = context.range(j);
  }
  fit_densities({prototype}, x, y, context);
}

}  // namespace patrec
