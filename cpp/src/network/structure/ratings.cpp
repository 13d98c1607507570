#include "network/structure/ratings.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "runtime/constants.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"

namespace patrec::structure {
namespace {

/// The search adds no parent that would make a table larger than this.
constexpr double kMaxSearchedCells = 1U << 20U;
/// The parents that are shortlisted at first, which is also the most that one pass adds.
constexpr Index kFirstShortlisted = 10;
/// A Gaussian's take no pass over the rows.
constexpr Index kGaussianShortlisted = 20;
/// Those that a later pass adds even if they would lose.
constexpr Index kLaterShortlisted = 2;

std::vector<Index> toggled(std::vector<Index> slots, Index slot) {
  const auto place = std::lower_bound(slots.begin(), slots.end(), slot);
  if (place != slots.end() && *place == slot) {
    slots.erase(place);
  } else {
    slots.insert(place, slot);
  }
  return slots;
}

bool lists(const std::vector<Index>& variables, Index variable) {
  return std::find(variables.begin(), variables.end(), variable) != variables.end();
}

bool descends_from(const Parents& parents, Index variable, Index ancestor) {
  std::vector<Index> reached{variable};
  network::Marks is_reached(parents.size());
  for (Index i = 0; i < length(reached); ++i) {
    for (const Index parent : parents[reached[i]]) {
      if (!std::exchange(is_reached[parent], 1)) reached.push_back(parent);
    }
  }
  return lists(reached, ancestor);
}

}  // namespace

Ratings::Ratings(const TrainingTable& table, const StructureSearchOptions& options)
    : table_(table),
      options_(options),
      counter_(table),
      scores_(table, options.score, options.equivalent_sample_size),
      arc_cost_(options.gaussian_arc_cost.value_or(std::log(static_cast<double>(table.n_variables())))),
      shortlists_(table.n_variables()),
      mirrors_(size()),
      forbidden_(size()),
      known_(size()),
      least_(size()) {
  fix_arcs();
  for (Rating* rating : least_)
    widen(*rating, table.is_discrete(rating->child) ? kFirstShortlisted : kGaussianShortlisted);
}

void Ratings::fix_arcs() {
  Parents required(size());
  for (const NetworkArc& arc : options_.required_arcs) {
    const Index parent = table_.index_of(arc.parent, "required_arcs");
    const Index child = table_.index_of(arc.child, "required_arcs");
    require(!descends_from(required, parent, child), "required_arcs form a cycle with '", arc.parent,
            "' -> '", arc.child, "'");
    require(table_.is_discrete(parent) || !table_.is_discrete(child), "in required_arcs: '", arc.parent,
            "' is continuous, so it cannot be a parent of the discrete '", arc.child, "'");
    if (!lists(required[child], parent)) required[child].push_back(parent);
    require(length(required[child]) <= options_.max_parents.value_or(size()), "'", arc.child,
            "' has more required parents than max_parents allows");
  }
  for (const NetworkArc& arc : options_.forbidden_arcs) {
    const Index parent = table_.index_of(arc.parent, "forbidden_arcs");
    const Index child = table_.index_of(arc.child, "forbidden_arcs");
    require(!lists(required[child], parent), "the arc '", arc.parent, "' -> '", arc.child,
            "' is both required and forbidden");
    forbidden_[child].push_back(parent);
  }
  for (Index child = 0; child < size(); ++child) {
    std::sort(required[child].begin(), required[child].end());
    std::sort(forbidden_[child].begin(), forbidden_[child].end());
    std::vector<Index> slots;
    for (const Index parent : required[child]) slots = toggled(std::move(slots), enlist(child, parent));
    least_[child] = find(child, std::move(slots), kNaN);
  }
}

Index Ratings::enlist(Index child, Index other) {
  const Index slot = network::position_in(shortlists_[child], other);
  if (slot < length(shortlists_[child])) return slot;
  mirrors_[child].push_back(length(shortlists_[other]));
  mirrors_[other].push_back(slot);
  shortlists_[child].push_back(other);
  shortlists_[other].push_back(child);
  return slot;
}

std::vector<Index> Ratings::parents(const Rating& rating) const {
  std::vector<Index> variables = rating.slots;
  for (Index& entry : variables) entry = shortlists_[rating.child][entry];
  return variables;
}

bool Ratings::may_add(Index other, Index child, const std::vector<Index>& parents) const {
  // A constant gains nothing and costs nothing: it would only lead the search astray.
  if (other == child || table_.is_constant(other) || table_.is_constant(child)) return false;
  if (table_.is_discrete(child) && !table_.is_discrete(other)) return false;
  if (std::binary_search(forbidden_[child].begin(), forbidden_[child].end(), other)) return false;
  const auto extent = [&](Index v) { return static_cast<double>(std::max<Index>(table_.n_states(v), 1)); };
  double cells = extent(other) * extent(child);
  for (const Index parent : parents) cells *= extent(parent);
  // A Gaussian's configuration has two parameters at least, and the rows must outnumber them.
  const double most_cells =
      table_.is_discrete(child) ? kMaxSearchedCells : std::min(kMaxSearchedCells, table_.total_weight() / 2);
  return length(parents) < options_.max_parents.value_or(size()) && cells <= most_cells;
}

Vector Ratings::with_each(Index child, const std::vector<Index>& parents,
                          const std::vector<Index>& candidates) {
  Vector terms = scores_.with_each(counter_, child, parents, candidates);
  if (table_.is_discrete(child)) return terms;
  for (double& term : terms) term -= arc_cost_ * static_cast<double>(parents.size() + 1);
  return terms;
}

double Ratings::score_of(Index child, std::vector<Index> parents) {
  if (parents.empty()) return scores_(child, parents);
  const Index last = parents.back();
  parents.pop_back();
  return with_each(child, parents, {last})[0];
}

Rating* Ratings::find(Index child, std::vector<Index> slots, double score) {
  const auto [place, is_new] = known_[child].try_emplace(slots);
  Rating& rating = place->second;
  if (is_new) {
    rating = {child, std::move(slots), score};
    if (std::isnan(score)) rating.score = score_of(child, parents(rating));
  }
  return &rating;
}

Rating* Ratings::changed(Rating* rating, Index slot) {
  rated(rating);
  Rating*& next = rating->changed[slot];
  if (next == nullptr)
    next = find(rating->child, toggled(rating->slots, slot), rating->score + rating->gains[slot]);
  return next;
}

// Only the slots that are new since the last time.
void Ratings::rate(Rating& rating) {
  check_interrupt();
  const Index child = rating.child;
  const std::vector<Index> present = parents(rating);
  const Index first = length(rating.gains);
  rating.gains.resize(shortlists_[child].size(), -kInfinity);
  rating.changed.resize(rating.gains.size());
  std::vector<Index> slots;
  std::vector<Index> candidates;
  for (Index slot = first; slot < length(rating.gains); ++slot) {
    if (rating.has_parent(slot)) {
      if (!is_required(child, slot))
        rating.gains[slot] = find(child, toggled(rating.slots, slot), kNaN)->score - rating.score;
    } else if (may_add(shortlists_[child][slot], child, present)) {
      slots.push_back(slot);
      candidates.push_back(shortlists_[child][slot]);
    }
  }
  const Vector terms = with_each(child, present, candidates);
  for (Index i = 0; i < length(slots); ++i) rating.gains[slots[i]] = terms[i] - rating.score;
  rating.top_gain = *std::max_element(rating.gains.begin(), rating.gains.end());
}

bool Ratings::widen(Rating& rating, Index n_best) {
  if (rating.has_seen_all) return false;
  check_interrupt();
  const Index child = rating.child;
  const std::vector<Index> present = parents(rating);
  network::Marks is_listed(size());
  for (const Index other : shortlists_[child]) is_listed[other] = 1;
  std::vector<Index> candidates;
  for (Index other = 0; other < size(); ++other) {
    if (!is_listed[other] && may_add(other, child, present)) candidates.push_back(other);
  }
  const Vector terms = with_each(child, present, candidates);
  const Index n_gaining =
      std::count_if(terms.begin(), terms.end(), [&](double term) { return term > rating.score; });
  const Index n_added = std::min(std::max(n_best, std::min(n_gaining, kFirstShortlisted)), length(terms));
  std::vector<Index> ranked(terms.size());
  std::iota(ranked.begin(), ranked.end(), 0);
  std::partial_sort(ranked.begin(), ranked.begin() + n_added, ranked.end(),
                    [&](Index a, Index b) { return std::pair(-terms[a], a) < std::pair(-terms[b], b); });
  for (Index i = 0; i < n_added; ++i) enlist(child, candidates[ranked[i]]);
  rating.has_seen_all = n_added >= n_gaining;
  return n_gaining > 0;
}

bool Ratings::widen(const Choice& choice) {
  bool gains = false;
  for (Rating* rating : choice) gains = widen(*rating, kLaterShortlisted) || gains;
  return gains;
}

}  // namespace patrec::structure
