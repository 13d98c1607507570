#include "decision/held_out/sample.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "model/pack.hpp"
#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"

namespace patrec::held_out {
namespace {

constexpr Index kFewestRows = 256;
constexpr Index kFewestGroups = 128;

// Multiples of the golden ratio cover the unit interval evenly, whatever period the classes come in.
std::int64_t bits_of_draw(std::uint64_t number) {
  return static_cast<std::int64_t>(number * 0x9E3779B97F4A7C15U >> 11U);
}

double draw_of(std::uint64_t number) { return static_cast<double>(bits_of_draw(number)) * 0x1p-53; }

void append_rows(const DataView& x, bool as_sparse, LabelledRows& out, Vector& cells) {
  if (!as_sparse) {
    cells.resize(cells.size() + x.rows() * x.cols());
    pack_rows(x, nullptr, cells.data() + cells.size() - x.rows() * x.cols(), x.cols(), Missing::allow);
    return;
  }
  const SparseRows rows = SparseRows::of(x, Missing::allow);
  SparseRows& all = out.sparse;
  if (all.offsets.empty()) all = {x.cols(), {0}, {}, {}};
  for (Index r = 1; r <= rows.rows(); ++r) all.offsets.push_back(length(all.values) + rows.offsets[r]);
  all.indices.insert(all.indices.end(), rows.indices.begin(), rows.indices.end());
  all.values.insert(all.values.end(), rows.values.begin(), rows.values.end());
}

}  // namespace

std::uint64_t fingerprint(const DataView& x) {
  const Vector cells = SparseRows::of(x.slice(0, 1), Missing::allow).values;
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(cells.data()), cells.size() * sizeof(double)});
}

DataView LabelledRows::weighted(const DataView& rows) const {
  const bool are_ones =
      std::all_of(weights.begin(), weights.end(), [](double weight) { return weight == 1; });
  return are_ones ? rows : rows.with_weights(weights);
}

struct Sample::Choice {
  std::vector<Index> rows;
  Vector draws;
};

Index Sample::capacity_for(const DataView& x, Index most_rows, Index most_cells) {
  // A sparse cell takes twice the room, and models read far more of them in the same time.
  const Index row_cells =
      x.is_sparse() ? 4 * ceil_div(x.sparse_layout().stored, x.source_rows()) + 1 : x.cols();
  return std::min(most_rows, std::max(most_cells / row_cells, kFewestRows));
}

double Sample::table_rows() const { return std::accumulate(seen_.begin(), seen_.end(), 0.0); }

Index Sample::size() const {
  Index rows = 0;
  for (const auto& chunk : chunks_) rows += chunk->size();
  return rows;
}

// Half of the room is shared out by the classes' sizes, and half evenly.
Vector Sample::kept_shares() const {
  const double rows = table_rows();
  const auto room = static_cast<double>(capacity_);
  Vector shares(seen_.size(), 1.0);
  for (Index c = 0; rows > room && c < length(seen_); ++c) {
    const double own = room / 2 / rows + room / 2 / (static_cast<double>(seen_.size()) * seen_[c]);
    shares[c] = std::min(std::max(own, 2 / seen_[c]), 1.0);
  }
  return shares;
}

Sample::Choice Sample::choose(const DataView& x, Codes classes, Codes groups, std::uint64_t first_draw) {
  first_draw += static_cast<std::uint64_t>(table_rows());
  using Counts = std::vector<Index>;
  Counts counts = parallel_reduce(
      classes.size(), 4096, 10, length(seen_) * Index{sizeof(Index)}, [&] { return Counts(seen_.size()); },
      [&](Counts& own, Index begin, Index count, int) {
        for (Index row = begin; row < begin + count; ++row) ++own[classes[row]];
      },
      [](Counts& into, const Counts& from) {
        std::transform(into.begin(), into.end(), from.begin(), into.begin(), std::plus<>());
      });
  if (classes.empty()) counts[0] = x.rows();
  for (Index c = 0; c < length(counts); ++c) seen_[c] += static_cast<double>(counts[c]);
  const Vector shares = kept_shares();
  // Where whole groups would be too few, more of them give a part of their rows.
  const Index wanted = std::max(kFewestGroups, 8 * length(seen_));
  const double of_groups =
      groups.empty()
          ? 0
          : std::min(static_cast<double>(wanted) / (*std::max_element(groups.begin(), groups.end()) + 1.0),
                     1.0);
  const double highest = std::max(*std::max_element(shares.begin(), shares.end()), of_groups);
  Choice choice;
  const auto most_bits = static_cast<std::int64_t>(std::ceil(highest * 0x1p53));
  for (Index row = 0, rows = x.rows(); row < rows; ++row) {
    // In a large table this loop passes over nearly every row.
    while (groups.empty() && row + 1 < rows && bits_of_draw(first_draw + row) >= most_bits) ++row;
    double draw = draw_of(first_draw + (groups.empty() ? row : groups[row]));
    const double share = shares[classes.empty() ? 0 : classes[row]];
    if (share < of_groups && draw < of_groups) draw = of_groups * draw_of(first_draw + row);
    if (draw >= share) continue;
    choice.rows.push_back(row);
    choice.draws.push_back(draw);
  }
  return choice;
}

std::vector<Index> Sample::chosen_rows(const DataView& x, Codes classes, Codes groups) const {
  return Sample(*this).choose(x, classes, groups, 0).rows;
}

