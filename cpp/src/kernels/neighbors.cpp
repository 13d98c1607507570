#include "kernels/neighbors.hpp"

#include "kernels/collect.hpp"
#include "kernels/norms.hpp"

namespace patrec::kernels::PATREC_ISA {
namespace {

/// Lower bounds on the keys of the points in nodes `4 * group` to `4 * group + 3`.
template <class AnyNorm>
PATREC_INLINE Vec box_keys(const TreeView& tree, const AnyNorm& norm, Index group, const double* query,
                           double limit) {
  const double* boxes = tree.boxes + box_offset(4 * group, tree.cols);
  const auto nearest_in_box = [=](Index j, int) {
    const double* bounds = boxes + j * kBoxStride;
    return min(max(broadcast(query[j]), load(bounds)), load(bounds + kBoxUpper));
  };
  Vec keys[1];
  norm.measure(query, tree.cols, nearest_in_box, limit, keys);
  return AnyNorm::kBoxSlack < 1 ? keys[0] * broadcast(AnyNorm::kBoxSlack) : keys[0];
}

/// The walk takes two levels at a step. It starts in group 0, at the root or at its two children,
/// whichever leads to the leaves; this is infinite in the other lanes.
PATREC_INLINE Vec start_penalty(const TreeView& tree) {
  return lowest_bit(tree.first_leaf) % 2 == 0 ? from_lanes(kInfinity, 0, kInfinity, kInfinity)
                                              : from_lanes(kInfinity, kInfinity, 0, 0);
}

/// Starts to fetch what visits to some nodes of a group will read, so that their cache misses overlap.
PATREC_INLINE void prefetch_nodes(const TreeView& tree, Index group, unsigned live) {
  constexpr Index kMostLines = 32;
  for (; live != 0; live &= live - 1) {
    const Index node = 4 * group + lowest_bit(live);
    const double* values = tree.boxes + box_offset(4 * node, tree.cols);
    Index lines = tree.cols;
    if (node >= tree.first_leaf) {
      values = tree.points + tree.begin[node] * tree.cols;
      lines *= ceil_div(tree.end[node] - tree.begin[node], kTreePanel);
      prefetch(tree.rows + tree.begin[node]);
      prefetch(tree.rows + tree.end[node] - 1);
    }
    for (Index line = 0; line < lesser(lines, kMostLines); ++line) prefetch(values + line * kTreePanel);
  }
}

/// Visits the nodes of a group that `live` marks, nearest first.
template <class AnyNorm>
void walk(const TreeView& tree, const AnyNorm& norm, Index group, Vec keys, unsigned live,
          Collector& collector) {
  prefetch_nodes(tree, group, live & bits(keys <= broadcast(collector.limit.key)));
  while ((live &= bits(keys <= broadcast(collector.limit.key))) != 0) {
    const double nearest = min_of(keys);
    const Index lane = lowest_bit(bits(keys == broadcast(nearest)) & live);
    live &= ~static_cast<unsigned>(shifted(1, lane));
    keys = select(from_lanes(0, 1, 2, 3) == broadcast(static_cast<double>(lane)), broadcast(kInfinity), keys);
    const Index node = 4 * group + lane;
    // Among repeated points, only a lower row number can still matter.
    if (nearest == collector.limit.key && tree.lowest_row[node] >= collector.limit.row) continue;
    if (node >= tree.first_leaf) {
      collector.steps += ceil_div(tree.end[node] - tree.begin[node], kTreePanel);
      scan_panels(tree, norm, tree.begin[node], tree.end[node], collector);
    } else {
      ++collector.steps;
      walk(tree, norm, node, box_keys(tree, norm, node, collector.query, collector.limit.key), 15U,
           collector);
    }
  }
}

void search_tree(const TreeView& tree, Norm norm, Collector& collector) {
  const Vec penalty = start_penalty(tree);
  visit_norm(norm, [&](const auto& chosen) {
    const Vec keys = box_keys(tree, chosen, 0, collector.query, collector.limit.key) + penalty;
    walk(tree, chosen, 0, keys, bits(penalty == broadcast(0.0)), collector);
  });
}

void scan(const TreeView& tree, Norm norm, Index begin, Index end, Collector& collector) {
  visit_norm(norm, [&](const auto& chosen) { scan_panels(tree, chosen, begin, end, collector); });
}

void offer_run(const double* keys, const std::int32_t* rows, Index count, Collector& collector) {
  std::uint64_t candidates = 0;
  PATREC_UNROLL
  for (Index at = 0; at < kRunPoints; at += kWide)
    candidates |= shifted(bits(load_wide(keys + at) <= broadcast_wide(collector.limit.key)), at);
  offer(keys, rows, count, candidates, collector);
}

Index locate(const TreeView& tree, const double* query, Index level) {
  Index node = 0;
  Vec penalty = start_penalty(tree);
  unsigned live = bits(penalty == broadcast(0.0));
  for (; node < level; penalty = broadcast(0.0), live = 15U) {
    const Vec keys = box_keys(tree, FoldedNorm<AddSize>{}, node, query, kInfinity) + penalty;
    node = 4 * node + lowest_bit(bits(keys == broadcast(min_of(keys))) & live);
  }
  return node;
}

}  // namespace

const NeighborKernels neighbors_table = {search_tree, scan, offer_run, locate};

}  // namespace patrec::kernels::PATREC_ISA
