#include "runtime/variates.hpp"

#include <array>
#include <cmath>

#include "runtime/constants.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

/// Up to this size a variate is drawn event by event.
constexpr double kFewEvents = 16;

void require_countable(double count) {
  if (!(count <= 1e15)) fail("cannot sample counts as large as ", count);
}

}  // namespace

double log_factorial(double x) {
  static const auto small = [] {
    std::array<double, 128> logs{};
    double factorial = 1;
    for (Index n = 1; n < length(logs); ++n) logs[n] = std::log(factorial *= n);
    return logs;
  }();
  if (x < length(small) && x == static_cast<int>(x)) return small[static_cast<int>(x)];
  // Stirling's series is exact to rounding from 16 on; smaller arguments are raised to there.
  double raised = 1;
  while (x < 16) raised *= ++x;
  const double s = 1 / (x * x);
  const double series = (1.0 / 12 - s * (1.0 / 360 - s * (1.0 / 1260 - s * (1.0 / 1680 - s / 1188)))) / x;
  return (x + 0.5) * std::log(x) - x + kLogTwoPi / 2 + series - std::log(raised);
}

// The median of the trials' uniform numbers is a beta variate, and settles half of them.
double log_gamma_ratio(double x, double step) {
  if (x < 1e4) return log_gamma(x + step) - log_gamma(x);
  return (x - 0.5) * std::log1p(step / x) + step * (std::log(x + step) - 1) - step / (12 * x * (x + step));
}

double draw_binomial(Random& random, double trials, double probability) {
  require_countable(trials);
  double successes = 0;
  while (trials > kFewEvents) {
    const double rank = std::floor(trials / 2) + 1;
    const double below = random.gamma(rank);
    const double median = below / (below + random.gamma(trials + 1 - rank));
    if (median >= probability) {
      trials = rank - 1;
      probability /= median;
    } else {
      successes += rank;
      trials -= rank;
      probability = (probability - median) / (1 - median);
    }
  }
  for (int trial = 0; trial < trials; ++trial) successes += random.uniform() < probability ? 1 : 0;
  return successes;
}

// The time of a Poisson process's m-th event is a gamma variate, and settles most of the interval.
double draw_poisson(Random& random, double rate) {
  require_countable(rate);
  double events = 0;
  while (rate > kFewEvents) {
    const double rank = std::floor(rate * 0.875);
    const double time = random.gamma(rank);
    if (time >= rate) return events + draw_binomial(random, rank - 1, rate / time);
    events += rank;
    rate -= time;
  }
  const double limit = std::exp(-rate);
  double product = random.uniform();
  while (product > limit) {
    product *= random.uniform();
    ++events;
  }
  return events;
}

}  // namespace patrec
