#include <algorithm>
#include <limits>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "network/structure/search.hpp"
#include "runtime/constants.hpp"
#include "runtime/parallel.hpp"

namespace patrec::structure {
namespace {

// Gaussians, which come last, are cheap to score, so a round can afford these. In a large network a shake
// nearly always does more harm in some place than good in another.
constexpr Index kShakes = 4;
constexpr double kShakenShare = 0.25;
constexpr Index kMostShaken = 150;

/// Adds or removes an arc. A reversal removes it and adds its opposite.
struct Move {
  Index child = 0;
  Index slot = 0;
  bool reverses = false;
  double gain = -kInfinity;
};

class TabuSearch {
 public:
  TabuSearch(const TrainingTable& table, const StructureSearchOptions& options)
      : options_(options),
        size_(table.n_variables()),
        tolerance_(tie_tolerance(table)),
        n_shakes_(!table.is_discrete(size_ - 1) && size_ <= kMostShaken ? kShakes : 0),
        ratings_(table, options),
        present_(ratings_.least()),
        best_(present_),
        everywhere_(size_),
        visits_(size_) {
    std::iota(everywhere_.begin(), everywhere_.end(), 0);
  }

  Parents run() {
    explore();
    for (Index round = 0; round < options_.max_restarts; ++round) {
      const Index before = improvements_;
      reorder(best_);
      for (Index shake = 0; shake < n_shakes_; ++shake) reorder(shaken());
      for (Index variable = 0; variable < size_; ++variable) restart_at(variable);
      explore();
      if (improvements_ == before) break;
    }
    Parents parents(size_);
    for (Index v = 0; v < size_; ++v) parents[v] = ratings_.parents(*best_[v]);
    return parents;
  }

 private:
  /// Takes the best step, uphill or not, until patience runs out.
  void explore() {
    ascend_to_summit();
    for (Index failures = 0; failures < options_.patience;) {
      const Move move = best_move(everywhere_, -kInfinity);
      if (move.gain == -kInfinity) break;
      apply(move);
      const Index parent = parent_of(move);
      frozen_until_[arc(parent, move.child)] = frozen_until_[arc(move.child, parent)] =
          steps_ + options_.tabu_length;
      failures = keep_if_better() ? 0 : failures + 1;
    }
    return_to_best();
    ascend_to_summit();
  }

  /// The best network without some variables' parents, so that they may come anywhere in an order.
  Choice shaken() {
    Choice choice = best_;
    for (Index v = 0; v < size_; ++v) {
      if (random_.uniform() < kShakenShare) choice[v] = ratings_.least()[v];
    }
    return choice;
  }

  void reorder(const Choice& start) {
    present_ = order_search(ratings_, start, tolerance_, random_);
    for (Index v = 0; v < size_; ++v) shortfall_ += best_[v]->score - present_[v]->score;
    ascend(everywhere_);
    if (shortfall_ <= tolerance_) best_ = present_;
    return_to_best();
  }

  /// Cuts a variable loose and climbs again nearby, at first without the arcs that were cut. Steps of one arc
  /// seldom undo a wrong direction, since arcs that make up for it have been added since.
  void restart_at(Index variable) {
    const std::vector<Index> nearby = followed_by(ratings_.shortlist(variable), variable);
    for (Index slot = 0; slot + 1 < length(nearby); ++slot) {
      cut(variable, slot);
      cut(nearby[slot], ratings_.mirror(variable, slot));
    }
    ascend(nearby);
    frozen_until_.clear();
    ascend(nearby);
    // A network that is as good is kept too, so that the next restart sees other directions.
    if (shortfall_ <= tolerance_) best_ = present_;
    return_to_best();
  }

  void cut(Index child, Index slot) {
    if (!present_[child]->has_parent(slot) || ratings_.is_required(child, slot)) return;
    const Move move{child, slot, false, gain(child, slot)};
    apply(move);
    frozen_until_[arc(parent_of(move), child)] = std::numeric_limits<Index>::max();
  }

  void ascend(const std::vector<Index>& children) {
    for (Move move = best_move(children, 0); move.gain > 0; move = best_move(children, 0)) apply(move);
    keep_if_better();
  }

