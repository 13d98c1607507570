#include "network/learning/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "density/discrete/joint_counts.hpp"
#include "density/gaussian/moments.hpp"
#include "model/pack.hpp"
#include "network/inference/cases.hpp"
#include "runtime/parallel.hpp"

namespace patrec::network {
namespace {

/// The configuration of the first columns in each row, or kUnobserved if any column has a gap.
std::vector<Code> configurations_of(const DataView& x, const Shape& sizes) {
  std::vector<Code> cells(x.rows());
  const Buffer<> tile(x.cols() * kTileRows);
  for (Index begin = 0; begin < x.rows(); begin += kTileRows) {
    const Index count = std::min(kTileRows, x.rows() - begin);
    pack_tile(x.slice(begin, count), nullptr, tile.data(), Missing::allow);
    for (Index j = 0; j < x.cols(); ++j) {
      for (Index r = 0; r < count; ++r) {
        const double value = tile[j * kTileRows + r];
        Code& cell = cells[begin + r];
        if (j >= length(sizes)) {
          cell = std::isnan(value) ? kUnobserved : cell;
        } else {
          cell = value >= 0 && cell >= 0 ? static_cast<Code>(cell * sizes[j] + static_cast<Code>(value))
                                         : kUnobserved;
        }
      }
    }
  }
  return cells;
}

}  // namespace

Gaps find_gaps(const Graph& graph, const DataView& x) {
  check_columns(graph, x);
  const Index n = graph.size();
  Marks is_incomplete(x.rows());
  Gaps gaps;
  gaps.is_observed = parallel_reduce(
      x.rows(), kTileRows, 4.0 * n, n, [&] { return Marks(n); },
      [&](Marks& is_observed, Index begin, Index count, int /*worker*/) {
        const std::vector<Code> states = read_cases(graph, x.slice(begin, count)).states;
        for (Index r = 0; r < count; ++r) {
          is_incomplete[begin + r] = has_gap(graph, &states[r * n]);
          // One complete row has observed everything.
          if (r > 0 && !is_incomplete[begin + r - 1]) continue;
          for (Index v = 0; v < n; ++v) is_observed[v] |= states[r * n + v] != kUnobserved ? 1U : 0U;
        }
      },
      [&](Marks& into, const Marks& from) {
        for (Index v = 0; v < n; ++v) into[v] |= from[v];
      });
  if (std::count(is_incomplete.begin(), is_incomplete.end(), 1) == 0) return gaps;
  for (Index r = 0; r < x.rows(); ++r)
    (is_incomplete[r] ? gaps.incomplete_rows : gaps.complete_rows).push_back(r);
  return gaps;
}

Vector family_moments(const DataView& x, const std::vector<Index>& switches, const Shape& sizes,
                      const std::vector<Index>& members, Missing missing) {
  std::vector<Index> inspected = switches;
  if (missing == Missing::allow) inspected.insert(inspected.end(), members.begin(), members.end());
  DataView rows = x.select_columns(members);
  std::vector<Code> groups;
  if (!inspected.empty()) groups = configurations_of(x.select_columns(inspected), sizes);
  if (std::count(groups.begin(), groups.end(), kUnobserved) > 0) {
    std::vector<Index> kept;
    for (Index r = 0; r < x.rows(); ++r) {
      if (groups[r] != kUnobserved) kept.push_back(r);
    }
    rows = rows.select_rows(std::move(kept));
    groups.erase(std::remove(groups.begin(), groups.end(), kUnobserved), groups.end());
  }
  if (switches.empty()) groups.clear();
  const Moments moments = group_moments(rows, groups, element_count(sizes), Scatter::full);
  const Index dims = length(members);
  Vector cells;
  cells.reserve(moments.count() * moment_cell_size(dims));
  for (Index k = 0; k < moments.count(); ++k) {
    cells.push_back(moments.weights[k]);
    cells.insert(cells.end(), moments.means.row(k), moments.means.row(k) + dims);
    cells.insert(cells.end(), moments.scatter.row(k), moments.scatter.row(k) + dims * dims);
  }
  return cells;
}

Vector count_families(const Graph& graph, const DataView& x, Missing missing) {
  const std::vector<Index> starts = statistic_starts(graph);
  if (x.rows() == 0) return Vector(starts.back());
  // All families count a block while it is in cache. It has enough rows to pay for making their tables.
  constexpr Index kFewestRows = 2048;
  const Index block_rows = round_up(4 * starts.back() / graph.size(), kFewestRows);
  const auto add_family = [&](Span<double> into, const DataView& rows, Index v) {
    const Graph::Node& node = graph[v];
    if (node.kind == VariableKind::discrete) {
      merge_family(node, into, joint_counts(rows, followed_by(node.parents, v), graph.table_shape(v)).data(),
                   1);
    } else if (node.kind == VariableKind::gaussian) {
      merge_family(
          node, into,
          family_moments(rows, node.switches, graph.table_shape(v), followed_by(node.inputs, v), missing)
              .data(),
          1);
    }
  };
  return parallel_reduce(
      x.rows(), block_rows, 8.0 * graph.size(), starts.back() * Index{sizeof(double)},
      [&] { return Vector(starts.back()); },
      [&](Vector& into, Index begin, Index count, int /*worker*/) {
        for (Index v = 0; v < graph.size(); ++v)
          add_family(family_part(into, starts, v), x.slice(begin, count), v);
      },
      [&](Vector& into, const Vector& from) { merge_families(graph, into, from); });
}

void merge_family(const Graph::Node& node, Span<double> into, const double* from, double share) {
  const Index dims = moment_dims(node);
  if (dims == 0) {
    for (Index i = 0; i < into.size(); ++i) into[i] += share * from[i];
    return;
  }
  for (Index i = 0; i < into.size(); i += moment_cell_size(dims))
    merge_moment_cell(&into[i], from + i, share, dims);
}

void merge_families(const Graph& graph, Vector& into, const Vector& from) {
  const std::vector<Index> starts = statistic_starts(graph);
  for (Index v = 0; v < graph.size(); ++v)
    merge_family(graph[v], family_part(into, starts, v), &from[starts[v]], 1);
}

Vector weights_of_states(const Graph& graph, const Vector& statistics, Index variable) {
  Vector weights(graph.n_states(variable));
  const Span<const double> own = family_part(statistics, statistic_starts(graph), variable);
  for (Index i = 0; !weights.empty() && i < own.size(); ++i) weights[i % length(weights)] += own[i];
  return weights;
}

void subtract_families(const Graph& graph, Vector& all, const Vector& part) {
  constexpr double kRounding = 1e-9;
  const std::vector<Index> starts = statistic_starts(graph);
  for (Index v = 0; v < graph.size(); ++v) {
    const Index dims = moment_dims(graph[v]);
    for (Index cell = starts[v]; cell < starts[v + 1]; cell += moment_cell_size(dims)) {
      if (part[cell] < (1 - kRounding) * all[cell]) {
        merge_moment_cell(&all[cell], &part[cell], -1, dims);
      } else {
        std::fill_n(&all[cell], moment_cell_size(dims), 0.0);
      }
    }
  }
}

}  // namespace patrec::network
