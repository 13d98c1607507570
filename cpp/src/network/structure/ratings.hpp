#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include "network/structure/family_counter.hpp"
#include "network/structure/family_scores.hpp"

namespace patrec::structure {

/// One variable with some parents, and what each change to them would gain. A slot is a position in the
/// variable's shortlist.
struct Rating {
  Index child = 0;
  std::vector<Index> slots;  ///< of the parents, ascending
  double score = 0;
  Vector gains = {};  ///< of adding or removing the parent in each slot; -infinity if that is not allowed
  double top_gain = 0;
  std::vector<Rating*> changed = {};  ///< where those changes lead, once they have been made
  bool has_seen_all = false;          ///< whether no variable off the shortlist would gain

  bool has_parent(Index slot) const { return std::binary_search(slots.begin(), slots.end(), slot); }
};

/// A network, as the rating of each variable.
using Choice = std::vector<Rating*>;

/// The families that a search has met. Trying every variable as a parent takes a pass over the whole
/// table, so each has a shortlist, which that pass extends at the summits. Shortlists are mutual.
class Ratings {
 public:
  Ratings(const TrainingTable& table, const StructureSearchOptions& options);

  Index size() const { return length(shortlists_); }
  const std::vector<Index>& shortlist(Index variable) const { return shortlists_[variable]; }
  /// The slot of `child` in the shortlist of the variable that it has in `slot`.
  Index mirror(Index child, Index slot) const { return mirrors_[child][slot]; }
  /// With the required arcs alone.
  const Choice& least() const { return least_; }
  bool is_required(Index child, Index slot) const { return least_[child]->has_parent(slot); }
  std::vector<Index> parents(const Rating& rating) const;

  /// Makes sure that the rating has its gains.
  const Rating& rated(Rating* rating) {
    if (rating->gains.size() < shortlists_[rating->child].size()) rate(*rating);
    return *rating;
  }
  Rating* changed(Rating* rating, Index slot);
  /// Shortlists the best other parents for each variable, and returns whether any would gain.
  bool widen(const Choice& choice);

 private:
  void fix_arcs();
  Index enlist(Index child, Index other);
  bool may_add(Index other, Index child, const std::vector<Index>& parents) const;
  /// The family's score with each candidate as one more parent, less the cost of its arcs.
  Vector with_each(Index child, const std::vector<Index>& parents, const std::vector<Index>& candidates);
  double score_of(Index child, std::vector<Index> parents);
  /// `score` is the family's, or NaN if it is not known yet.
  Rating* find(Index child, std::vector<Index> slots, double score);
  void rate(Rating& rating);
  bool widen(Rating& rating, Index n_best);

  const TrainingTable& table_;
  const StructureSearchOptions& options_;
  FamilyCounter counter_;
  FamilyScores scores_;
  double arc_cost_;
  std::vector<std::vector<Index>> shortlists_;
  std::vector<std::vector<Index>> mirrors_;
  Parents forbidden_;
  std::vector<std::map<std::vector<Index>, Rating>> known_;  ///< by child, then by slots
  Choice least_;
};

}  // namespace patrec::structure
