#pragma once

#include <map>
#include <utility>
#include <vector>

#include "network/structure/training_table.hpp"

namespace patrec::structure {

/// The log-likelihoods of continuous variables given any parents.
class GaussianTerms {
 public:
  explicit GaussianTerms(const TrainingTable& table);

  /// Readies the moments of all continuous variables given the discrete ones among these parents, if there
  /// is room. Any family with those then takes no pass over the rows.
  void prepare(const std::vector<Index>& parents);
  double log_likelihood(Index child, const std::vector<Index>& parents) const;
  /// The same with each candidate as one more parent, from one elimination of the others. NaN for those that
  /// this cannot do: discrete ones, and those near an exact relation.
  Vector quick_log_likelihoods(Index child, const std::vector<Index>& parents,
                               const std::vector<Index>& candidates) const;
  /// What one more parent adds to it, over the rows that observe them all.
  double gain(Index child, const std::vector<Index>& parents, Index added) const;
  double n_parameters(const std::vector<Index>& parents) const;

 private:
  /// Discrete parents, and continuous ones.
  std::pair<std::vector<Index>, std::vector<Index>> divide(const std::vector<Index>& parents) const;
  Vector moments(const DataView& rows, const std::vector<Index>& switches,
                 const std::vector<Index>& members) const;
  double log_likelihood(const DataView& rows, Index child, const std::vector<Index>& parents) const;

  const TrainingTable& table_;
  Missing missing_;
  std::vector<Index> continuous_;
  std::vector<Index> positions_;  ///< of each variable among those
  std::map<std::vector<Index>, Vector> prepared_;
  Index prepared_size_ = 0;
};

}  // namespace patrec::structure
