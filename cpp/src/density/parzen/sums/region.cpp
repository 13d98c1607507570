#include "density/parzen/sums/region.hpp"

#include <algorithm>

namespace patrec {

void Region::add(BoxPlace first, Index count) {
  if (!runs_.empty()) {
    Run& last = runs_.back();
    if (last.first.strip == first.strip && first.step <= last.first.step + last.count) {
      last.count = std::max<Index>(last.count, first.step - last.first.step + count);
      return;
    }
  }
  runs_.push_back({first, count, size()});
}

Region Region::widened(Index strips, Index steps) const {
  std::vector<Run> copies;
  copies.reserve(runs_.size() * (2 * strips + 1));
  for (Index shift = -strips; shift <= strips; ++shift) {
    for (const Run& run : runs_)
      copies.push_back({{run.first.strip + shift, run.first.step - steps}, run.count + 2 * steps, 0});
  }
  std::sort(copies.begin(), copies.end(), [](const Run& a, const Run& b) { return a.first < b.first; });
  Region wider;
  for (const Run& run : copies) wider.add(run.first, run.count);
  return wider;
}

bool Region::holds_square(BoxPlace middle, Index reach) const {
  for (std::int64_t strip = middle.strip - reach; strip <= middle.strip + reach; ++strip) {
    const Index first = find({strip, middle.step - reach});
    if (first < 0 || find({strip, middle.step + reach}) != first + 2 * reach) return false;
  }
  return true;
}

BoxPlace Region::at(Index number) const {
  const Run& run = *std::partition_point(runs_.begin(), runs_.end(),
                                         [&](const Run& each) { return each.number + each.count <= number; });
  return {run.first.strip, run.first.step + number - run.number};
}

}  // namespace patrec
