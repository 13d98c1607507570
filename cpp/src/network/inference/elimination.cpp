#include "network/inference/elimination.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <queue>

#include "runtime/constants.hpp"
#include "runtime/parallel.hpp"
#include "runtime/random.hpp"

namespace patrec::network {
namespace {

using Id = std::int32_t;

/// Unordered pairs in an open-addressed hash table.
class EdgeSet {
 public:
  bool contains(Id a, Id b) const { return slots_[slot_of(key_of(a, b))] != 0; }

  /// Returns whether the pair is new.
  bool insert(Id a, Id b) {
    const std::uint64_t key = key_of(a, b);
    std::uint64_t& slot = slots_[slot_of(key)];
    if (slot != 0) return false;
    slot = key;
    if (3 * ++count_ > slots_.size()) grow();
    return true;
  }

 private:
  static std::uint64_t key_of(Id a, Id b) {
    return static_cast<std::uint64_t>(std::max(a, b)) << 32U | static_cast<std::uint64_t>(std::min(a, b));
  }

  std::size_t slot_of(std::uint64_t key) const {
    std::size_t slot = (key * 0x9e3779b97f4a7c15U) >> (64 - bits_);
    while (slots_[slot] != 0 && slots_[slot] != key) slot = (slot + 1) & (slots_.size() - 1);
    return slot;
  }

  void grow() {
    const auto old = std::exchange(slots_, std::vector<std::uint64_t>(std::size_t{1} << ++bits_));
    for (const std::uint64_t key : old) {
      if (key != 0) slots_[slot_of(key)] = key;
    }
  }

  unsigned bits_ = 9;
  std::size_t count_ = 0;
  std::vector<std::uint64_t> slots_ = std::vector<std::uint64_t>(std::size_t{1} << bits_);
};

/// What a greedy elimination minimises at each step. No one rule is best on all networks.
enum class Rule : std::uint8_t { fill, fill_per_neighbor, table_size };
constexpr Index kRules = 3;

/// An undirected graph that keeps each vertex's scores current as vertices are eliminated, in time
/// that does not grow with the degree of a hub.
class EliminationGraph {
 public:
  EliminationGraph(const std::vector<Index>& n_states, const Lists<>& groups, Index n_late)
      : vertices_(n_states.size()), n_early_(length(n_states) - n_late) {
    for (Id v = 0; v < length(vertices_); ++v) {
      Vertex& vertex = vertices_[v];
      vertex.is_gaussian = n_states[v] == 0;
      vertex.weight = vertex.is_gaussian ? 1 : static_cast<double>(n_states[v]);
      vertex.log_cells = vertex.log_weight = std::log(vertex.weight);
      touch(v);
    }
    for (Index g = 0; g < groups.size(); ++g) connect_all(groups[g]);
  }

  bool is_empty() const { return done_.steps.size() == length(vertices_); }
  Elimination& done() { return done_; }
  /// A count of elementary operations, which stands in for time so that the search is repeatable.
  double work() const { return work_; }

  /// Eliminates vertices whose neighbours are all adjacent, which never makes an order worse.
  void eliminate_simplicial() {
    while (!touched_.empty()) {
      const Id v = touched_.back();
      touched_.pop_back();
      Vertex& vertex = vertices_[v];
      vertex.is_touched = false;
      if (vertex.is_gone || (v >= n_early_ && done_.steps.size() < n_early_)) continue;
      if (vertex.fill == 0) {
        eliminate(v);
      } else if (!std::exchange(vertex.is_stale, true)) {
        stale_.push_back(v);
      }
    }
  }

  /// Eliminates the rest greedily, unless the tables pass `bound`. Scores are multiplied by random
  /// factors from 1 to 1 + `noise`.
  void eliminate_greedily(Rule rule, double noise, Random& random, double bound) {
    using Candidate = std::pair<double, Id>;
    std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> queue;
    work_ = static_cast<double>(length(vertices_));
    while (!is_empty() && done_.cells < bound) {
      for (const Id v : stale_) {
        Vertex& vertex = vertices_[v];
        vertex.is_stale = false;
        if (vertex.is_gone) continue;
        vertex.score = score(vertex, rule) * (1 + noise * random.uniform());
        queue.emplace(vertex.score, v);
        work_ += kQueueWork;
      }
      stale_.clear();
      const auto [queued_score, v] = queue.top();
      queue.pop();
      if (vertices_[v].is_gone || vertices_[v].score != queued_score) continue;
      eliminate(v);
      eliminate_simplicial();
    }
  }

 private:
  static constexpr double kQueueWork = 8;
  static constexpr Index kStepsBetweenInterruptChecks = 4096;
  static constexpr Index kRowsBetweenInterruptChecks = 64;

  struct Vertex {
    double weight = 0;  ///< its number of states
    double log_weight = 0;
    double neighbor_weight = 0;
    double log_cells = 0;  ///< of the table that its elimination would make
    double fill = 0;       ///< the products of the weights of its pairs of non-adjacent neighbours
    double score = 0;
    Id first_arc = -1;
    Id degree = 0;
    bool is_gaussian = false;
    bool is_gone = false;
    bool is_touched = false;
    bool is_stale = false;
  };
  struct Arc {
    Id to;
    Id next;
  };

