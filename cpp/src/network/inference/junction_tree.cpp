#include "network/inference/junction_tree.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace patrec::network {
namespace {

constexpr Index kSmallestBlock = 128;
constexpr Index kLargestBlock = 3072;
/// A shorter run does not fill a vector register.
constexpr Index kShortestRun = 4;
/// A message is rescaled once it is the product of this many tables.
constexpr Index kTablesBetweenRescaling = 16;

/// Finds the smallest clique that holds some variables: a link costs a pass over its clique.
class CliqueFinder {
 public:
  CliqueFinder(const Cliques& forest, const std::vector<Clique>& cliques, Index n_variables)
      : forest_(forest), cliques_(cliques) {
    std::vector<Index> holders;
    std::vector<Index> held;
    for (Index c = 0; c < forest.size(); ++c) {
      const Scope variables = forest.variables(c);
      holders.insert(holders.end(), variables.size(), c);
      held.insert(held.end(), variables.begin(), variables.end());
    }
    holders_ = Lists<>::grouped(holders, held, n_variables);
  }

  /// Among the cliques after `after`; kNone if no variable of the scope is in the tree.
  Index find(Scope scope, Index after) const {
    constexpr Index kCheapCells = 32;
    Index best = forest_.home_of(scope);
    Index rarest = kNone;
    for (const Index v : scope) {
      if (forest_.home_of(v) == kNone) continue;
      if (rarest == kNone || holders_[v].size() < holders_[rarest].size()) rarest = v;
    }
    if (best == kNone || cliques_[best].cells <= std::max(kCheapCells, holders_[rarest].size())) return best;
    for (const Index c : holders_[rarest]) {
      if (c > after && cliques_[c].cells < cliques_[best].cells && holds(c, scope)) best = c;
    }
    return best;
  }

 private:
  bool holds(Index clique, Scope scope) const {
    const Scope held = forest_.variables(clique);
    return std::all_of(scope.begin(), scope.end(), [&](Index v) {
      return forest_.home_of(v) == kNone || position_in(held, v) < held.size();
    });
  }

  const Cliques& forest_;
  const std::vector<Clique>& cliques_;
  Lists<> holders_;
};

/// Adds a slower axis to the offsets from `start` on, which come in tuples with a step for each member.
template <std::size_t kWidth>
void add_axis(std::vector<std::int32_t>& offsets, Index start, Index extent, const Index (&steps)[kWidth]) {
  const Index count = length(offsets) - start;
  offsets.resize(start + count * extent);
  std::int32_t* values = offsets.data() + start;
  for (Index i = count; i < count * extent; ++i) {
    values[i] = values[i - count] + static_cast<std::int32_t>(steps[static_cast<std::size_t>(i) % kWidth]);
  }
}

}  // namespace

JunctionTree::JunctionTree(const Graph& graph, const Question& question, SearchEffort effort)
    : is_sliced_(question.sliced != nullptr), is_maximised_in_part_(!question.maximised.empty()) {
  if (graph.has_continuous()) islands_ = Islands(graph, question.relevant, question.sliced, effort);
  is_addressable_ = islands_.is_addressable();
  if (is_addressable_) {
    list_scopes(graph, question);
    find_cliques(graph, question, effort);
  }
  if (!islands_.is_addressable() || forest_.is_abandoned()) {
    cells_ = separator_cells_ = kAstronomicalCells;
    is_addressable_ = false;
  }
}

void JunctionTree::find_cliques(const Graph& graph, const Question& question, SearchEffort effort) {
  Marks is_late(graph.size());
  for (const Index v : question.maximised) is_late[v] = 1;
  std::vector<Index> free;
  std::vector<Index> late;
  for (Index v = 0; v < graph.size(); ++v) {
    const bool is_fixed = graph.n_states(v) <= 1 || (is_sliced_ && question.sliced[v] != kUnobserved);
    if (question.relevant[v] && !is_fixed) (is_late[v] ? late : free).push_back(v);
  }
  free.insert(free.end(), late.begin(), late.end());
  forest_ = Cliques(graph, free, length(late), scopes_, effort);
  for (Index c = 0; c < forest_.size(); ++c) {
    const double cells = graph.cells(forest_.variables(c));
    is_addressable_ = is_addressable_ && cells <= std::numeric_limits<std::int32_t>::max();
    cells_ += cells;
    separator_cells_ += graph.cells(forest_.separator(c));
  }
}

void JunctionTree::list_scopes(const Graph& graph, const Question& question) {
  const auto add = [&](Link::Kind kind, Index id, Scope scope) {
    unattached_.push_back({kind, static_cast<std::int32_t>(id), static_cast<std::int32_t>(scopes_.size())});
    scopes_.append(scope);
  };
  unattached_.reserve(2 * graph.size() + question.findings.size() + question.marginals.size());
  for (Index v = 0; v < graph.size(); ++v) {
    if (question.relevant[v] && graph.is_discrete(v)) add(Link::Kind::table, v, graph.family(v));
  }
  for (Index i = 0; i < islands_.size(); ++i) add(Link::Kind::island, i, islands_.switches(i));
  for (const Index& v : question.findings) {
    if (graph.is_discrete(v)) add(Link::Kind::finding, v, {&v, 1});
  }
  for (const Index& v : question.marginals) {
    if (graph.is_discrete(v)) add(Link::Kind::readout, v, {&v, 1});
  }
  if (!question.joint.empty()) add(Link::Kind::readout, 0, question.joint);
}

void JunctionTree::connect(const Graph& graph) {
  cliques_.resize(forest_.size());
  for (Index c = 0; c < forest_.size(); ++c) {
    cliques_[c].n_summed = forest_.n_summed(c);
    cliques_[c].cells = static_cast<Index>(graph.cells(forest_.variables(c)));
    cliques_[c].separator_cells = static_cast<Index>(graph.cells(forest_.separator(c)));
    cliques_[c].is_always_summed = is_maximised_in_part_ && c < forest_.n_early();
  }
  attach_links(graph);
  lay_out(graph);
}

