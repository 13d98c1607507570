#pragma once

#include "decision/evidence.hpp"

namespace patrec {

/// Checks that the rows' groups are numbered from 0, and counts them.
Index count_groups(Span<const std::int32_t> groups, Index rows);

/// The evidence of each group's rows, as that of one case. Where every class is impossible for some row,
/// those that the fewest rows rule out compete on the others: the limit of a floor that is a vanishing
/// share of each row's best.
class GroupEvidence {
 public:
  /// `frequencies` are the priors that scores other than likelihoods hold.
  GroupEvidence(ScoreKind kind, Vector frequencies, Index n_groups, bool with_closeness);

  /// Closeness must be in the same unit for every class.
  void add(Index group, const EvidenceTile& tile, Index r);

  /// `log_priors` is -infinity for a class that cannot occur.
  EvidenceTable table(const Vector& log_priors) const;
  /// log p(all the group's rows) over their number.
  double log_density(Index group, const Vector& log_priors) const;

 private:
  double score(Index group, Index c) const;

  ScoreKind kind_;
  Vector frequencies_;
  Matrix sums_;  ///< relative to each row's best
  Array<Index> vetoes_;
  Matrix closeness_;
  std::vector<Index> rows_;
  std::vector<Index> informative_rows_;
  Vector best_sums_;
  Vector gap_shares_;
};

}  // namespace patrec