  /// Until no variable at all would gain as a parent.
  void ascend_to_summit() {
    ascend(everywhere_);
    while (ratings_.widen(present_)) ascend(everywhere_);
  }

  bool keep_if_better() {
    if (!(shortfall_ < -tolerance_)) return false;
    best_ = present_;
    shortfall_ = 0;
    ++improvements_;
    return true;
  }

  void return_to_best() {
    frozen_until_.clear();
    present_ = best_;
    shortfall_ = 0;
  }

  Index arc(Index parent, Index child) const { return child * size_ + parent; }
  Index parent_of(const Move& move) const { return ratings_.shortlist(move.child)[move.slot]; }
  double gain(Index child, Index slot) { return ratings_.rated(present_[child]).gains[slot]; }

  bool is_frozen(Index parent, Index child) const {
    const auto found = frozen_until_.find(arc(parent, child));
    return found != frozen_until_.end() && found->second > steps_;
  }

  /// Whether a path of two arcs or more leads from `ancestor` to `variable`.
  bool has_long_path(Index ancestor, Index variable) {
    ++search_;
    reached_.assign(1, variable);
    for (Index i = 0; i < length(reached_); ++i) {
      for (const Index slot : present_[reached_[i]]->slots) {
        const Index parent = ratings_.shortlist(reached_[i])[slot];
        if (parent == ancestor && i > 0) return true;
        if (parent != ancestor && std::exchange(visits_[parent], search_) != search_)
          reached_.push_back(parent);
      }
    }
    return false;
  }

  /// A frozen arc may change only if that gives the best network so far.
  bool is_permitted(const Move& move) {
    const Index parent = parent_of(move);
    const bool is_tabu = is_frozen(parent, move.child) || (move.reverses && is_frozen(move.child, parent));
    if (is_tabu && !(move.gain > shortfall_ + tolerance_)) return false;
    if (move.reverses) return !has_long_path(parent, move.child);
    if (present_[move.child]->has_parent(move.slot)) return true;
    return !present_[parent]->has_parent(ratings_.mirror(move.child, move.slot)) &&
           !has_long_path(move.child, parent);
  }

  /// The permitted move of greatest gain, or one of gain `floor` if none gains more.
  Move best_move(const std::vector<Index>& children, double floor) {
    Move best{0, 0, false, floor};
    const auto consider = [&](const Move& move) {
      if (move.gain > best.gain + tolerance_ && is_permitted(move)) best = move;
    };
    for (const Index child : children) {
      const Rating& own = ratings_.rated(present_[child]);
      for (Index slot = 0; slot < length(own.gains) && own.top_gain > best.gain + tolerance_; ++slot) {
        consider({child, slot, false, own.gains[slot]});
      }
      for (const Index slot : own.slots) {
        consider({child, slot, true,
                  own.gains[slot] + gain(ratings_.shortlist(child)[slot], ratings_.mirror(child, slot))});
      }
    }
    return best;
  }

  void apply(const Move& move) {
    present_[move.child] = ratings_.changed(present_[move.child], move.slot);
    if (move.reverses) {
      Rating*& parent = present_[parent_of(move)];
      parent = ratings_.changed(parent, ratings_.mirror(move.child, move.slot));
    }
    report_progress("steps", ++steps_, 0);
    shortfall_ -= move.gain;
  }

  const StructureSearchOptions& options_;
  Index size_;
  double tolerance_;
  Index n_shakes_;
  Random random_{0};
  Ratings ratings_;
  Choice present_;
  Choice best_;
  std::vector<Index> everywhere_;
  std::unordered_map<Index, Index> frozen_until_;  ///< by arc
  Index steps_ = 0;
  Index improvements_ = 0;
  double shortfall_ = 0;  ///< the best score so far, less the present one
  // For `has_long_path`.
  std::vector<Index> visits_;
  std::vector<Index> reached_;
  Index search_ = 0;
};

}  // namespace

Parents tabu_search(const TrainingTable& table, const StructureSearchOptions& options) {
  return TabuSearch(table, options).run();
}

}  // namespace patrec::structure
