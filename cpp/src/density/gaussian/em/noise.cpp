#include "density/gaussian/em/noise.hpp"

#include <algorithm>
#include <cmath>

namespace patrec::mixture {

Noise Noise::over(const FitContext& context, const std::vector<Index>& ignored, double weight) {
  Noise noise{weight, context.minimum, context.maximum};
  for (Index j = 0; j < length(noise.low); ++j) {
    noise.low[j] -= context.step(j) / 2;
    noise.high[j] += context.step(j) / 2;
  }
  for (const Index j : ignored) noise.low[j] = noise.high[j] = context.mean[j];
  return noise;
}

Noise Noise::marginal(const std::vector<Index>& columns) const {
  Noise part{weight, Vector(columns.size()), Vector(columns.size())};
  for (Index i = 0; i < length(columns); ++i) {
    part.low[i] = low[columns[i]];
    part.high[i] = high[columns[i]];
  }
  return part;
}

void Noise::score(const double* tile, double* out) const {
  constexpr double kDecayPerRange = 50;
  std::fill_n(out, kTileRows, std::log(weight));
  for (Index j = 0; j < length(low); ++j) {
    if (!(high[j] > low[j])) continue;
    const double log_range = std::log(high[j] - low[j]);
    const double decay = kDecayPerRange / (high[j] - low[j]);
    for (Index r = 0; r < kTileRows; ++r) {
      const double value = tile[j * kTileRows + r];
      out[r] -= std::isnan(value) ? 0 : log_range + decay * std::max({low[j] - value, value - high[j], 0.0});
    }
  }
}

void Noise::draw(Random& random, double* row) const {
  for (Index j = 0; j < length(low); ++j) row[j] = low[j] + random.uniform() * (high[j] - low[j]);
}

State Noise::state() const { return State::map().set("weight", weight).set("low", low).set("high", high); }

Noise Noise::from_state(const State& state, Index dims) {
  Noise noise{state["weight"].real(), state["low"].vector(dims), state["high"].vector(dims)};
  bool is_sound = noise.weight >= 0 && noise.weight <= 1;
  for (Index j = 0; j < dims; ++j) is_sound = is_sound && std::isfinite(noise.high[j] - noise.low[j]);
  if (!is_sound) state.reject("a weight from 0 to 1 and a finite box");
  return noise;
}

}  // namespace patrec::mixture
