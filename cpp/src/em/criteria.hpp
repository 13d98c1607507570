#pragma once

#include <algorithm>
#include <cmath>

#include "patrec/scalar.hpp"

namespace patrec::em {

/// The rows that a weight of 1 stands for. Small weights are shares, and say nothing of how many rows there
/// are.
inline double rows_per_weight(Index rows, double total_weight) {
  return std::max(1.0, static_cast<double>(rows) / total_weight);
}

/// The log-likelihood of some rows, and their number.
struct Likelihood {
  Likelihood(double weighted_sum, Index count, double total_weight)
      : unit(rows_per_weight(count, total_weight)), sum(unit * weighted_sum), rows(unit * total_weight) {}

  double bic(Index n_parameters) const {
    return static_cast<double>(n_parameters) * std::log(rows) - 2 * sum;
  }
  double aic(Index n_parameters) const { return 2 * (static_cast<double>(n_parameters) - sum); }

  double unit;
  double sum;
  double rows;
};

}  // namespace patrec::em
