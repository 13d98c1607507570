#pragma once

#include "kernels/decision.hpp"
#include "patrec/classifier.hpp"

// What a classifier says about some cases, on its way to the decision layer.
namespace patrec {

using kernels::ClassTile;

/// What is wanted of `score_block`.
struct ScoreRequest {
  bool density = false;
  bool for_calibration = false;
  bool closeness = false;
  const double* rounds_under = nullptr;
  bool only_best = false;
};

/// At most kTileRows cases. Any pointer but the scores may be null.
struct EvidenceTile {
  ClassTile scores;
  /// Laid out as the scores: how near the case lies to the rows of each class, or -infinity.
  double* closeness = nullptr;
  const double* gap_shares = nullptr;
  /// Whether a column that was constant has another value.
  const std::uint8_t* has_moved = nullptr;

  ClassTile closeness_tile() const { return {closeness, scores.stride, scores.classes, scores.rows}; }
  double& score(Index c, Index r) const { return scores.values[c * scores.stride + r]; }
  double& nearness(Index c, Index r) const { return closeness[c * scores.stride + r]; }
};

/// Any number of cases, with a row of the matrices for each class. Scores start as NaN.
struct EvidenceTable {
  EvidenceTable(Index cases, Index classes, bool with_closeness);

  Index classes() const { return scores.rows(); }
  EvidenceTile tile(Index begin);
  ScoreBlock block(const ScoreRequest& request);
  void copy_row(Index row, const EvidenceTable& from, Index its_row);
  void copy_tile(Index begin, const EvidenceTile& from);
  EvidenceTable select_rows(const std::vector<Index>& wanted) const;

  Index rows;
  Matrix scores;
  Matrix closeness;
  Vector gap_shares;
};

}  // namespace patrec
