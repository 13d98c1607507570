#include "network/learning/family_counter.hpp"
#include "network/learning/family_scores.hpp"
#include "network/learning/search.hpp"
#include "runtime/constants.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"

namespace patrec::structure {
namespace {

/// The search adds no parent that would make a table larger than this.
constexpr double kMaxSearchedCells = 1U << 20U;
constexpr Index kLongTime = 1'000'000;

/// A directed acyclic graph that knows each variable's ancestors.
class Dag {
 public:
  explicit Dag(Index size) : parents_(size), ancestors_(size, ceil_div(size, kWordBits)) {}

  const Parents& parents() const { return parents_; }
  bool has_arc(Index parent, Index child) const {
    return std::binary_search(parents_[child].begin(), parents_[child].end(), parent);
  }
  bool can_add(Index parent, Index child) const { return parent != child && !is_ancestor(child, parent); }
  bool can_reverse(Index parent, Index child) const {
    return std::none_of(parents_[child].begin(), parents_[child].end(),
                        [&](Index other) { return is_ancestor(parent, other); });
  }

  /// The parents of `child`, with `other` added if it is none and removed if it is one.
  std::vector<Index> toggled(Index other, Index child) const {
    std::vector<Index> parents = parents_[child];
    const auto place = std::lower_bound(parents.begin(), parents.end(), other);
    if (place != parents.end() && *place == other) {
      parents.erase(place);
    } else {
      parents.insert(place, other);
    }
    return parents;
  }

  void toggle(Index other, Index child) {
    parents_[child] = toggled(other, child);
    update_ancestors();
  }
  void assign(Parents parents) {
    parents_ = std::move(parents);
    update_ancestors();
  }

 private:
  static constexpr Index kWordBits = 64;
  static std::uint64_t bit(Index variable) { return std::uint64_t{1} << std::uint64_t(variable % kWordBits); }

  bool is_ancestor(Index ancestor, Index variable) const {
    return (ancestors_(variable, ancestor / kWordBits) & bit(ancestor)) != 0;
  }

  void update_ancestors() {
    std::fill(ancestors_.begin(), ancestors_.end(), 0);
    std::vector<bool> is_done(parents_.size());
    for (Index variable = 0; variable < length(parents_); ++variable) find_ancestors(variable, is_done);
  }

  void find_ancestors(Index variable, std::vector<bool>& is_done) {
    if (is_done[variable]) return;
    is_done[variable] = true;
    for (const Index parent : parents_[variable]) {
      find_ancestors(parent, is_done);
      for (Index w = 0; w < ancestors_.cols(); ++w) ancestors_(variable, w) |= ancestors_(parent, w);
      ancestors_(variable, parent / kWordBits) |= bit(parent);
    }
  }

  Parents parents_;
  Array<std::uint64_t> ancestors_;
};

/// Adds or removes an arc. A reversal removes it and adds its opposite.
struct Move {
  Index parent = 0;
  Index child = 0;
  bool reverses = false;
  double gain = -kInfinity;
};

class TabuSearch {
 public:
  TabuSearch(const CodeTable& table, const StructureSearchOptions& options)
      : table_(table),
        options_(options),
        size_(table.n_variables()),
        tolerance_(tie_tolerance(table)),
        counter_(table),
        scores_(table, options.score, options.equivalent_sample_size),
        dag_(size_),
        is_fixed_(size_, size_),
        frozen_until_(size_, size_),
        gains_(size_, size_),
        top_gains_(size_) {
    fix_arcs();
    for (Index child = 0; child < size_; ++child) rate_changes(child);
  }

  Parents run() {
    best_ = dag_.parents();
    explore();
    for (Index round = 0; round < options_.max_restarts; ++round) {
      const Index before = improvements_;
      for (Index variable = 0; variable < size_; ++variable) restart_at(variable);
      explore();
      if (improvements_ == before) break;
    }
    return best_;
  }

 private:
  /// Takes the best step, uphill or not, until patience runs out.
  void explore() {
    ascend();
    for (Index failures = 0; failures < options_.patience;) {
      const Move move = best_move(-kInfinity);
      if (move.gain == -kInfinity) break;
      apply(move);
      frozen_until_(move.child, move.parent) = frozen_until_(move.parent, move.child) =
          step_ + options_.tabu_length;
      failures = keep_if_better() ? 0 : failures + 1;
    }
    thaw();
    return_to_best();
  }

  /// Cuts a variable loose and climbs again, at first without the arcs that were cut. Steps of one arc
  /// seldom undo a wrong direction, since arcs that make up for it have been added since.
  void restart_at(Index variable) {
    for (Index other = 0; other < size_; ++other) {
      for (const auto& [parent, child] : {std::pair(other, variable), std::pair(variable, other)}) {
        if (!dag_.has_arc(parent, child) || is_fixed_(child, parent) != 0) continue;
        apply({parent, child, false, gains_(child, parent)});
        frozen_until_(child, parent) = step_ + kLongTime;
      }
    }
    ascend();
    thaw();
    ascend();
    // A network that is as good is kept too, so that the next restart sees other directions.
    if (shortfall_ <= tolerance_) best_ = dag_.parents();
    return_to_best();
  }

  void ascend() {
    for (Move move = best_move(0); move.gain > 0; move = best_move(0)) apply(move);
    keep_if_better();
  }

  bool keep_if_better() {
    if (!(shortfall_ < -tolerance_)) return false;
    best_ = dag_.parents();
    shortfall_ = 0;
    ++improvements_;
    return true;
  }

