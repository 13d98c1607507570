#include "neighbors/identical_rows.hpp"

#include <cstring>

#include "runtime/random.hpp"

namespace patrec {
namespace {

std::uint64_t hash_of(Span<const double> point) {
  std::uint64_t hash = 0;
  for (Index j = 0; j < point.size(); ++j) {
    if (point[j] == 0) continue;
    std::uint64_t word = 0;
    std::memcpy(&word, &point[j], sizeof word);
    hash = mix_bits(mix_bits(hash + static_cast<std::uint64_t>(j) + 1) + word);
  }
  return hash;
}

}  // namespace

IdenticalRows group_identical_rows(Index rows, Index cols, RowSource source) {
  std::vector<std::pair<std::uint64_t, Index>> hashed(rows);
  const Index block = std::clamp<Index>(65536 / cols, 2, kTileRows);
  WorkerScratch<> scratch(block * cols);
  parallel_blocks(rows, block, 8.0 * static_cast<double>(cols), [&](Index begin, Index count, int worker) {
    source(begin, count, scratch[worker]);
    for (Index r = 0; r < count; ++r)
      hashed[begin + r] = {hash_of({scratch[worker] + r * cols, cols}), begin + r};
  });
  std::sort(hashed.begin(), hashed.end());
  double* pair = scratch[0];
  const auto repeats = [&](Index i) {
    if (i == 0 || hashed[i].first != hashed[i - 1].first) return false;
    source(hashed[i - 1].second, 1, pair);
    source(hashed[i].second, 1, pair + cols);
    return std::equal(pair, pair + cols, pair + cols);
  };
  IdenticalRows groups;
  for (Index i = 0; i < rows; ++i) {
    if (i % block == 0) check_interrupt();
    if (!repeats(i)) groups.starts.push_back(i);
    groups.rows.push_back(hashed[i].second);
  }
  groups.starts.push_back(rows);
  return groups;
}

}  // namespace patrec
