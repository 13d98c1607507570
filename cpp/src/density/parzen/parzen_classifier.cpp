#include <algorithm>
#include <cmath>

#include "density/parzen/bandwidth/bandwidth.hpp"
#include "density/parzen/bandwidth/widths.hpp"
#include "density/parzen/window.hpp"

namespace patrec {
namespace {

/// Each width follows its column's range, which a held-out row must not have set. The window keeps its
/// volume, since another would put the fold's densities on another scale.
Bandwidth bandwidth_for_fold(const Bandwidth& bandwidth, const Vector& whole_ranges, const FitContext& fold) {
  if (std::holds_alternative<double>(bandwidth)) return bandwidth;
  Vector ratios = column_widths(bandwidth);
  double log_volume = 0;
  for (Index j = 0; j < length(ratios); ++j) {
    const double width = ratios[j];
    ratios[j] = width > 0 ? fold.range(j) / whole_ranges[j] : 0;
    // A wild value stretched the range, and the width did not follow it.
    if (width > 0 && ratios[j] < 0.5 && 2 * width < fold.range(j)) ratios[j] = 1;
    log_volume += ratios[j] > 0 ? std::log(ratios[j]) : 0;
  }
  const auto columns = static_cast<double>(std::max<Index>(count_positive(ratios), 1));
  return stretched(stretched(bandwidth, ratios), std::exp(-log_volume / columns));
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
  const bool is_shared = rule != nullptr && (*rule == BandwidthRule::cv || *rule == BandwidthRule::automatic);
  if (is_shared && is_trial()) {
    prototype->shared_bandwidth_ = bandwidth_for_fold(chosen_bandwidth_, chosen_ranges_, context);
  } else if (is_shared) {
    ChosenBandwidth chosen = classifier_bandwidth(options_, x, y, training_groups(), context);
    for (std::string& note : chosen.notes) add_note(Note::Kind::adjusted, std::move(note));
    prototype->shared_bandwidth_ = chosen_bandwidth_ = std::move(chosen.bandwidth);
    chosen_ranges_.resize(x.cols());
    for (Index j = 0; j < x.cols(); ++j) chosen_ranges_[j] = context.range(j);
  }
  fit_densities({prototype}, x, y, context);
}

}  // namespace patrec
