#include "density/parzen/value_sort.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <utility>

#include "runtime/fail.hpp"
#include "runtime/huge_pages.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

/// So few keys are left to an insertion sort.
constexpr Index kFewKeys = 24;
/// So many keys are sorted within the fastest caches.
constexpr Index kCachedKeys = 1024;

using Offsets = std::vector<std::uint32_t>;

double value_of(double value) { return value; }
template <class Key>
double value_of(const Key& key) {
  return key.value;
}

/// An integer with the order of the value, the same for both zeros.
std::uint64_t ordered_bits(double value) {
  value += 0.0;
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  return bits ^ ((0 - (bits >> 63U)) | (std::uint64_t{1} << 63U));
}

template <class Key>
void insertion_sort(Key* keys, Index count) {
  for (Index i = 1; i < count; ++i) {
    const Key key = keys[i];
    if (!(value_of(key) < value_of(keys[i - 1]))) continue;
    Index place = i;
    for (; place > 0 && value_of(key) < value_of(keys[place - 1]); --place) keys[place] = keys[place - 1];
    keys[place] = key;
  }
}

/// Deals by the leading bits in which the values differ, which ends however they are spread. Spoils `from`.
template <class Key>
void sort_into(Key* from, Key* to, Index count) {
  if (count <= kFewKeys) {
    std::copy_n(from, count, to);
    insertion_sort(to, count);
    return;
  }
  if (count > 64 * kCachedKeys) check_interrupt();
  std::uint64_t low = std::numeric_limits<std::uint64_t>::max();
  std::uint64_t high = 0;
  for (Index i = 0; i < count; ++i) {
    low = std::min(low, ordered_bits(value_of(from[i])));
    high = std::max(high, ordered_bits(value_of(from[i])));
  }
  unsigned shift = 0;
  while ((high - low) >> shift >= static_cast<std::uint64_t>(std::min(4 * count, 16 * kCachedKeys))) ++shift;
  const auto bucket = [=](const Key& key) { return (ordered_bits(value_of(key)) - low) >> shift; };
  Offsets next(((high - low) >> shift) + 1);
  for (Index i = 0; i < count; ++i) ++next[bucket(from[i])];
  std::vector<std::pair<Index, Index>> crowded;
  std::uint32_t start = 0;
  for (std::uint32_t& offset : next) {
    if (offset > kFewKeys && shift > 0) crowded.emplace_back(start, offset);
    const std::uint32_t size = std::exchange(offset, start);
    start += size;
  }
  for (Index i = 0; i < count; ++i) to[next[bucket(from[i])]++] = from[i];
  for (const auto& [begin, size] : crowded) {
    std::copy_n(to + begin, size, from + begin);
    sort_into(from + begin, to + begin, size);
  }
  insertion_sort(to, count);
}

/// Equal steps over the bulk of the values. The first and the last bucket also take the tails.
struct EvenBuckets {
  template <class Key>
  explicit EvenBuckets(Span<Key> keys) : count(std::min<Index>(keys.size() / kCachedKeys, 1024)) {
    Vector sample(512);
    for (Index i = 0; i < length(sample); ++i) sample[i] = value_of(keys[i * keys.size() / length(sample)]);
    std::sort(sample.begin(), sample.end());
    low = sample[1];
    scale = static_cast<double>(count) / (sample[sample.size() - 2] - low);
    last = static_cast<double>(count - 1);
  }

  Index of(double value) const {
    const double place = (value - low) * scale;
    return static_cast<Index>(place > 0 ? (place < last ? place : last) : 0);
  }

  Index count;
  double low;
  double scale;
  double last;
};

template <class Key>
void sort_keys(Span<Key> keys) {
  const Index count = keys.size();
  if (count <= kFewKeys) return insertion_sort(keys.data(), count);
  require(count <= std::numeric_limits<std::int32_t>::max(), "at most 2147483647 rows can be held; got ",
          count);
  const Buffer<Key> dealt(count);
  if (count < 8 * kCachedKeys) {
    std::copy_n(keys.data(), count, dealt.data());
    return sort_into(dealt.data(), keys.data(), count);
  }

  prefer_huge_pages(dealt.data(), count * Index{sizeof(Key)});
  const EvenBuckets buckets(keys);
  const Index part = std::min<Index>(ceil_div(count, 8), 1024 * kCachedKeys);
  std::vector<Offsets> next(ceil_div(count, part), Offsets(buckets.count));
  parallel_blocks(count, part, 10, [&](Index begin, Index size, int) {
    std::uint32_t* own = next[begin / part].data();
    for (const Key& key : Span<Key>(&keys[begin], size)) ++own[buckets.of(value_of(key))];
  });
  Offsets starts(buckets.count + 1);
  for (Index b = 0; b < buckets.count; ++b) {
    std::uint32_t end = starts[b];
    for (Offsets& own : next) {
      const std::uint32_t size = std::exchange(own[b], end);
      end += size;
    }
    starts[b + 1] = end;
  }
  parallel_blocks(count, part, 20, [&](Index begin, Index size, int) {
    const EvenBuckets steps = buckets;  // which the stores cannot alias
    std::uint32_t* own = next[begin / part].data();
    Key* to = dealt.data();
    for (const Key key : Span<Key>(&keys[begin], size)) to[own[steps.of(value_of(key))]++] = key;
  });
  parallel_blocks(buckets.count, 1, 50 * kCachedKeys, [&](Index b, Index, int) {
    sort_into(dealt.data() + starts[b], keys.data() + starts[b], starts[b + 1] - starts[b]);
  });
}

}  // namespace

void sort_by_value(Span<double> values) { sort_keys(values); }
void sort_by_value(Span<ValuePair> rows) { sort_keys(rows); }
void sort_by_value(Span<KeyedRow> keys) { sort_keys(keys); }

}  // namespace patrec
