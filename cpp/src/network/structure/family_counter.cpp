#include "network/structure/family_counter.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "runtime/parallel.hpp"

namespace patrec::structure {
namespace {

constexpr std::uint32_t kBlockRows = 512;
static_assert((kMaxLearnedVariables + 2) * (kMaxLearnedStates + 1) * kBlockRows < Index{UINT32_MAX});
constexpr Index kMaxSlotCells = 1U << 19U;
/// Counting one table by itself costs this many additions a row.
constexpr double kTableCost = 2;

}  // namespace

FamilyCounter::FamilyCounter(const TrainingTable& table)
    : table_(table), sets_(table), commonest_(table.n_variables()) {
  const Index n = table.n_variables();
  for (Index j = 0; j < n; ++j) {
    first_state_slot_.push_back(n_slots_ + 1);
    if (!table.is_discrete(j)) continue;
    n_slots_ += table.n_states(j) + 1;
    discrete_.push_back(j);
  }
  std::vector<Index> others(n);
  parallel_for(n, 4.0 * n * table.rows(), [&](Index j, int /*worker*/) {
    if (!table.is_discrete(j)) return;
    std::vector<Index> counts(table.n_states(j) + 1);
    for (const std::int16_t code : table.codes(j)) ++counts[code + 1];
    const auto most = std::max_element(counts.begin(), counts.end());
    commonest_[j] = most - counts.begin() - 1;
    others[j] = table.rows() - *most;
  });
  pass_cost_ = std::accumulate(others.begin(), others.end(), kTableCost * static_cast<double>(table.rows()));
}

// Row by row, so that neighbouring entries never add to the same count and wait for each other.
void FamilyCounter::list_entries(Index begin, Index count) {
  const Index n = length(discrete_);
  const Buffer<std::uint32_t> entries(count * (n + 1) + 1);
  Index used = 0;
  for (Index r = 0; r < count; ++r) {
    entries[used++] = static_cast<std::uint32_t>(r);
    for (const Index j : discrete_) {
      const Index code = table_.codes(j)[begin + r];
      entries[used] = static_cast<std::uint32_t>((first_state_slot_[j] + code) * kBlockRows + r);
      used += code != commonest_[j] ? 1 : 0;
    }
  }
  entries_[begin / kBlockRows].assign(entries.data(), entries.data() + used);
}

Vector FamilyCounter::count_slots(const std::vector<Index>& family, Index n_cells) const {
  // One more cell takes the rows with a gap in the family.
  const Index size = (n_cells + 1) * n_slots_;
  const auto add_block = [&](Vector& sums, Index begin, Index count, int /*worker*/) {
    std::array<std::int32_t, kBlockRows> cells{};
    for (const Index variable : family) {
      const std::int16_t* codes = table_.codes(variable).data() + begin;
      const auto n_states = static_cast<std::int32_t>(table_.n_states(variable));
      for (Index r = 0; r < count; ++r) {
        cells[r] = cells[r] < 0 || codes[r] < 0 ? -1 : cells[r] * n_states + codes[r];
      }
    }
    const auto spare = static_cast<std::int32_t>(n_cells);
    const auto width = static_cast<std::int32_t>(n_slots_);
    for (std::int32_t& cell : cells) cell = (cell < 0 ? spare : cell) * width;
    double* into = sums.data();
    const auto add = [&](const auto& weight_of) {
      for (const std::uint32_t entry : entries_[begin / kBlockRows]) {
        into[cells[entry % kBlockRows] + entry / kBlockRows] += weight_of(entry % kBlockRows);
      }
    };
    if (table_.weights().empty()) {
      add([](Index /*r*/) { return 1.0; });
    } else {
      add([weights = table_.weights().data() + begin](Index r) { return weights[r]; });
    }
  };
  return parallel_reduce(
      table_.rows(), kBlockRows, 2.0 * table_.n_variables(), size * Index{sizeof(double)},
      [&] { return Vector(size); }, add_block,
      [&](Vector& into, const Vector& from) {
        for (Index i = 0; i < size; ++i) into[i] += from[i];
      });
}

/// `shape` is that of the family.
Array<double> FamilyCounter::counts_with(const Vector& slots, Shape shape, Index candidate) const {
  const Index n_cells = element_count(shape);
  const Index child_states = shape.back();
  const Index n_states = table_.n_states(candidate);
  shape.insert(shape.end() - 1, n_states);
  auto counts = Array<double>::filled(shape);
  for (Index cell = 0; cell < n_cells; ++cell) {
    const double* listed = slots.data() + cell * n_slots_ + first_state_slot_[candidate];
    double* into = counts.data() + cell / child_states * child_states * n_states + cell % child_states;
    double rest = slots[cell * n_slots_] - listed[-1];
    for (Index state = 0; state < n_states; ++state) {
      into[state * child_states] = listed[state];
      rest -= listed[state];
    }
    if (commonest_[candidate] >= 0) into[commonest_[candidate] * child_states] = std::max(rest, 0.0);
  }
  return counts;
}

void FamilyCounter::count_with_each(const std::vector<Index>& parents, Index child,
                                    const std::vector<Index>& candidates, VisitCounts visit) {
  if (candidates.empty()) return;
  const std::vector<Index> family = followed_by(parents, child);
  const Shape shape = table_.shape_of(family);
  const Index n_cells = element_count(shape);
  const Index n = length(candidates);
  const double singly = kTableCost * static_cast<double>(n * table_.rows());
  const bool has_room = n_cells <= kMaxSlotCells / n_slots_;
  const double in_one_pass = has_room ? pass_cost_ + static_cast<double>(n_cells * n_slots_) : singly;
  if (sets_.cost(family, candidates) < std::min(singly, in_one_pass)) {
    sets_.count_with_each(family, candidates, visit);
    return;
  }
  if (singly <= in_one_pass) {
    parallel_for(n, 10.0 * table_.rows() * n, [&](Index i, int /*worker*/) {
      visit(i, table_.counts(followed_by(followed_by(parents, candidates[i]), child)));
    });
    return;
  }
  if (entries_.empty()) {
    entries_.resize(ceil_div(table_.rows(), kBlockRows));
    parallel_blocks(table_.rows(), kBlockRows, 4.0 * length(discrete_),
                    [&](Index begin, Index count, int /*worker*/) { list_entries(begin, count); });
  }
  const Vector slots = count_slots(family, n_cells);
  parallel_for(n, 40.0 * length(slots),
               [&](Index i, int /*worker*/) { visit(i, counts_with(slots, shape, candidates[i])); });
}

}  // namespace patrec::structure
