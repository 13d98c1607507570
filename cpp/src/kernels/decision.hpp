#pragma once

#include "kernels/dispatch.hpp"

namespace patrec::kernels {

/// At most kTileRows rows of scores: class c of row r is at `values[c * stride + r]`.
struct ClassTile {
  double* values;
  Index stride;
  Index classes;
  Index rows;
};

/// One term of `reshape`: shares[row] (biases[class] - strength log(1 + u inverse_knee) - veto [if ruled
/// out]).
struct ScoreShape {
  double strength;
  double inverse_knee;
  double veto;
  const double* biases;
  const double* shares;  ///< kTileRows of them, or null for ones
};

/// value = max(kept[row] value + shares[row] bases[class], floor) factors[class]
struct Mixing {
  const double* kept;
  const double* shares;
  const double* bases;
  double floor;
  const double* factors;  ///< null for ones
};

/// Outputs of one number a row have room for kTileRows, unless they are integers.
struct DecisionKernels {
  /// values = scale * values + offsets[class]; writes each row's largest.
  void (*weigh)(const ClassTile& tile, double scale, const double* offsets, double* top);
  /// values = (values - centres[class]) / spreads[class]
  void (*standardise)(const ClassTile& tile, const double* centres, const double* spreads);
  /// Each row's two largest of value + offsets[class], leaving out NaN. Null offsets are zeros.
  void (*best_two)(const ClassTile& tile, const double* offsets, double* best, double* next);
  /// The first class that reaches the row's `top`.
  void (*best_class)(const ClassTile& tile, const double* top, std::int32_t* label);
  /// Turns log weights into probabilities, or their logarithms. `top` must be finite.
  void (*normalise)(const ClassTile& tile, const double* top, bool logarithms);
  /// log of the sum over classes of exp(value + offset).
  void (*log_sum_exp)(const ClassTile& tile, const double* offsets, double* out);
  /// Writes each row's sum and its largest, of values that are not negative.
  void (*mix)(const ClassTile& tile, const Mixing& mixing, double* total, double* top);
  /// The sum over every class but the row's label.
  void (*sum_others)(const ClassTile& tile, const std::int32_t* label, double* out);
  /// From probabilities and loss[truth * decisions + decision]: the first decision of least risk.
  void (*least_risk)(const ClassTile& tile, const double* loss, Index decisions, std::int32_t* label,
                     double* risk);
  /// Writes rows x classes, row by row.
  void (*copy_to_rows)(const ClassTile& tile, double* out);
  /// Replaces each value by the sum of the shapes, where u is how far value + offsets[class] lies below the
  /// row's highest. Where that is -infinity the class is ruled out, and u is the row's largest other.
  void (*reshape)(const ClassTile& tile, const double* offsets, const ScoreShape* shapes, Index n_shapes);
};

PATREC_KERNEL_TABLE(DecisionKernels, decision)

}  // namespace patrec::kernels
