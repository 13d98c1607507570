#pragma once

#include "decision/calibration/ranks.hpp"
#include "decision/calibration/score_map.hpp"
#include "decision/examiner.hpp"

namespace patrec::calibration {

/// What held-out cases with a certain share of gaps have shown.
struct Level {
  double gap_share = 0;
  ScoreMap map;
  /// Of each case's class under the training frequencies, or 1 if it was the likeliest.
  Ranks true_posteriors;
  Ranks closeness;  ///< to the nearest class
  double least_doubt = 0;
  Vector least_posteriors = {};  ///< of each class, or empty
};

State state_of_levels(const std::vector<Level>& levels);
std::vector<Level> levels_from(const State& list, Index n_classes);

/// A case between two levels takes `upper_share` from the upper.
struct Blend {
  static Blend of(const std::vector<Level>& levels, double gap_share);

  Index lower = 0;
  Index upper = 0;
  double upper_share = 0;
};

/// Everything that held-out rows have shown of a classifier. It holds no row.
struct Claims {
  static constexpr Index kMostLevels = 5;

  explicit Claims(const Classifier& classifier);
  /// For bare posteriors, which hold under these frequencies.
  explicit Claims(const Vector& frequencies);

  const std::vector<Level>& levels(bool of_groups) const {
    return of_groups && !groups.empty() ? groups : rows;
  }
  /// Turns scores into calibrated log-likelihoods, unless a temperature or nothing does.
  void recalibrate(const EvidenceTile& tile, const std::vector<Level>& levels) const;
  /// Adds the levels' least posteriors to a tile's.
  static void keep_classes_possible(const EvidenceTile& tile, const std::vector<Level>& levels);
  /// Brings the closeness to every class to one unit.
  void standardise(const EvidenceTile& tile) const;
  /// Each row's highest standardised closeness.
  static void nearest(const EvidenceTile& tile, double* out);

  /// With what `later` rows have shown of the same classifier. These claims count as `share` of their rows.
  Claims joined(double share, Claims later, const Vector& frequencies) const;

  /// For a classifier whose classes have changed. A new class is taken to be like the usual one.
  Claims renumbered(const Classifier& classifier, const ClassChange& change) const;
  /// With the columns' constants and categories, and the classes' frequencies, of the classifier as it is
  /// now.
  Claims about(const Classifier& classifier) const;

  State state() const;
  static Claims from_state(const Classifier& classifier, const State& state);

  Examiner examiner;
  Vector offsets;  ///< from scores to log-likelihoods
  double temperature = 1;
  bool maps_scores = false;
  Vector held_out_rows;     ///< by class
  std::vector<Level> rows;  ///< by ascending share of gaps; empty if nothing was tried
  std::vector<Level> groups;
  Vector centres;  ///< of each class's closeness to its own rows
  Vector spreads;
};

/// Some trials' rows as they are, and then with ever more of their values hidden.
class Questions {
 public:
  Questions(const Classifier& classifier, const held_out::Trials& trials, Support& support,
            Index most_hidden_rows = 1024);

  std::vector<held_out::Queries> sets;

 private:
  std::vector<Matrix> cells_;
};

ScoreRequest request_for(const Classifier& classifier, bool maps_scores);

Level learn_level(EvidenceTable cases, const Truths& truths, const Claims& claims, ScoreKind kind);

/// Completes `claims` from the answers to the questions, as `class_scores` gives them. It fits what `method`
/// names.
void learn_claims(const Classifier& classifier, const held_out::Trials& trials, const Questions& questions,
                  std::vector<EvidenceTable> answers, Calibration method, Claims& claims);

/// Tries a classifier on the trials' folds or, if there are none, on their rows as new ones.
Claims try_classifier(const Classifier& classifier, const held_out::Trials& trials, Calibration method);

}  // namespace patrec::calibration
