#include "network/inference/junction_tree.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

namespace patrec::network {
namespace {

constexpr Index kNone = -1;
constexpr Index kSmallestBlock = 128;
constexpr Index kLargestBlock = 3072;
/// A shorter run does not fill a vector register.
constexpr Index kShortestRun = 4;
/// A message is rescaled once it is the product of this many tables.
constexpr Index kTablesBetweenRescaling = 16;

/// Finds the smallest clique that holds some variables: a link costs a pass over its clique.
class CliqueFinder {
 public:
  CliqueFinder(const Lists<>& variables, const std::vector<Clique>& cliques,
               const std::vector<Index>& summed_in)
      : variables_(variables), cliques_(cliques), summed_in_(summed_in) {
    std::vector<Index> holders;
    std::vector<Index> held;
    for (Index c = 0; c < variables.size(); ++c) {
      holders.insert(holders.end(), variables[c].size(), c);
      held.insert(held.end(), variables[c].begin(), variables[c].end());
    }
    holders_ = Lists<>::grouped(holders, held, length(summed_in));
  }

  /// Among the cliques after `after`; kNone if no variable of the scope is in the tree.
  Index find(Scope scope, Index after) const {
    constexpr Index kCheapCells = 32;
    Index best = kNone;
    Index rarest = kNone;
    for (const Index v : scope) {
      if (summed_in_[v] == kNone) continue;
      // The first clique to sum one of them out holds them all.
      if (best == kNone || summed_in_[v] < best) best = summed_in_[v];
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
    const Scope held = variables_[clique];
    return std::all_of(scope.begin(), scope.end(), [&](Index v) {
      return summed_in_[v] == kNone || std::find(held.begin(), held.end(), v) != held.end();
    });
  }

  const Lists<>& variables_;
  const std::vector<Clique>& cliques_;
  const std::vector<Index>& summed_in_;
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
    : is_sliced_(question.sliced != nullptr) {
  list_scopes(graph, question);
  std::vector<Index> free;
  std::vector<Index> n_states;
  std::vector<Index> position(graph.size(), kNone);
  for (Index v = 0; v < graph.size(); ++v) {
    const bool is_fixed = graph.n_states(v) == 1 || (is_sliced_ && question.sliced[v] != kUnobserved);
    if (!question.relevant[v] || is_fixed) continue;
    position[v] = length(free);
    free.push_back(v);
    n_states.push_back(graph.n_states(v));
  }
  Lists<> groups;
  for (Index s = 0; s < scopes_.size(); ++s) {
    if (scopes_[s].size() < 2) continue;
    groups.open();
    for (const Index v : scopes_[s]) {
      if (position[v] != kNone) groups.push(position[v]);
    }
  }
  Elimination elimination = search_elimination(n_states, groups, effort);
  if (elimination.cells < kAstronomicalCells) {
    form_cliques(graph, free, elimination);
  } else {
    cells_ = separator_cells_ = kAstronomicalCells;
    is_addressable_ = false;
  }
}

void JunctionTree::list_scopes(const Graph& graph, const Question& question) {
  const auto add = [&](Link::Kind kind, Index id, Scope scope) {
    unattached_.push_back({kind, static_cast<std::int32_t>(id), static_cast<std::int32_t>(scopes_.size())});
    scopes_.append(scope);
  };
  unattached_.reserve(2 * graph.size() + question.findings.size() + question.marginals.size());
  for (Index v = 0; v < graph.size(); ++v) {
    if (question.relevant[v]) add(Link::Kind::table, v, graph.family(v));
  }
  for (const Index& v : question.findings) add(Link::Kind::finding, v, {&v, 1});
  for (const Index& v : question.marginals) add(Link::Kind::readout, v, {&v, 1});
  if (!question.joint.empty()) add(Link::Kind::readout, 0, question.joint);
}

// A step whose variables are exactly what an earlier step left over shares that step's clique.
void JunctionTree::form_cliques(const Graph& graph, const std::vector<Index>& free,
                                Elimination& elimination) {
  Lists<>& steps = elimination.steps;
  std::vector<Index> step_of(free.size());
  for (Index s = 0; s < steps.size(); ++s) step_of[steps[s][0]] = s;
  std::vector<Index> first_step(free.size());
  std::iota(first_step.begin(), first_step.end(), 0);
  summed_in_.assign(graph.size(), kNone);
  for (Index s = 0; s < steps.size(); ++s) {
    const Span<Index> step = steps[s];
    std::sort(step.begin(), step.end(), [&](Index a, Index b) { return step_of[a] < step_of[b]; });
    const Index next = step.size() > 1 ? step_of[step[1]] : kNone;
    if (next != kNone && first_step[next] == next && steps[next].size() == step.size() - 1) {
      first_step[next] = first_step[s];
      continue;
    }
    const Index clique = variables_.size();
    variables_.open();
    for (const Index member : steps[first_step[s]]) variables_.push(free[member]);
    n_summed_.push_back(variables_[clique].size() - (step.size() - 1));
    for (Index i = 0; i < n_summed_[clique]; ++i) summed_in_[variables_[clique][i]] = clique;
    const double cells = graph.cells(variables_[clique]);
    is_addressable_ = is_addressable_ && cells <= std::numeric_limits<std::int32_t>::max();
    cells_ += cells;
    separator_cells_ += graph.cells(separator(clique));
  }
}

Scope JunctionTree::separator(Index clique) const {
  const Scope all = variables_[clique];
  return {all.data() + n_summed_[clique], all.size() - n_summed_[clique]};
}

void JunctionTree::connect(const Graph& graph) {
  cliques_.resize(variables_.size());
  for (Index c = 0; c < variables_.size(); ++c) {
    cliques_[c].n_summed = n_summed_[c];
    cliques_[c].cells = static_cast<Index>(graph.cells(variables_[c]));
    cliques_[c].separator_cells = static_cast<Index>(graph.cells(separator(c)));
  }
  attach_links();
  lay_out(graph);
}

void JunctionTree::attach_links() {
  const CliqueFinder finder(variables_, cliques_, summed_in_);
  std::vector<Link> links = std::move(unattached_);
  std::vector<Index> homes;
  homes.reserve(links.size() + cliques_.size());
  Index n_cliques = length(cliques_);
  for (const Link& link : links) {
    // A table with no free variable is one number, and gets a clique of one cell.
    const Index home = finder.find(scope(link), kNone);
    homes.push_back(home == kNone ? n_cliques++ : home);
  }
  for (Index c = 0; c < length(cliques_); ++c) {
    cliques_[c].parent = finder.find(separator(c), c);
    if (cliques_[c].parent == kNone) continue;
    links.push_back({Link::Kind::child, static_cast<std::int32_t>(c)});
    homes.push_back(cliques_[c].parent);
  }
  cliques_.resize(n_cliques);
  n_summed_.resize(n_cliques);
  while (variables_.size() < n_cliques) variables_.open();
  links_ = Lists<Link>::grouped(links, homes, n_cliques);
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
    for (Index axis = variables_[c].size() - 1; axis >= 0; --axis) {
      const Index wider = clique.block_cells * graph.n_states(variables_[c][axis]);
      if (clique.block_cells >= kSmallestBlock && wider > kLargestBlock) break;
      clique.block_cells = wider;
    }
    largest_block_ = std::max(largest_block_, clique.block_cells);
    clique.separator = project(graph, c, separator(c), strides);
    for (Link& link : links_[c]) {
      link.projection =
          project(graph, c, link.kind == Link::Kind::child ? separator(link.id) : scope(link), strides);
      if (link.kind == Link::Kind::table) ++unscaled_tables[c];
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
  const Scope axes = variables_[clique];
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
