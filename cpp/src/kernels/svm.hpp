#pragma once

#include "kernels/dispatch.hpp"

namespace patrec::kernels {

/// The unknowns of a support vector machine's dual. Arrays have `size` entries, a multiple of 8; the
/// padding has zero for its bounds.
struct DualVariables {
  Index size = 0;
  const double* lower = nullptr;
  const double* upper = nullptr;
  double* coefficients = nullptr;  ///< signed multipliers, between lower and upper
  double* residuals = nullptr;     ///< each row's side less its output
};

/// The dual over so few rows that their whole kernel is at hand.
struct DualBlock : DualVariables {
  const double* kernel = nullptr;  ///< rows of `size` entries
  const double* diagonal = nullptr;
  double* scratch = nullptr;  ///< 2 * size
};

/// At the optimum no residual whose coefficient can rise is above one whose coefficient can fall.
struct DualSurvey {
  double highest_rising = 0;
  double lowest_falling = 0;
  Index free = 0;  ///< coefficients that can do both
  bool is_finite = true;
};

/// Some consecutive terms, which all go to one machine.
struct Run {
  Index machine : 48;  // in one word, since there may be a run for every few terms
  Index count : 16;
};

/// Weighted rows of a block of kernel values, run after run.
struct Terms {
  const Run* runs = nullptr;
  Index n_runs = 0;
  const std::uint8_t* rows = nullptr;
  const double* weights = nullptr;
};

/// A block of values has `rows` rows of kTileRows entries, of which the first `width` matter. The
/// routines may also touch the rest of the vector in which those end.
struct SvmKernels {
  /// Moves pairs of coefficients until no violation is above `tolerance`; returns the steps taken.
  Index (*optimise_pairs)(const DualBlock& block, double tolerance, Index max_steps);
  DualSurvey (*survey)(const DualVariables& dual);
  /// Lists the rows that are free, or that another could still pull from their bound; returns how
  /// many. `rows` has room for all.
  Index (*list_unsettled)(const DualVariables& dual, const DualSurvey& survey, Index* rows);
  /// sums += the sum of weights[i] * rows[i], added in order.
  void (*add_rows)(const double* const* rows, const double* weights, Index count, Index width, double* sums);
  void (*add_float_rows)(const float* const* rows, const double* weights, Index count, Index width,
                         double* sums);
  /// Rounds a row of values to floats, which may take their place.
  void (*round_row)(const double* values, Index width, float* out);
  /// Adds each term, in order, to its machine's outputs. With a width of 1 no other output is touched.
  void (*add_terms)(const Terms& terms, const double* values, Index width, double* outputs, Index stride);

  // These turn a block of dot products into kernel values.
  void (*gaussian)(double* values, Index rows, Index width, const double* row_norms,
                   const double* column_norms, double gamma);
  void (*polynomial)(double* values, Index rows, Index width, double gamma, double coef0, Index degree);
  void (*sigmoid)(double* values, Index rows, Index width, double gamma, double coef0);
};

PATREC_KERNEL_TABLE(SvmKernels, svm)

}  // namespace patrec::kernels