Sample Sample::with_rows(const DataView& x, Codes classes, Codes groups, std::uint64_t first_draw) const {
  Sample result = *this;
  Choice choice = result.choose(x, classes, groups, first_draw);
  if (choice.rows.empty()) return result;
  const auto chunk = std::make_shared<LabelledRows>();
  for (const Index row : choice.rows) {
    chunk->classes.push_back(classes.empty() ? 0 : classes[row]);
    chunk->weights.push_back(x.weight(row));
    if (!groups.empty()) chunk->groups.push_back(groups[row]);
  }
  chunk->draws = std::move(choice.draws);
  const DataView kept = length(choice.rows) == x.rows() ? x : x.select_rows(std::move(choice.rows));
  if (x.is_sparse()) {
    chunk->sparse = SparseRows::of(kept, Missing::allow);
  } else {
    chunk->dense = copy_rows(kept, Missing::allow);
  }
  result.append(chunk);
  return result;
}

Sample Sample::joined(const Sample& other) const {
  require(seen_.size() == other.seen_.size(), "every part must list the same classes");
  Sample result = *this;
  result.capacity_ = std::min(capacity_, other.capacity_);
  for (Index c = 0; c < length(seen_); ++c) result.seen_[c] += other.seen_[c];
  for (const auto& chunk : other.chunks_) result.append(chunk);
  return result;
}

Sample Sample::renumbered(const ClassChange& change) const {
  Vector shares = kept_shares();
  for (Index c = 0; c < length(seen_); ++c) shares[c] = change.new_numbers[c] < 0 ? 0 : shares[c];
  const auto chunk = std::make_shared<LabelledRows>(gather(0, shares));
  for (std::int32_t& code : chunk->classes) code = change.new_numbers[code];
  Sample result(0, capacity_);
  result.seen_ = change.applied_to(seen_);
  if (chunk->size() > 0) result.chunks_ = {chunk};
  return result;
}

void Sample::append(std::shared_ptr<const LabelledRows> chunk) {
  chunks_.push_back(std::move(chunk));
  while (chunks_.size() > 1 && chunks_.end()[-2]->size() < 2 * chunks_.back()->size()) {
    auto merged = std::make_shared<const LabelledRows>(gather(length(chunks_) - 2, kept_shares()));
    chunks_.resize(chunks_.size() - 2);
    if (merged->size() > 0) chunks_.push_back(std::move(merged));
  }
}

LabelledRows Sample::gather(Index first_chunk, const Vector& shares) const {
  const auto begin = chunks_.begin() + first_chunk;
  const auto is_sparse = [](const auto& chunk) { return !chunk->sparse.offsets.empty(); };
  const auto has_groups = [](const auto& chunk) { return !chunk->groups.empty(); };
  const bool as_sparse = std::any_of(begin, chunks_.end(), is_sparse);
  std::int32_t next_group = 0;
  LabelledRows all;
  Vector cells;
  for (auto place = begin; place != chunks_.end(); ++place) {
    const LabelledRows& chunk = **place;
    std::vector<Index> kept;
    for (Index r = 0; r < chunk.size(); ++r) {
      if (chunk.draws[r] >= shares[chunk.classes[r]]) continue;
      kept.push_back(r);
      all.classes.push_back(chunk.classes[r]);
      all.weights.push_back(chunk.weights[r]);
      all.draws.push_back(chunk.draws[r]);
      // Only a fit has groups, and it comes first. Later rows are groups of their own.
      if (!has_groups(*begin)) continue;
      all.groups.push_back(place == begin ? chunk.groups[r] : next_group);
      next_group = std::max(next_group, all.groups.back() + 1);
    }
    append_rows(chunk.unweighted().select_rows(std::move(kept)), as_sparse, all, cells);
  }
  if (!as_sparse && all.size() > 0) {
    const Shape shape{all.size(), length(cells) / all.size()};
    all.dense = Matrix::from_values(shape, std::move(cells));
  }
  return all;
}

LabelledRows Sample::rows() const {
  LabelledRows all = gather(0, kept_shares());
  all.own_weights = all.weights;
  const Vector shares = kept_shares();
  const double overall = static_cast<double>(all.size()) / table_rows();
  for (Index r = 0; r < all.size(); ++r) all.weights[r] *= overall / shares[all.classes[r]];
  return all;
}

State Sample::state() const {
  const LabelledRows all = gather(0, kept_shares());
  State state = State::map().set("seen", seen_).set("capacity", capacity_).set("classes", all.classes);
  state.set("weights", all.weights).set("draws", all.draws).set("dense", all.dense);
  if (all.sparse.offsets.empty()) return state;
  state.set("cols", all.sparse.cols).set("offsets", all.sparse.offsets);
  return state.set("indices", all.sparse.indices).set("values", all.sparse.values);
}

Sample Sample::from_state(const State& state) {
  Sample sample(0, state["capacity"].integer());
  sample.seen_ = state["seen"].vector();
  const auto chunk = std::make_shared<LabelledRows>();
  chunk->classes = state["classes"].vector<std::int32_t>();
  if (chunk->size() == 0) return sample;
  for (const std::int32_t code : chunk->classes) {
    if (code < 0 || code >= length(sample.seen_)) state["classes"].reject("class numbers");
  }
  chunk->weights = state["weights"].vector(chunk->size());
  chunk->draws = state["draws"].vector(chunk->size());
  if (state.has("offsets")) {
    const std::vector<Index> indices = state["indices"].vector<Index>();
    chunk->sparse = {state["cols"].integer(), state["offsets"].vector<Index>(chunk->size() + 1), indices,
                     state["values"].vector(length(indices))};
  } else {
    chunk->dense = state["dense"].array({chunk->size(), kAnySize});
  }
  sample.chunks_ = {chunk};
  return sample;
}

}  // namespace patrec::held_out
