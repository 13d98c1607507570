#include "decision/calibration/doubt.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/order.hpp"

namespace patrec::calibration {
namespace {

bool is_beyond_chance(double errors, double claimed) { return errors > claimed + 3 * std::sqrt(claimed + 1); }

}  // namespace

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
    if (is_beyond_chance(errors, claimed) && rate > doubts[order[i]]) shown = rate;
  }
  return order.empty() ? 0 : std::max(least, shown);
}

Vector least_posteriors_of(const EvidenceTable& posteriors, const Truths& truths, double least_doubt) {
  constexpr int kOctaves = 24;
  constexpr double kMostInAll = 0.5;
  Vector own_cases(posteriors.classes());
  for (Index r = 0; r < truths.size(); ++r) own_cases[truths.classes[r]] += truths.weights[r];
  double tried = 0;
  for (Index c = 0; c < length(own_cases); ++c)
    tried += own_cases[c] > 0 ? std::exp(truths.log_frequencies[c]) : 0;
  Vector least(posteriors.classes());
  for (Index c = 0; c < length(least); ++c) {
    if (!is_beyond_chance(own_cases[c], 0)) continue;
    struct {
      double cases = 0, claimed = 0, own = 0;
    } below, octaves[kOctaves + 1];
    const double lowest =
        std::max(least_doubt * std::exp(truths.log_frequencies[c]), std::ldexp(1, -kOctaves));
    for (Index r = 0; r < truths.size(); ++r) {
      const double posterior = std::max(lowest, posteriors.scores(c, r));
      auto& octave = octaves[std::max(-std::ilogb(posterior), 0)];
      octave.cases += truths.weights[r];
      octave.claimed += truths.weights[r] * posterior;
      octave.own += truths.classes[r] == c ? truths.weights[r] : 0;
    }
    for (int i = kOctaves; i > 1; --i) {
      below = {below.cases + octaves[i].cases, below.claimed + octaves[i].claimed,
               below.own + octaves[i].own};
      // The classes without cases may all lie just below this edge.
      const double edge = std::ldexp(2, -i);
      const double untried = truths.effective_size * (1 / tried - 1);
      const double claimed = below.claimed + untried * edge;
      if (is_beyond_chance(below.own, 2 * claimed))
        least[c] = std::max(least[c], std::min((below.own - claimed) / (below.cases + untried), edge));
    }
  }
  const double total = std::accumulate(least.begin(), least.end(), 0.0);
  if (total == 0) return {};
  for (double& value : least) value *= std::min(kMostInAll / total, 1.0);
  return least;
}

void keep_possible(const ClassTile& posteriors, const Vector& least_posteriors, const double* shares) {
  if (least_posteriors.empty()) return;
  const double sum = std::accumulate(least_posteriors.begin(), least_posteriors.end(), 0.0);
  double kept[kTileRows];
  double total[kTileRows];
  double top[kTileRows];
  for (Index r = 0; r < kTileRows; ++r) kept[r] = 1 - shares[r] * sum;
  kernels::decision().mix(posteriors, {kept, shares, least_posteriors.data(), 0, nullptr}, total, top);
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
