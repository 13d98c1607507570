#pragma once

#include <cmath>
#include <random>

#include "patrec/array.hpp"

namespace testing {

/// Three equal classes of unit Gaussians. Class k is centred at 2 in column k, and at 0 in the others.
struct Clusters {
  patrec::Matrix x;
  std::vector<int> y;

  Clusters(patrec::Index rows, patrec::Index cols, unsigned seed) : x(rows, cols), y(rows) {
    // The standard fixes the engine's numbers, but not those of its distributions.
    std::mt19937 bits(seed);
    const auto uniform = [&] { return (static_cast<double>(bits()) + 0.5) / 0x1p32; };
    for (double& cell : x) {
      const double radius = std::sqrt(-2 * std::log(uniform()));
      cell = radius * std::cos(2 * std::acos(-1.0) * uniform());
    }
    for (patrec::Index r = 0; r < rows; ++r) {
      y[r] = static_cast<int>(r % 3);
      x(r, y[r]) += 2;
    }
  }

  double true_posterior(patrec::Index row, patrec::Index k) const {
    return std::exp(2 * x(row, k)) /
           (std::exp(2 * x(row, 0)) + std::exp(2 * x(row, 1)) + std::exp(2 * x(row, 2)));
  }
};

}  // namespace testing
