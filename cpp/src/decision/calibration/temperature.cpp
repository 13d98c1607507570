#include <algorithm>
#include <cmath>
#include <numeric>

#include "decision/calibration/score_map.hpp"
#include "runtime/constants.hpp"
#include "runtime/parallel.hpp"

namespace patrec::calibration {
namespace {

// This much posterior is spread evenly over the classes in the loss. Otherwise one row that is
// wrong by a vast margin would flatten the posteriors of all the others.
constexpr double kOutlierShare = 1e-3;

struct Outcome {
  double loss = 0;
  double slope = 0;   ///< of the loss, in the inverse temperature
  double lost = 0;    ///< the weight of the cases that were right at a temperature of 1, and are now wrong
  double gained = 0;  ///< and the reverse
};

class Tempering {
 public:
  Tempering(const EvidenceTable& cases, const Vector& offsets, const Truths& truths)
      : cases_(cases), offsets_(offsets), truths_(truths) {}

  Outcome at(double log_inverse_temperature) const {
    const double inverse_temperature = std::exp(log_inverse_temperature);
    return parallel_reduce(
        cases_.rows, kTileRows, 40 * static_cast<double>(cases_.classes()), sizeof(Outcome),
        [] { return Outcome(); },
        [&](Outcome& sum, Index begin, Index count, int) {
          for (Index r = begin; r < begin + count; ++r) add_case(r, inverse_temperature, sum);
        },
        [](Outcome& into, const Outcome& from) {
          into = {into.loss + from.loss, into.slope + from.slope, into.lost + from.lost,
                  into.gained + from.gained};
        });
  }

 private:
  void add_case(Index r, double inverse_temperature, Outcome& sum) const {
    const Index truth = truths_.classes[r];
    const double own = cases_.scores(truth, r) + offsets_[truth];
    // No temperature can help a case whose true class is impossible.
    if (!std::isfinite(own)) return;
    const auto advantage = [&](Index c) { return cases_.scores(c, r) + offsets_[c] - own; };
    const auto log_odds = [&](Index c) {
      return inverse_temperature * advantage(c) + truths_.log_frequencies[c];
    };
    double top = -kInfinity;
    bool was_right = true;
    for (Index c = 0; c < cases_.classes(); ++c) {
      top = std::max(top, log_odds(c));
      was_right = was_right && !(advantage(c) + truths_.log_frequencies[c] > truths_.log_frequencies[truth]);
    }
    double total = 0;
    double expected = 0;
    for (Index c = 0; c < cases_.classes(); ++c) {
      if (!(log_odds(c) > top - 50)) continue;
      const double share = std::exp(log_odds(c) - top);
      total += share;
      expected += share * advantage(c);
    }
    const double weight = truths_.weights[r];
    const double posterior = std::exp(log_odds(truth) - top) / total;
    const double floored = posterior + kOutlierShare / static_cast<double>(cases_.classes());
    sum.loss -= weight * std::log(floored);
    sum.slope += weight * posterior / floored * expected / total;
    if (was_right != (log_odds(truth) == top)) (was_right ? sum.lost : sum.gained) += weight;
  }

  const EvidenceTable& cases_;
  const Vector& offsets_;
  const Truths& truths_;
};

// The floor makes the loss non-convex, so a grid finds the valley and bisection its bottom.
double best_log_inverse(const Tempering& tempering) {
  constexpr int kSharpest = 7;
  constexpr int kFlattest = -28;
  int best = kSharpest;
  double least = tempering.at(best).loss;
  for (int step = kSharpest - 1; step >= kFlattest; --step) {
    const double value = tempering.at(step).loss;
    if (value < least - 1e-12 * std::abs(least)) {
      least = value;
      best = step;
    }
  }
  // Without a held-out error the loss falls forever, which is no evidence for sharper posteriors.
  if (best == kSharpest) return 0;
  double low = best - 1;
  double high = best + 1;
  while (high - low > 1e-8) {
    const double middle = (low + high) / 2;
    (tempering.at(middle).slope > 0 ? high : low) = middle;
  }
  return (low + high) / 2;
}

}  // namespace

double fit_temperature(const EvidenceTable& cases, const Vector& offsets, const Truths& truths) {
  constexpr double kRetreat = 0.25;
  const Tempering tempering(cases, offsets, truths);
  // A high temperature hands decisions to the priors. It is lowered until that loses no more than chance
  // would, and among few rows, where chance is wide, no more than this.
  const double most_lost = 0.005 * std::accumulate(truths.weights.begin(), truths.weights.end(), 0.0);
  double log_inverse = best_log_inverse(tempering);
  while (log_inverse < 0) {
    const Outcome outcome = tempering.at(log_inverse);
    if (outcome.lost - outcome.gained <= std::min(std::sqrt(outcome.lost + outcome.gained) / 2, most_lost))
      break;
    log_inverse = std::min(log_inverse + kRetreat, 0.0);
  }
  return std::exp(-log_inverse);
}

}  // namespace patrec::calibration
