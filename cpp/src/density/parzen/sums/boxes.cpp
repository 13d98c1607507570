#include "density/parzen/sums/boxes.hpp"

#include <algorithm>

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

Boxes::Boxes(const DistinctRows& data, const BoxMap& map) {
  if (data.rows.cols() == 1) {
    cut_line(data, map);
  } else {
    cut_plane(data, map);
  }
}

void Boxes::cut_line(const DistinctRows& data, const BoxMap& map) {
  const double* values = data.rows.data();
  points_ = {values, values, data.weights.data(), data.size()};
  for_each_run(
      0, data.size(), [&](Index i) { return std::floor(map.along * values[i]); },
      [&](Index begin, Index count) {
        if (const auto place = map.place_of(0, values[begin])) boxes_.push_back({*place, begin, count});
      });
}

void Boxes::cut_plane(const DistinctRows& data, const BoxMap& map) {
  const Index n = data.size();
  std::vector<Index> starts;
  for_each_run(
      0, n, [&](Index i) { return std::floor(map.across * data.rows(i, 0)); },
      [&](Index begin, Index /*count*/) { starts.push_back(begin); });
  const Index strips = length(starts);
  starts.push_back(n);

  const Buffer<KeyedRow> keys(n);
  reordered_ = Buffer<>(3 * n);
  prefer_huge_pages(keys.data(), n * Index{sizeof(KeyedRow)});
  prefer_huge_pages(reordered_.data(), 3 * n * Index{sizeof(double)});
  points_ = {&reordered_[0], &reordered_[n], &reordered_[2 * n], n};
  parallel_blocks(strips, 1, 60 * static_cast<double>(n) / static_cast<double>(strips),
                  [&](Index s, Index, int) {
                    for (Index i = starts[s]; i < starts[s + 1]; ++i) {
                      const auto place = map.place_of(data.rows(i, 0), data.rows(i, 1));
                      keys[i] = {place ? static_cast<double>(place->step) : BoxMap::kFarthest, i};
                    }
                    sort_by_value(Span<KeyedRow>(&keys[starts[s]], starts[s + 1] - starts[s]));
                    for (Index i = starts[s]; i < starts[s + 1]; ++i) {
                      reordered_[i] = data.rows(keys[i].row, 0);
                      reordered_[n + i] = data.rows(keys[i].row, 1);
                      reordered_[2 * n + i] = data.weights[keys[i].row];
                    }
                  });
  for (Index s = 0; s < strips; ++s) {
    for_each_run(
        starts[s], starts[s + 1], [&](Index i) { return keys[i].value; },
        [&](Index begin, Index count) {
          if (const auto place = map.place_of(points_.across[begin], points_.along[begin]))
            boxes_.push_back({*place, begin, count});
        });
  }
}

}  // namespace patrec
