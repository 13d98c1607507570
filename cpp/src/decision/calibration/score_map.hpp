#pragma once

#include "decision/calibration/log_linear.hpp"

namespace patrec::calibration {

/// Turns a model's log-likelihoods into ones that held-out rows bear out. A class that lies u below the
/// case's best gets `bias - strength log(1 + u / knee)`: a temperature near the top, and ever less faith in
/// vast margins. One that the model rules out stands `veto` below the least of the others.
struct ScoreMap {
  double strength = 0;
  double knee = 1;
  double veto = 0;
  Vector biases;

  /// For a model that no row has tried: its best class gets about twice the odds of the others.
  static ScoreMap doubtful(Index n_classes);
  /// `offsets` turn the scores into log-likelihoods. Unless the map `bends`, it is a temperature throughout.
  static ScoreMap fit(const EvidenceTable& cases, const Vector& offsets, const Truths& truths,
                      bool with_biases = true, bool bends = true);

  /// A map between this and another, which has `share` in it.
  ScoreMap mixed_with(const ScoreMap& other, double share) const;

  kernels::ScoreShape shape(const double* shares) const {
    return {strength, 1 / knee, veto, biases.data(), shares};
  }
  void apply(const ClassTile& tile, const Vector& offsets) const;
  Matrix applied_to(const EvidenceTable& cases, const Vector& offsets) const;

  State state() const;
  static ScoreMap from_state(const State& state, Index n_classes);
};

/// What turns a classifier's scores into log-likelihoods, up to a constant a case.
Vector likelihood_offsets(ScoreKind kind, const Vector& frequencies);

/// The one number by which to divide the log-likelihoods: the best that costs no accuracy.
double fit_temperature(const EvidenceTable& cases, const Vector& offsets, const Truths& truths);

}  // namespace patrec::calibration
