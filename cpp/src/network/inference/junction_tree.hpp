#pragma once

#include <array>
#include <vector>

#include "kernels/factors.hpp"
#include "network/graph/graph.hpp"
#include "network/inference/elimination.hpp"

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
};

/// The number of a way in which the cells of a clique fall on those of a table over some of its variables.
using Projection = std::int32_t;

/// Something that a clique multiplies in or is summed onto.
struct Link {
  enum class Kind : std::uint8_t { table, finding, readout, child };
  Kind kind = Kind::table;
  std::int32_t id = 0;     ///< the variable (0 for the joint), or the child clique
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
  Projection separator = 0;
};

/// The structure of a computation, without numbers. Children come before their parents.
class JunctionTree {
 public:
  /// Finds the cliques, which tells the size. Nothing large is allocated.
  JunctionTree(const Graph& graph, const Question& question, SearchEffort effort);
  /// Readies the tree for use, once its size is known to be acceptable.
  void connect(const Graph& graph);

  double cells() const { return cells_; }
  double separator_cells() const { return separator_cells_; }
  /// Whether every clique is small enough for 32-bit offsets.
  bool is_addressable() const { return is_addressable_; }
  bool is_connected() const { return !cliques_.empty(); }
  bool is_sliced() const { return is_sliced_; }

  const std::vector<Clique>& cliques() const { return cliques_; }
  Index largest_block() const { return largest_block_; }
  Scope variables(Index clique) const { return variables_[clique]; }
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
  void form_cliques(const Graph& graph, const std::vector<Index>& free, Elimination& elimination);
  Scope separator(Index clique) const;
  void attach_links();
  void lay_out(const Graph& graph);
  Projection project(const Graph& graph, Index clique, Scope scope, std::vector<Index>& strides);
  Projection keep_once(const Layout& newest);

  bool is_sliced_;
  bool is_addressable_ = true;
  double cells_ = 0;
  double separator_cells_ = 0;
  Index largest_block_ = 1;
  Lists<> scopes_;
  std::vector<Link> unattached_;
  Lists<> variables_;
  std::vector<Index> n_summed_;
  std::vector<Index> summed_in_;  ///< the clique that sums each variable out, or -1
  std::vector<Clique> cliques_;
  Lists<Link> links_;
  std::vector<std::int32_t> offsets_;
  std::vector<Layout> layouts_;
  std::array<Projection, 256> by_hash_{};  ///< the latest projection with each hash
};

}  // namespace patrec::network