void JunctionTree::attach_links(const Graph& graph) {
  const CliqueFinder finder(forest_, cliques_, graph.size());
  std::vector<Link> links = std::move(unattached_);
  std::vector<Index> homes;
  homes.reserve(links.size() + cliques_.size());
  for (const Link& link : links) {
    // A table with no free variable is one number, and gets a clique of one cell.
    const Index home = finder.find(scope(link), kNone);
    homes.push_back(home == kNone ? forest_.add_empty() : home);
  }
  for (Index c = 0; c < length(cliques_); ++c) {
    cliques_[c].parent = finder.find(forest_.separator(c), c);
    if (cliques_[c].parent == kNone) continue;
    links.push_back({Link::Kind::child, static_cast<std::int32_t>(c)});
    homes.push_back(cliques_[c].parent);
  }
  cliques_.resize(forest_.size());
  links_ = Lists<Link>::grouped(links, homes, forest_.size());
  if (is_sliced_) layouts_.reserve(links.size() + cliques_.size());
}

void JunctionTree::lay_out(const Graph& graph) {
  std::vector<Index> strides(graph.size());
  std::vector<Index> unscaled_tables(cliques_.size());
  Index table_start = 0;
  Index message_start = 0;
  for (Index c = 0; c < length(cliques_); ++c) {
    Clique& clique = cliques_[c];
    clique.table_start = std::exchange(table_start, table_start + clique.cells);
    clique.message_start = std::exchange(message_start, message_start + clique.separator_cells);
    for (Index axis = variables(c).size() - 1; axis >= 0; --axis) {
      const Index wider = clique.block_cells * graph.n_states(variables(c)[axis]);
      if (clique.block_cells >= kSmallestBlock && wider > kLargestBlock) break;
      clique.block_cells = wider;
    }
    largest_block_ = std::max(largest_block_, clique.block_cells);
    clique.separator = project(graph, c, forest_.separator(c), strides);
    for (Link& link : links_[c]) {
      link.projection = project(
          graph, c, link.kind == Link::Kind::child ? forest_.separator(link.id) : scope(link), strides);
      if (link.kind == Link::Kind::table || link.kind == Link::Kind::island) ++unscaled_tables[c];
    }
    clique.is_rescaled = clique.parent == kNone || unscaled_tables[c] >= kTablesBetweenRescaling;
    if (!clique.is_rescaled) unscaled_tables[clique.parent] += unscaled_tables[c];
  }
  cells_ = static_cast<double>(table_start);
  separator_cells_ = static_cast<double>(message_start);
}

// `strides` is zero for every variable before and after.
Projection JunctionTree::project(const Graph& graph, Index clique, Scope scope, std::vector<Index>& strides) {
  for (Index axis = scope.size() - 1, stride = 1; axis >= 0; stride *= graph.n_states(scope[axis--])) {
    strides[scope[axis]] = stride;
  }
  const Scope axes = variables(clique);
  const Index block_cells = cliques_[clique].block_cells;
  Index run = 1;
  Index run_axis = axes.size();
  while (run < block_cells && strides[axes[run_axis - 1]] == run) run *= graph.n_states(axes[--run_axis]);
  if (run < kShortestRun) {
    run = 1;
    run_axis = axes.size();
  }

  const Index kept = length(offsets_);
  offsets_.insert(offsets_.end(), 2, 0);
  for (Index axis = run_axis - 1, step = run; step < block_cells; step *= graph.n_states(axes[axis--])) {
    const Index v = axes[axis];
    if (strides[v] != 0) add_axis(offsets_, kept, graph.n_states(v), {step, strides[v]});
  }
  const Index dropped = length(offsets_);
  offsets_.push_back(0);
  Index axis = run_axis - 1;
  for (Index step = run; step < block_cells; step *= graph.n_states(axes[axis--])) {
    if (strides[axes[axis]] == 0) add_axis(offsets_, dropped, graph.n_states(axes[axis]), {step});
  }
  const Index blocks = length(offsets_);
  offsets_.push_back(0);
  for (; axis >= 0; --axis) add_axis(offsets_, blocks, graph.n_states(axes[axis]), {strides[axes[axis]]});

  for (const Index v : scope) strides[v] = 0;
  return keep_once({kept, static_cast<std::int32_t>((dropped - kept) / 2),
                    static_cast<std::int32_t>(blocks - dropped), static_cast<std::int32_t>(run)});
}

// Small cliques have few shapes, and their offsets would take more memory than their tables.
Projection JunctionTree::keep_once(const Layout& newest) {
  constexpr Index kMostSharedOffsets = 64;
  const auto added = static_cast<Projection>(layouts_.size());
  layouts_.push_back(newest);
  if (is_sliced_ || length(offsets_) - newest.start > kMostSharedOffsets) return added;
  const auto first = offsets_.begin() + newest.start;
  std::size_t hash = 0;
  for (auto offset = first; offset != offsets_.end(); ++offset) hash = 31 * hash + *offset + 1;
  Projection& known = by_hash_[hash % by_hash_.size()];
  const Layout& old = layouts_[known];
  if (known == added || old.n_kept != newest.n_kept || old.n_dropped != newest.n_dropped ||
      old.run != newest.run ||
      !std::equal(first, offsets_.end(), offsets_.begin() + old.start,
                  offsets_.begin() + layouts_[known + 1].start)) {
    return known = added;
  }
  layouts_.pop_back();
  offsets_.resize(newest.start);
  return known;
}

}  // namespace patrec::network
