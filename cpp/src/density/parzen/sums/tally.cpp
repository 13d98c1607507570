#include "density/parzen/sums/tally.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "runtime/constants.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

using kernels::kSeriesTerms;

constexpr Index kTallyBlock = 16384;
/// Positions are measured from the first box, so their rounding grows with the number of boxes.
constexpr double kMostTalliedBoxes = 2048;
constexpr double kRowsForEachBox = 64;
/// Seen from a void, a row that is more boxes than this from any lies ten bandwidths behind another.
constexpr Index kRimBoxes = 8;
constexpr Index kRimBlock = 256;

bool has_whole_weights(const KeptRows& rows) {
  const double* weights = rows.weights();
  return weights == nullptr || std::all_of(weights, weights + rows.view().rows(), [](double weight) {
           return weight == static_cast<double>(static_cast<std::int32_t>(weight));
         });
}

kernels::SeriesEnds ends_of(const KeptRows& rows) {
  using Ends = kernels::SeriesEnds;
  const auto widen = [](Ends& into, const Ends& from) {
    into = {std::min(into.low, from.low), std::max(into.high, from.high)};
  };
  return parallel_reduce(
      rows.view().rows(), kTallyBlock, 2, sizeof(Ends), [] { return Ends{kInfinity, -kInfinity}; },
      [&](Ends& ends, Index begin, Index count, int) {
        widen(ends, kernels::series().ends(rows.values() + begin, count));
      },
      widen);
}

}  // namespace

std::unique_ptr<const WindowTally> WindowTally::of(const Window& window, const KeptRows& rows,
                                                   const BoxMap& map) {
  const double total = rows.total_weight();
  if (total < kTallyBlock || total > kernels::kMostTallied || !has_whole_weights(rows)) return nullptr;
  const auto [low, high] = ends_of(rows);
  const auto first = map.place_of(0, low);
  const auto last = map.place_of(0, high);
  if (!first || !last) return nullptr;
  // Rounding may put a value in the box after the last.
  const Index boxes = last->step - first->step + 2;
  if (static_cast<double>(boxes) > std::min(kMostTalliedBoxes, total / kRowsForEachBox)) return nullptr;
  return std::make_unique<const WindowTally>(window, rows, map, first->step, boxes);
}

WindowTally::WindowTally(const Window& window, const KeptRows& rows, const BoxMap& map,
                         std::int64_t first_step, Index boxes)
    : window_(window), rows_(rows), map_(map), first_step_(first_step), moments_(boxes, kSeriesTerms) {
  const kernels::SeriesFrame frame = map.frame_of(place(0));
  const Index size = 2 * boxes * kSeriesTerms;
  const Buffer<> parts = parallel_reduce(
      rows.view().rows(), kTallyBlock, 50, size * Index{sizeof(double)},
      [&] {
        Buffer<> zeros(size);
        std::fill_n(zeros.data(), size, 0.0);
        return zeros;
      },
      [&](const Buffer<>& sums, Index begin, Index count, int) {
        const double* weights = rows.weights() == nullptr ? nullptr : rows.weights() + begin;
        kernels::series().tally({nullptr, rows.values() + begin, weights, count}, frame, sums.data());
      },
      [&](const Buffer<>& into, const Buffer<>& from) {
        std::transform(into.data(), into.data() + size, from.data(), into.data(), std::plus<>());
      });
  for (Index box = 0; box < boxes; ++box) {
    const double* coarse = &parts[2 * box * kSeriesTerms];
    std::transform(coarse, coarse + kSeriesTerms, coarse + kSeriesTerms, moments_.row(box), std::plus<>());
  }
}

const SortedLine* WindowTally::rows_around_void(double point) const {
  const double box = std::clamp(std::floor(map_.along * point) - static_cast<double>(first_step_), -1.0,
                                static_cast<double>(size()));
  if (!is_empty(static_cast<Index>(box))) return nullptr;
  return &rim_.get_in_turn([&] { return make_rim(); })->line;
}

std::unique_ptr<const WindowTally::Rim> WindowTally::make_rim() const {
  std::vector<std::uint8_t> is_rim(size());
  for (Index box = 0; box < size(); ++box) {
    for (Index steps = -kRimBoxes; steps <= kRimBoxes; ++steps) {
      if (is_empty(box + steps)) is_rim[box] = 1;
    }
  }
  const auto rim_at = [&](double value) {
    return is_rim.begin() + static_cast<Index>(map_.along * value - static_cast<double>(first_step_));
  };
  std::vector<Index> picked;
  const Index rows = rows_.view().rows();
  for (Index begin = 0; begin < rows; begin += kRimBlock) {
    const Index end = std::min(begin + kRimBlock, rows);
    // The ends of a block mostly show that it has none.
    const auto [low, high] = kernels::series().ends(rows_.values() + begin, end - begin);
    if (std::find(rim_at(low), rim_at(high) + 1, 1) > rim_at(high)) continue;
    for (Index i = begin; i < end; ++i) {
      if (*rim_at(rows_.values()[i]) != 0) picked.push_back(i);
    }
  }
  Vector weights(picked.size(), 1);
  for (Index i = 0; i < length(picked) && rows_.weights() != nullptr; ++i)
    weights[i] = rows_.weights()[picked[i]];
  const DataView rim = rows_.view().select_rows(std::move(picked), std::move(weights));
  return std::make_unique<const Rim>(window_, DistinctRows::of(rim), rows_.total_weight());
}

}  // namespace patrec
