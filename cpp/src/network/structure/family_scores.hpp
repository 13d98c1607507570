#pragma once

#include <vector>

#include "network/structure/gaussian_terms.hpp"

namespace patrec::structure {

class FamilyCounter;

/// How much the last parent adds to the log-likelihood, for counts whose last axis is the child's:
/// their total times the mutual information of the two, given the other parents.
double information_gain(const Array<double>& counts);

/// The terms of a network's score on complete rows, one for each variable with its parents.
class FamilyScores {
 public:
  FamilyScores(const TrainingTable& table, StructureScore score, double equivalent_sample_size);

  double operator()(Index child, const std::vector<Index>& parents) const;
  /// The term of the variable with each of the candidates as one more parent, counted all at once.
  Vector with_each(FamilyCounter& counter, Index child, const std::vector<Index>& parents,
                   const std::vector<Index>& candidates);

 private:
  Vector gaussian_with_each(Index child, const std::vector<Index>& parents,
                            const std::vector<Index>& candidates);
  double score_of(const Array<double>& counts) const;

  const TrainingTable& table_;
  GaussianTerms gaussian_terms_;
  StructureScore score_;
  double equivalent_sample_size_;
  double price_;  ///< of a parameter, in BIC
};

}  // namespace patrec::structure
