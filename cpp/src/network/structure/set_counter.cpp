#include "network/structure/set_counter.hpp"

#include <algorithm>
#include <utility>

#include "kernels/row_sets.hpp"
#include "runtime/constants.hpp"
#include "runtime/parallel.hpp"

namespace patrec::structure {
namespace {

constexpr Index kWordRows = 64;
/// The sets of a family's cells over this many rows stay in cache.
constexpr Index kMostSetRows = 8192;
/// A variable with more would take more memory as sets than as codes.
constexpr Index kMostSetStates = 16;
/// Candidates that share the making of a family's cells, which costs as much as this many states of theirs.
constexpr Index kGroupCandidates = 32;
constexpr double kCellsCost = 3;

}  // namespace

SetCounter::SetCounter(const TrainingTable& table)
    : table_(table),
      n_blocks_(ceil_div(table.rows(), kMostSetRows)),
      block_words_(round_up(ceil_div(table.rows(), n_blocks_ * kWordRows), kernels::kSetWords)),
      sets_(table.n_variables()) {
  const Index n = table.weights().empty() ? table.n_variables() : 0;
  parallel_for(n, 4.0 * n * table.rows(), [&](Index v, int /*worker*/) {
    const Index n_states = table.n_states(v);
    if (n_states == 0 || n_states > kMostSetStates) return;
    sets_[v] = Buffer<std::uint64_t>(n_blocks_ * n_states * block_words_);
    const std::int16_t* codes = table.codes(v).data();
    for (Index word = 0; word < n_blocks_ * block_words_; ++word) {
      // The first takes the gaps.
      std::uint64_t by_code[kMostSetStates + 1] = {};
      std::uint64_t bit = 1;
      for (Index r = word * kWordRows; bit != 0 && r < table.rows(); ++r, bit <<= 1U)
        by_code[codes[r] + 1] |= bit;
      const Index first = word / block_words_ * n_states * block_words_ + word % block_words_;
      for (Index state = 0; state < n_states; ++state)
        sets_[v][first + state * block_words_] = by_code[state + 1];
    }
  });
}

double SetCounter::cost(const std::vector<Index>& family, const std::vector<Index>& candidates) const {
  const auto lacks_sets = [&](Index v) { return sets_[v].data() == nullptr; };
  if (std::any_of(family.begin(), family.end(), lacks_sets) ||
      std::any_of(candidates.begin(), candidates.end(), lacks_sets))
    return kInfinity;
  double states = kCellsCost * static_cast<double>(ceil_div(length(candidates), kGroupCandidates));
  for (const Index v : candidates) states += static_cast<double>(n_counted_states(v));
  const auto words = static_cast<double>(n_blocks_ * (block_words_ + 2 * kernels::kSetWords));
  return static_cast<double>(element_count(table_.shape_of(family))) * states * words *
         kernels::row_sets().word_cost;
}

SetCounter::Cells SetCounter::cells_of(const std::vector<Index>& family, Index block) const {
  const auto intersect = kernels::row_sets().intersect;
  Cells cells{{0}, {}, {}};
  for (const Index v : family) {
    const Index n_states = table_.n_states(v);
    Cells finer{{}, {}, Buffer<std::uint64_t>(length(cells.numbers) * n_states * block_words_)};
    for (Index c = 0; c < length(cells.numbers); ++c) {
      for (Index state = 0; state < n_states; ++state) {
        const std::uint64_t* own = set_of(v, state, block);
        const Index size = intersect(v == family[0] ? own : cells.sets.data() + c * block_words_, own,
                                     block_words_, finer.sets.data() + length(finer.numbers) * block_words_);
        if (size == 0) continue;
        finer.numbers.push_back(cells.numbers[c] * n_states + state);
        finer.sizes.push_back(size);
      }
    }
    cells = std::move(finer);
  }
  return cells;
}

void SetCounter::count_group(const std::vector<Index>& family, Span<const Index> candidates,
                             VisitCounts visit) const {
  const auto add_shared = kernels::row_sets().add_shared;
  Shape shape = table_.shape_of(family);
  const Index n_cells = element_count(shape);
  const Index child_states = shape.back();
  Index all_states = 0;
  for (const Index v : candidates) all_states += table_.n_states(v);
  Vector totals(all_states * n_cells);
  std::vector<Index> shared;
  for (Index block = 0; block < n_blocks_; ++block) {
    const Cells cells = cells_of(family, block);
    std::vector<Index> rest;
    double* into = totals.data();
    for (const Index v : candidates) {
      rest = cells.sizes;
      for (Index state = 0; state < table_.n_states(v); ++state, into += n_cells) {
        shared.assign(rest.size(), 0);
        const bool is_counted = state < n_counted_states(v);
        if (is_counted)
          add_shared(set_of(v, state, block), cells.sets.data(), length(rest), block_words_, shared.data());
        for (Index c = 0; c < length(rest); ++c) {
          into[cells.numbers[c]] += static_cast<double>(is_counted ? shared[c] : rest[c]);
          rest[c] -= shared[c];
        }
      }
    }
  }
  shape.insert(shape.end() - 1, 0);
  Array<double> counts;
  const double* own = totals.data();
  for (Index i = 0; i < candidates.size(); ++i) {
    const Index n_states = table_.n_states(candidates[i]);
    if (std::exchange(shape[shape.size() - 2], n_states) != n_states) counts = Array<double>::filled(shape);
    double* into = counts.data();
    for (Index row = 0; row < n_cells; row += child_states) {
      for (Index state = 0; state < n_states; ++state) {
        for (Index k = 0; k < child_states; ++k) *into++ = own[state * n_cells + row + k];
      }
    }
    visit(i, counts);
    own += n_states * n_cells;
  }
}

void SetCounter::count_with_each(const std::vector<Index>& family, const std::vector<Index>& candidates,
                                 VisitCounts visit) const {
  // A long table gives even a few candidates work enough for several threads.
  const Index group = std::max(kGroupCandidates / n_blocks_, kGroupCandidates / 4);
  const Index n = length(candidates);
  parallel_blocks(n, ceil_div(n, ceil_div(n, group)), 8 * cost(family, candidates) / static_cast<double>(n),
                  [&](Index begin, Index count, int /*worker*/) {
                    count_group(family, {candidates.data() + begin, count},
                                [&](Index i, const Array<double>& counts) { visit(begin + i, counts); });
                  });
}

}  // namespace patrec::structure
