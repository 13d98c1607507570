// A search among orders of the variables, each of which takes its best parents from those before it. Moving
// one variable turns many arcs at once, and drops those that only made up for their directions.

#include <algorithm>
#include <numeric>

#include "network/structure/search.hpp"
#include "runtime/constants.hpp"
#include "runtime/order.hpp"

namespace patrec::structure {
namespace {

/// In tolerances: more than the moves among ties can lose, so that the search ends.
constexpr double kLeastGain = 100;

class OrderSearch {
 public:
  OrderSearch(Ratings& ratings, const Choice& start, double tolerance, Random& random)
      : ratings_(ratings), tolerance_(tolerance), random_(random), places_(ratings.size(), -1) {
    std::vector<Index> variables(ratings.size());
    std::iota(variables.begin(), variables.end(), 0);
    random.shuffle(variables);
    for (const Index v : variables) place_after_parents(start, v);
  }

  Choice run() {
    for (bool gains = true; gains;) {
      gains = false;
      for (Index v = 0; v < ratings_.size(); ++v) gains = move_to_best_place(v) || gains;
    }
    Choice choice(ratings_.size());
    for (Index v = 0; v < ratings_.size(); ++v) choice[v] = best_before(v, places_[v]);
    return choice;
  }

 private:
  void place_after_parents(const Choice& choice, Index v) {
    if (places_[v] >= 0) return;
    for (const Index slot : choice[v]->slots) place_after_parents(choice, ratings_.shortlist(v)[slot]);
    places_[v] = length(order_);
    order_.push_back(v);
  }

  /// Adds and removes allowed parents, the best change first, while that gains.
  template <class IsAllowed>
  Rating* best_parents(Index child, const IsAllowed& is_allowed) {
    const std::vector<Index>& shortlist = ratings_.shortlist(child);
    Rating* rating = ratings_.least()[child];
    while (true) {
      const Vector& gains = ratings_.rated(rating).gains;
      Index best = -1;
      for (Index slot = 0; slot < length(gains); ++slot) {
        if (gains[slot] > (best < 0 ? 0 : gains[best]) + tolerance_ && is_allowed(shortlist[slot]))
          best = slot;
      }
      if (best < 0) return rating;
      rating = ratings_.changed(rating, best);
    }
  }

  Rating* best_before(Index child, Index place) {
    return best_parents(child, [&](Index other) { return places_[other] < place; });
  }

  /// What a variable gains if `v` comes before it and not after.
  double worth_to(Index child, Index v) {
    const Rating* with =
        best_parents(child, [&](Index other) { return other == v || places_[other] < places_[child]; });
    const Rating* without =
        best_parents(child, [&](Index other) { return other != v && places_[other] < places_[child]; });
    return with->score - without->score;
  }

  // Only its place among its shortlist matters. In gap i it has the first i of those before it. Ties are
  // drawn by lot, since a gain often lies some equally good orders away. Returns whether the move gained.
  bool move_to_best_place(Index v) {
    const std::vector<Index>& shortlist = ratings_.shortlist(v);
    const Index n = length(shortlist);
    const std::vector<Index> slots =
        stable_order(n, [&](Index a, Index b) { return places_[shortlist[a]] < places_[shortlist[b]]; });
    Index first = 0;
    Index last = n;
    Index present = 0;
    for (Index i = 0; i < n; ++i) {
      const Index other = shortlist[slots[i]];
      if (ratings_.is_required(v, slots[i])) first = i + 1;
      if (ratings_.is_required(other, ratings_.mirror(v, slots[i]))) last = std::min(last, i);
      if (places_[other] < places_[v]) present = i + 1;
    }
    Vector totals(n + 1, -kInfinity);
    double lost = 0;
    for (Index gap = first; gap <= last; ++gap) {
      totals[gap] = best_before(v, gap == 0 ? 0 : places_[shortlist[slots[gap - 1]]] + 1)->score - lost;
      if (gap < last) lost += worth_to(shortlist[slots[gap]], v);
    }
    const double top = *std::max_element(totals.begin(), totals.end());
    Index best = present;
    for (Index gap = first, n_tied = 0; gap <= last; ++gap) {
      if (totals[gap] >= top - tolerance_ && random_.below(++n_tied) == 0) best = gap;
    }
    if (best != present) move(v, places_[shortlist[slots[best < present ? best : best - 1]]]);
    return top > totals[present] + kLeastGain * tolerance_;
  }

  void move(Index v, Index place) {
    const Index step = place > places_[v] ? 1 : -1;
    for (Index i = places_[v]; i != place; i += step) {
      order_[i] = order_[i + step];
      places_[order_[i]] = i;
    }
    order_[place] = v;
    places_[v] = place;
  }

  Ratings& ratings_;
  double tolerance_;
  Random& random_;
  std::vector<Index> order_;
  std::vector<Index> places_;
};

}  // namespace

Choice order_search(Ratings& ratings, const Choice& start, double tolerance, Random& random) {
  return OrderSearch(ratings, start, tolerance, random).run();
}

}  // namespace patrec::structure
