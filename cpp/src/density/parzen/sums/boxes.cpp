#include "density/parzen/sums/boxes.hpp"

#include <algorithm>
#include <numeric>

#include "density/parzen/value_sort.hpp"
#include "runtime/huge_pages.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

/// Calls `use(begin, count)` for each run of equal keys, which ascend, and skips through the long ones.
template <class KeyAt, class Use>
void for_each_run(Index begin, Index end, const KeyAt& key_at, const Use& use) {
  while (begin < end) {
    const double key = key_at(begin);
    const auto is_in_run = [&](Index i) { return i < end && key_at(i) == key; };
    Index last = begin;
    Index stride = 1;
    for (; is_in_run(last + stride); stride *= 2) last += stride;
    for (stride /= 2; stride > 0; stride /= 2) last += is_in_run(last + stride) ? stride : 0;
    use(begin, last + 1 - begin);
    begin = last + 1;
  }
}

}  // namespace

kernels::SeriesFrame BoxMap::frame_of(BoxPlace place) const {
  const double middle_across = static_cast<double>(place.strip) + 0.5;
  const double middle_along = static_cast<double>(place.step) + 0.5;
  const double first = across == 0 ? 0.0 : middle_across / across;
  const double second = (middle_along - shear * first) / along;
  // The anchor is the middle but for rounding. Fused products less whole numbers tell exactly by how much.
  const double whole = std::round(shear * first);
  const double offset_along = std::fma(shear, first, -whole) + std::fma(along, second, whole - middle_along);
  return {first,     second,   2 * std::fma(across, first, -middle_across), 2 * offset_along, 2 * across,
          2 * shear, 2 * along};
}

Boxes::Boxes(const DistinctRows& data, const BoxMap& map) : data_(data) {
  if (data.rows.cols() == 1) {
    cut_line(map);
  } else {
    cut_plane(map);
  }
}

kernels::SeriesPoints Boxes::points(const Box& box, Vector& room) const {
  const double* cells = data_.rows.data();
  if (data_.rows.cols() == 1)
    return {cells + box.begin, cells + box.begin, data_.weights.data() + box.begin, box.count};
  room.resize(std::max(3 * box.count, length(room)));
  for (Index i = 0; i < box.count; ++i) {
    const Index row = order_[box.begin + i];
    room[i] = cells[2 * row];
    room[box.count + i] = cells[2 * row + 1];
    room[2 * box.count + i] = data_.weights[row];
  }
  return {room.data(), &room[box.count], &room[2 * box.count], box.count};
}

DistinctRows Boxes::rows_outside(const std::vector<const Box*>& boxes) const {
  std::vector<std::int32_t> rows;
  const std::int32_t* next = order_.data();
  for (const Box* box : boxes) {
    rows.insert(rows.end(), next, static_cast<const std::int32_t*>(&order_[box->begin]));
    next = order_.data() + box->begin + box->count;
  }
  rows.insert(rows.end(), next, static_cast<const std::int32_t*>(order_.data() + data_.size()));
  DistinctRows others{Matrix(length(rows), 2), Vector(rows.size())};
  for (Index i = 0; i < length(rows); ++i) {
    std::copy_n(data_.rows.row(rows[i]), 2, others.rows.row(i));
    others.weights[i] = data_.weights[rows[i]];
  }
  return others;
}

void Boxes::cut_line(const BoxMap& map) {
  const double* values = data_.rows.data();
  for_each_run(
      0, data_.size(), [&](Index i) { return std::floor(map.along * values[i]); },
      [&](Index begin, Index count) {
        if (const auto place = map.place_of(0, values[begin])) boxes_.push_back({*place, begin, count});
      });
}

void Boxes::cut_plane(const BoxMap& map) {
  const Index n = data_.size();
  std::vector<Index> starts;
  for_each_run(
      0, n, [&](Index i) { return std::floor(map.across * data_.rows(i, 0)); },
      [&](Index begin, Index /*count*/) { starts.push_back(begin); });
  std::vector<std::vector<Box>> strips(starts.size());
  starts.push_back(n);
  order_ = Buffer<std::int32_t>(n);
  prefer_huge_pages(order_.data(), n * Index{sizeof(std::int32_t)});
  parallel_for(length(strips), 30 * static_cast<double>(n),
               [&](Index s, int) { strips[s] = cut_strip(map, starts[s], starts[s + 1]); });
  for (const std::vector<Box>& strip : strips) boxes_.insert(boxes_.end(), strip.begin(), strip.end());
}

std::vector<Boxes::Box> Boxes::cut_strip(const BoxMap& map, Index begin, Index end) {
  constexpr auto kNowhere = static_cast<std::int64_t>(2 * BoxMap::kFarthest);
  const Index count = end - begin;
  const double* cells = data_.rows.row(begin);
  const Buffer<std::int64_t> steps(count);
  std::int64_t low = kNowhere;
  std::int64_t high = -kNowhere;
  for (Index i = 0; i < count; ++i) {
    const auto place = map.place_of(cells[2 * i], cells[2 * i + 1]);
    steps[i] = place ? place->step : kNowhere;
    low = std::min(low, steps[i]);
    high = std::max(high, steps[i]);
  }
  std::int32_t* order = &order_[begin];
  if (high - low <= 4 * count) {
    std::vector<std::int32_t> next(high - low + 2);
    for (Index i = 0; i < count; ++i) ++next[steps[i] - low + 1];
    std::partial_sum(next.begin(), next.end(), next.begin());
    for (Index i = 0; i < count; ++i) order[next[steps[i] - low]++] = static_cast<std::int32_t>(begin + i);
  } else {
    const Buffer<KeyedRow> keys(count);
    for (Index i = 0; i < count; ++i) keys[i] = {static_cast<double>(steps[i]), begin + i};
    sort_by_value(Span<KeyedRow>(keys.data(), count));
    for (Index i = 0; i < count; ++i) order[i] = static_cast<std::int32_t>(keys[i].row);
  }
  std::vector<Box> boxes;
  for_each_run(
      begin, end, [&](Index i) { return static_cast<double>(steps[order_[i] - begin]); },
      [&](Index first, Index size) {
        const double* row = data_.rows.row(order_[first]);
        if (const auto place = map.place_of(row[0], row[1])) boxes.push_back({*place, first, size});
      });
  return boxes;
}

}  // namespace patrec
