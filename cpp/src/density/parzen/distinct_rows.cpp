#include "density/parzen/distinct_rows.hpp"

#include <algorithm>
#include <numeric>

#include "model/pack.hpp"
#include "model/weight_unit.hpp"
#include "neighbors/metric_space.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

/// Most comparisons end at the first column, so it is sorted along with the row number.
struct SortKey {
  double first_value;
  Index row;
};

std::vector<SortKey> sorted_keys(const Matrix& rows) {
  const Index n = rows.rows();
  const Index cols = rows.cols();
  std::vector<SortKey> keys(n);
  for (Index i = 0; i < n; ++i) keys[i] = {rows(i, 0), i};
  const auto precedes = [&](const SortKey& a, const SortKey& b) {
    if (a.first_value != b.first_value) return a.first_value < b.first_value;
    const double* first = &rows(a.row, 0);
    const auto [left, right] = std::mismatch(first, first + cols, &rows(b.row, 0));
    return left == first + cols ? a.row < b.row : *left < *right;
  };
  // Runs are sorted and merged as separate tasks, so that threads share them and an interrupt is seen.
  constexpr Index kRun = 16384;
  const auto at = [&](Index position) { return keys.begin() + std::min(position, n); };
  parallel_blocks(n, kRun, 500,
                  [&](Index begin, Index count, int) { std::sort(at(begin), at(begin + count), precedes); });
  std::vector<SortKey> merged(n > kRun ? n : 0);
  for (Index run = kRun; run < n; run *= 2) {
    parallel_blocks(n, 2 * run, 40, [&](Index begin, Index count, int) {
      std::merge(at(begin), at(begin + run), at(begin + run), at(begin + count), merged.begin() + begin,
                 precedes);
    });
    keys.swap(merged);
  }
  return keys;
}

}  // namespace

DistinctRows DistinctRows::of(const DataView& x, Span<const std::int32_t> groups) {
  std::vector<std::int32_t> own_groups;
  const Matrix all = copy_rows(x, Missing::reject);
  const Index cols = x.cols();
  Vector values;
  Vector weights;
  values.reserve(all.size());
  for (const SortKey& key : sorted_keys(all)) {
    const double* row = &all(key.row, 0);
    if (weights.empty() || !std::equal(row, row + cols, values.end() - cols)) {
      values.insert(values.end(), row, row + cols);
      weights.push_back(0);
      if (!groups.empty()) own_groups.push_back(groups[key.row]);
    }
    weights.back() += x.weight(key.row);
  }
  values.shrink_to_fit();
  Matrix rows = Matrix::from_values({length(weights), cols}, std::move(values));
  return {std::move(rows), std::move(weights), std::move(own_groups)};
}

double DistinctRows::total_weight() const { return std::accumulate(weights.begin(), weights.end(), 0.0); }

double DistinctRows::effective_size() const {
  return total_weight() / weight_unit(size(), [&](Index i) { return weights[i]; });
}

Vector DistinctRows::variances() const {
  const Index cols = rows.cols();
  const double total = total_weight();
  Vector mean_offsets(cols);
  Vector result(cols);
  for (Index i = 0; i < size(); ++i) {
    const double share = weights[i] / total;
    for (Index j = 0; j < cols; ++j) mean_offsets[j] += share * (rows(i, j) - rows(0, j));
  }
  for (Index i = 0; i < size(); ++i) {
    const double share = weights[i] / total;
    for (Index j = 0; j < cols; ++j) {
      const double deviation = (rows(i, j) - rows(0, j)) - mean_offsets[j];
      result[j] += share * deviation * deviation;
    }
  }
  return result;
}

Vector DistinctRows::medians() const {
  return sampled_medians(size(), rows.cols(), [&](Index i, Index j) { return rows(i, j); });
}

Index DistinctRows::find(const double* row) const {
  const Index cols = rows.cols();
  Index low = 0;
  Index high = size();
  while (low < high) {
    const Index middle = low + (high - low) / 2;
    const auto [own, stored] = std::mismatch(row, row + cols, &rows(middle, 0));
    if (own == row + cols) return middle;
    if (*own < *stored) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return -1;
}

}  // namespace patrec
