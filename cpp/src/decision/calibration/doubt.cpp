#include "decision/calibration/doubt.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/order.hpp"

namespace patrec::calibration {

double least_doubt_of(const Vector& doubts, const std::vector<bool>& are_wrong, const Truths& truths) {
  const std::vector<Index> order = ascending_order(doubts);
  double least =
      1 - std::exp(*std::max_element(truths.log_frequencies.begin(), truths.log_frequencies.end()));
  double cases = 0;
  double errors = 0;
  double claimed = 0;
  double shown = 0;
  for (Index i = 0; i < length(order); ++i) {
    cases += truths.weights[order[i]];
    errors += are_wrong[order[i]] ? truths.weights[order[i]] : 0;
    claimed += truths.weights[order[i]] * doubts[order[i]];
    if (i + 1 < length(order) && doubts[order[i + 1]] <= doubts[order[i]] * (1 + 1e-9)) continue;
    // Jeffreys's rule, and half a standard error, since the least of many rates is too low.
    least = std::min(least, (errors + 0.5 + std::sqrt(errors) / 2) / (cases + 1));
    // The surest cases need not be the safest: a vast margin may come from a row that suits no class. A floor
    // must be borne out by all the cases that it raises, so it stops at the next one's doubt.
    const double next_doubt = i + 1 < length(order) ? doubts[order[i + 1]] : 1;
    const double rate = std::min((errors - std::sqrt(errors)) / cases, next_doubt);
    if (errors > claimed + 3 * std::sqrt(claimed + 1) && rate > doubts[order[i]]) shown = rate;
  }
  return order.empty() ? 0 : std::max(least, shown);
}

void keep_doubt(const ClassTile& posteriors, const Vector& frequencies, const double* least_doubts,
                const double* factors, double* total, double* top) {
  constexpr double kShareOfRise = 0.95;
  const kernels::DecisionKernels& kernel = kernels::decision();
  double kept[kTileRows];
  double shares[kTileRows];
  std::int32_t best[kTileRows];
  kernel.best_two(posteriors, nullptr, top, total);
  kernel.best_class(posteriors, top, best);
  for (Index r = 0; r < round_up(posteriors.rows, kernels::kPadding); ++r) {
    const double rise = r < posteriors.rows ? least_doubts[r] - (1 - top[r]) : 0;
    const double lead = rise > 0 ? top[r] - frequencies[best[r]] : 0;
    shares[r] = lead > 0 ? kShareOfRise * std::min(rise / lead, 1.0) : 0;
    kept[r] = 1 - shares[r];
  }
  kernel.mix(posteriors, {kept, shares, frequencies.data(), kLeastPosterior, factors}, total, top);
}

}  // namespace patrec::calibration