  static double score(const Vertex& vertex, Rule rule) {
    constexpr double kTieBreak = 1e-3;
    switch (rule) {
      case Rule::fill: return vertex.fill + kTieBreak * vertex.log_cells;
      case Rule::fill_per_neighbor: return vertex.fill / (vertex.neighbor_weight * vertex.weight);
      default: return std::exp(std::min(vertex.log_cells, 600.0) / 2) + kTieBreak * vertex.fill;
    }
  }

  void touch(Id v) {
    if (!std::exchange(vertices_[v].is_touched, true)) touched_.push_back(v);
  }

  /// Unlinks arcs to eliminated vertices on the way.
  template <class Visit>
  void for_each_neighbor(Id v, const Visit& visit) {
    for (Id* link = &vertices_[v].first_arc; *link >= 0;) {
      Arc& arc = arcs_[*link];
      if (vertices_[arc.to].is_gone) {
        *link = arc.next;
      } else {
        visit(arc.to);
        link = &arc.next;
      }
    }
  }

  void connect_all(Scope group) {
    for (Index i = 1; i < group.size(); ++i) {
      if (i % kRowsBetweenInterruptChecks == 0) check_interrupt();
      for (Index j = 0; j < i; ++j) connect(static_cast<Id>(group[i]), static_cast<Id>(group[j]));
    }
  }

  void connect(Id a, Id b) {
    ++work_;
    if (!edges_.insert(a, b)) return;
    if (vertices_[a].degree > vertices_[b].degree) std::swap(a, b);
    const double pair_weight = vertices_[a].weight * vertices_[b].weight;
    double common_weight = 0;
    work_ += vertices_[a].degree;
    for_each_neighbor(a, [&](Id other) {
      if (!edges_.contains(other, b)) return;
      common_weight += vertices_[other].weight;
      vertices_[other].fill -= pair_weight;
      touch(other);
    });
    add_arc(a, b, common_weight);
    add_arc(b, a, common_weight);
  }

  void add_arc(Id from, Id to, double common_weight) {
    Vertex& vertex = vertices_[from];
    const Vertex& neighbor = vertices_[to];
    vertex.fill += neighbor.weight * (vertex.neighbor_weight - common_weight);
    vertex.neighbor_weight += neighbor.weight;
    vertex.log_cells += neighbor.log_weight;
    ++vertex.degree;
    arcs_.push_back({to, vertex.first_arc});
    vertex.first_arc = static_cast<Id>(length(arcs_) - 1);
  }

  void eliminate(Id v) {
    Vertex& vertex = vertices_[v];
    done_.steps.open();
    done_.steps.push(v);
    double cells = vertex.weight;
    for_each_neighbor(v, [&](Id other) {
      done_.steps.push(other);
      cells *= vertices_[other].weight;
    });
    const Scope step = done_.steps[done_.steps.size() - 1];
    if (vertex.is_gaussian) cells = static_cast<double>(step.size() * step.size());
    done_.cells += cells;
    if (done_.steps.size() % kStepsBetweenInterruptChecks == 0) check_interrupt();
    if (done_.steps.size() == n_early_) {
      for (auto late = static_cast<Id>(n_early_); late < length(vertices_); ++late) touch(late);
    }
    const Scope neighbors(step.data() + 1, step.size() - 1);
    if (cells < kAstronomicalCells && !(vertex.is_gaussian && vertex.fill == 0)) connect_all(neighbors);
    vertex.is_gone = true;
    for (const Index other : neighbors) {
      Vertex& neighbor = vertices_[other];
      neighbor.neighbor_weight -= vertex.weight;
      // Its pairs that go are those of `v` with a vertex outside this step.
      neighbor.fill -=
          vertex.weight * (neighbor.neighbor_weight - (vertex.neighbor_weight - neighbor.weight));
      neighbor.log_cells -= vertex.log_weight;
      --neighbor.degree;
      touch(static_cast<Id>(other));
    }
  }

  std::vector<Vertex> vertices_;
  Index n_early_;
  std::vector<Arc> arcs_;
  EdgeSet edges_;
  std::vector<Id> touched_;  ///< may have become simplicial
  std::vector<Id> stale_;    ///< need a new score
  Elimination done_;
  double work_ = 0;
};

}  // namespace

Elimination search_elimination(const std::vector<Index>& n_states, const Lists<>& groups, Index n_late,
                               SearchEffort effort) {
  // A unit of work takes about as long as a cell does in a query.
  constexpr double kWorkPerCell = 0.15;
  constexpr double kMostWork = 1e7;
  constexpr double kNoise = 0.5;

  EliminationGraph core(n_states, groups, n_late);
  core.eliminate_simplicial();
  if (core.is_empty() || core.done().cells >= kAstronomicalCells) return std::move(core.done());

  Random random(0);
  Elimination best;
  best.cells = kInfinity;
  double work = 0;
  for (Index trial = 0;; ++trial) {
    EliminationGraph graph = core;
    graph.eliminate_greedily(static_cast<Rule>(trial % kRules), trial < kRules ? 0 : kNoise, random,
                             std::min(best.cells, kAstronomicalCells));
    work += graph.work();
    if (graph.done().cells < best.cells) best = std::move(graph.done());
    if (work > std::min(kMostWork, kWorkPerCell * effort.uses * best.cells)) return best;
    if (trial + 1 >= kRules && best.cells > effort.hopeless_cells) return best;
    check_interrupt();
  }
}

}  // namespace patrec::network
