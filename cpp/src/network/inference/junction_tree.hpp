#pragma once

#include <array>
#include <vector>

#include "kernels/factors.hpp"
#include "network/continuous/islands.hpp"
#include "network/inference/cliques.hpp"

namespace patrec::network {

/// What a tree must be able to compute.
struct Question {
  /// The variables whose tables take part.
  Marks relevant;
  /// A case whose observed variables are sliced out of the tables, or null. The tree then serves
  /// the cases that observe the same variables.
  const Code* sliced = nullptr;
  /// The variables on which evidence may be multiplied in.
  std::vector<Index> findings;
  std::vector<Index> marginals;
  std::vector<Index> joint;
  /// The variables to maximise over once the others are summed out.
  std::vector<Index> maximised;
};

/// The number of a way in which the cells of a clique fall on those of a table over some of its variables.
using Projection = std::int32_t;

/// Something that a clique multiplies in or is summed onto.
struct Link {
  enum class Kind : std::uint8_t { table, island, finding, readout, child };
  Kind kind = Kind::table;
  std::int32_t id = 0;     ///< the variable (0 for the joint), the island, or the child clique
  std::int32_t scope = 0;  ///< for `JunctionTree::scope`; a child has none
  Projection projection = 0;
};

/// A table whose slow axes are the variables summed out here, and whose fast axes are those that
/// it shares with its parent: the separator.
struct Clique {
  Index n_summed = 0;
  Index parent = -1;
  Index cells = 1;
  Index separator_cells = 1;
  Index block_cells = 1;  ///< its fastest axes, worked on together while they are in cache
  Index table_start = 0;
  Index message_start = 0;
  bool is_rescaled = false;
  bool is_always_summed = false;  ///< even in an explanation
  Projection separator = 0;
};

/// The structure of a computation, without numbers. The continuous variables go first, and each island of
/// them leaves a table. Children come before their parents.
class JunctionTree {
 public:
  /// Finds the cliques, which tells the size. Nothing large is allocated.
  JunctionTree(const Graph& graph, const Question& question, SearchEffort effort);
  /// Readies the tree for use, once its size is known to be acceptable.
  void connect(const Graph& graph);

  const Islands& islands() const { return islands_; }
  double cells() const { return cells_; }
  /// The cells, and what the islands cost beyond one configuration each.
  double cost() const { return cells_ + islands_.switching_size(); }
  double separator_cells() const { return separator_cells_; }
  /// Whether every clique is small enough for 32-bit offsets.
  bool is_addressable() const { return is_addressable_; }
  bool is_connected() const { return !cliques_.empty(); }
  bool is_sliced() const { return is_sliced_; }

  const std::vector<Clique>& cliques() const { return cliques_; }
  Index largest_block() const { return largest_block_; }
  Scope variables(Index clique) const { return forest_.variables(clique); }
  Span<const Link> links(Index clique) const { return links_[clique]; }
  /// The axes of the linked table, sliced ones included.
  Scope scope(const Link& link) const { return scopes_[link.scope]; }
  kernels::BlockMap map(Projection projection) const {
    const Layout& layout = layouts_[projection];
    const std::int32_t* kept = offsets_.data() + layout.start;
    const std::int32_t* dropped = kept + 2 * Index{layout.n_kept};
    return {kept, dropped, dropped + layout.n_dropped, layout.n_kept, layout.n_dropped, layout.run};
  }

 private:
  /// Where a projection's offsets are. They end where those of the next begin.
  struct Layout {
    Index start = 0;
    std::int32_t n_kept = 0;
    std::int32_t n_dropped = 0;
    std::int32_t run = 0;
  };

  void list_scopes(const Graph& graph, const Question& question);
  void find_cliques(const Graph& graph, const Question& question, SearchEffort effort);
  void attach_links(const Graph& graph);
  void lay_out(const Graph& graph);
  Projection project(const Graph& graph, Index clique, Scope scope, std::vector<Index>& strides);
  Projection keep_once(const Layout& newest);

  bool is_sliced_;
  bool is_maximised_in_part_;
  bool is_addressable_ = true;
  double cells_ = 0;
  double separator_cells_ = 0;
  Index largest_block_ = 1;
  Lists<> scopes_;
  std::vector<Link> unattached_;
  Islands islands_;
  Cliques forest_;
  std::vector<Clique> cliques_;
  Lists<Link> links_;
  std::vector<std::int32_t> offsets_;
  std::vector<Layout> layouts_;
  std::array<Projection, 256> by_hash_{};  ///< the latest projection with each hash
};

}  // namespace patrec::network
