#pragma once

#include "decision/evidence.hpp"

namespace patrec::calibration {

/// Cases whose classes are known.
struct Truths {
  /// Scales the weights so that the classes have these frequencies, and so that they add up to the
  /// effective number of cases.
  Truths(std::vector<std::int32_t> classes, Vector weights, const Vector& frequencies);

  Index size() const { return length(classes); }

  std::vector<std::int32_t> classes;
  Vector weights;
  Vector log_frequencies;
  double effective_size = 0;
};

/// Posteriors in proportion to frequency[c] exp(biases[c] + the weighted sum of some features of class c).
struct LogLinear {
  Vector weights;
  Vector biases;                    ///< zero for a class with few cases
  double loss = 0;                  ///< that the fit minimised
  double first_standard_error = 0;  ///< of the first weight
};

struct LogLinearPrior {
  Vector centres;  ///< of the weights, which stay at least 0
  double precision = 0;
  bool has_biases = true;
};

/// The most probable model, had a fraction of one more case been of any class: so no number of right answers
/// makes it certain. Features are finite, and laid out as the scores of an EvidenceTable.
LogLinear fit_log_linear(const std::vector<const Matrix*>& features, const Truths& truths,
                         const LogLinearPrior& prior);

/// Under these finite log-likelihoods and the frequencies. NaN if there is no case.
double mean_log_loss(const Matrix& log_likelihoods, const Truths& truths);

}  // namespace patrec::calibration
