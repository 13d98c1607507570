#pragma once

#include <map>

#include "network/learning/code_table.hpp"

namespace patrec::structure {

class FamilyCounter;

/// How much the last parent adds to the log-likelihood, for counts whose last axis is the child's:
/// their total times the mutual information of the two, given the other parents.
double information_gain(const Array<double>& counts);

/// The terms of a network's score on complete rows, one for each variable with its parents.
class FamilyScores {
 public:
  FamilyScores(const CodeTable& table, StructureScore score, double equivalent_sample_size);

  double operator()(Index child, const std::vector<Index>& parents);
  /// The term of the variable with each of the candidates as one more parent, counted all at once.
  Vector with_each(const FamilyCounter& counter, Index child, const std::vector<Index>& parents,
                   const std::vector<Index>& candidates) const;

 private:
  /// Parents in ascending order, then the child.
  using Family = std::vector<Index>;

  double score_of(const Array<double>& counts) const;

  const CodeTable& table_;
  StructureScore score_;
  double equivalent_sample_size_;
  std::map<Family, double> terms_;
};

}  // namespace patrec::structure