  void return_to_best() {
    const Parents left = dag_.parents();
    dag_.assign(best_);
    for (Index child = 0; child < size_; ++child) {
      if (left[child] != best_[child]) rate_changes(child);
    }
    shortfall_ = 0;
  }

  void thaw() { step_ += std::max(kLongTime, options_.tabu_length); }

  void fix_arcs() {
    for (const NetworkArc& arc : options_.required_arcs) {
      const Index parent = table_.index_of(arc.parent, "required_arcs");
      const Index child = table_.index_of(arc.child, "required_arcs");
      require(dag_.can_add(parent, child), "required_arcs form a cycle with '", arc.parent, "' -> '",
              arc.child, "'");
      if (!dag_.has_arc(parent, child)) dag_.toggle(parent, child);
      require(length(dag_.parents()[child]) <= options_.max_parents.value_or(size_), "'", arc.child,
              "' has more required parents than max_parents allows");
      is_fixed_(child, parent) = 1;
    }
    for (const NetworkArc& arc : options_.forbidden_arcs) {
      const Index parent = table_.index_of(arc.parent, "forbidden_arcs");
      const Index child = table_.index_of(arc.child, "forbidden_arcs");
      require(!dag_.has_arc(parent, child), "the arc '", arc.parent, "' -> '", arc.child,
              "' is both required and forbidden");
      is_fixed_(child, parent) = 1;
    }
  }

  bool may_toggle(Index other, Index child) const {
    if (other == child || is_fixed_(child, other) != 0) return false;
    if (dag_.has_arc(other, child)) return true;
    // A variable of one state gains nothing and costs nothing: it would only lead the search astray.
    if (table_.n_states(other) == 1 || table_.n_states(child) == 1) return false;
    const std::vector<Index>& parents = dag_.parents()[child];
    auto cells = static_cast<double>(table_.n_states(other) * table_.n_states(child));
    for (const Index parent : parents) cells *= static_cast<double>(table_.n_states(parent));
    return length(parents) < options_.max_parents.value_or(size_) && cells <= kMaxSearchedCells;
  }

  /// What the score would gain if each other variable joined or left this one's parents.
  Vector gains_of(Index child) {
    const std::vector<Index>& parents = dag_.parents()[child];
    const double present = scores_(child, parents);
    Vector gains(size_, -kInfinity);
    std::vector<Index> candidates;
    for (Index other = 0; other < size_; ++other) {
      if (!may_toggle(other, child)) continue;
      if (dag_.has_arc(other, child)) {
        gains[other] = scores_(child, dag_.toggled(other, child)) - present;
      } else {
        candidates.push_back(other);
      }
    }
    const Vector terms = scores_.with_each(counter_, child, parents, candidates);
    for (Index i = 0; i < length(candidates); ++i) gains[candidates[i]] = terms[i] - present;
    return gains;
  }

  void rate_changes(Index child) {
    check_interrupt();
    Vector& gains = known_gains_[followed_by(dag_.parents()[child], child)];
    if (gains.empty()) gains = gains_of(child);
    std::copy(gains.begin(), gains.end(), gains_.row(child));
    top_gains_[child] = *std::max_element(gains.begin(), gains.end());
  }

  /// A frozen arc may change only if that gives the best network so far.
  bool beats(const Move& move, const Move& best) const {
    if (!(move.gain > best.gain + tolerance_)) return false;
    const bool is_frozen = frozen_until_(move.child, move.parent) > step_ ||
                           (move.reverses && frozen_until_(move.parent, move.child) > step_);
    return !is_frozen || move.gain > shortfall_ + tolerance_;
  }

  /// The permitted move of greatest gain, or one of gain `floor` if none gains more.
  Move best_move(double floor) const {
    Move best{0, 0, false, floor};
    for (Index child = 0; child < size_; ++child) {
      for (Index other = 0; other < size_ && top_gains_[child] > best.gain + tolerance_; ++other) {
        // An arc that exists passes the test for a cycle too, so this covers removals.
        const Move move{other, child, false, gains_(child, other)};
        if (beats(move, best) && dag_.can_add(other, child)) best = move;
      }
      for (const Index parent : dag_.parents()[child]) {
        const Move move{parent, child, true, gains_(child, parent) + gains_(parent, child)};
        if (beats(move, best) && dag_.can_reverse(parent, child)) best = move;
      }
    }
    return best;
  }

  void apply(const Move& move) {
    dag_.toggle(move.parent, move.child);
    rate_changes(move.child);
    if (move.reverses) {
      dag_.toggle(move.child, move.parent);
      rate_changes(move.parent);
    }
    report_progress("steps", ++moves_, 0);
    ++step_;
    shortfall_ -= move.gain;
  }

  const CodeTable& table_;
  const StructureSearchOptions& options_;
  Index size_;
  double tolerance_;
  FamilyCounter counter_;
  FamilyScores scores_;
  std::map<std::vector<Index>, Vector> known_gains_;  ///< by parents, then child
  Dag dag_;
  // By child, then by parent.
  Array<std::uint8_t> is_fixed_;
  Array<Index> frozen_until_;
  Matrix gains_;
  Vector top_gains_;  ///< the greatest for each child, which lets most be passed over
  Parents best_;
  Index step_ = 0;  ///< the clock of frozen arcs, which a thaw puts forward
  Index moves_ = 0;
  Index improvements_ = 0;
  double shortfall_ = 0;  ///< the best score so far, less the present one
};

}  // namespace

Parents tabu_search(const CodeTable& table, const StructureSearchOptions& options) {
  return TabuSearch(table, options).run();
}

}  // namespace patrec::structure
