#include "neighbors/sparse_points.hpp"

#include <limits>

#include "runtime/constants.hpp"
#include "runtime/fail.hpp"

namespace patrec {

SparsePoints::SparsePoints(SparseRows points, kernels::Norm norm)
    : rows_(std::move(points)),
      is_euclidean_(norm.kind == kernels::Norm::Kind::euclidean),
      used_columns_(rows_.indices),
      own_keys_(size()) {
  require(is_euclidean_ || norm.kind == kernels::Norm::Kind::manhattan,
          "a sparse X needs metric='euclidean', 'manhattan' or 'cosine'; for another, use X.toarray()");
  for (Index row = 0; row < size(); ++row) {
    longest_row_ = std::max(longest_row_, rows_.offsets[row + 1] - rows_.offsets[row]);
    for (Index k = rows_.offsets[row]; k < rows_.offsets[row + 1]; ++k)
      own_keys_[row] += term(rows_.values[k]);
  }
  std::sort(used_columns_.begin(), used_columns_.end());
  used_columns_.erase(std::unique(used_columns_.begin(), used_columns_.end()), used_columns_.end());
  used_columns_.shrink_to_fit();
  SparseRows renumbered = rows_;
  renumbered.cols = length(used_columns_);
  for (Index& column : renumbered.indices) {
    column = std::lower_bound(used_columns_.begin(), used_columns_.end(), column) - used_columns_.begin();
  }
  by_column_ = renumbered.transposed();
}

// A key is the sum of the two points' own keys, less a part for each column that they share. That
// cancels, so it only rules points out, with a margin for its rounding; the others are measured.
void SparsePoints::search(Gatherer& gatherer, Index first_row, double* scratch) const {
  std::vector<Entry> query;
  double own_key = 0;
  for (Index j = 0; j < rows_.cols; ++j) {
    if (gatherer.query[j] == 0) continue;
    query.push_back({j, gatherer.query[j]});
    own_key += term(gatherer.query[j]);
  }
  const double kept = 1 - 8 * kEpsilon * static_cast<double>(longest_row_ + length(query) + 8);
  const double start = kept * own_key - std::numeric_limits<double>::min();
  double* least_keys = scratch;
  for (Index row = 0; row < size(); ++row) least_keys[row] = start + kept * own_keys_[row];
  for (const Entry& entry : query) subtract_overlap(entry, least_keys);
  for (Index row = 0; row < size(); ++row) {
    if (least_keys[row] > gatherer.limit.key) continue;
    gatherer.offer({exact_key(query, row), static_cast<std::int32_t>(first_row + row)});
  }
}

void SparsePoints::subtract_overlap(const Entry& entry, double* keys) const {
  const auto used = std::lower_bound(used_columns_.begin(), used_columns_.end(), entry.column);
  if (used == used_columns_.end() || *used != entry.column) return;
  const Index* ends = by_column_.offsets.data() + (used - used_columns_.begin());
  const Index* rows = by_column_.indices.data();
  const double* values = by_column_.values.data();
  const double own = entry.value;
  if (is_euclidean_) {
    for (Index k = ends[0]; k < ends[1]; ++k) keys[rows[k]] -= 2 * own * values[k];
    return;
  }
  for (Index k = ends[0]; k < ends[1]; ++k) {
    keys[rows[k]] -= std::abs(own) + std::abs(values[k]) - std::abs(own - values[k]);
  }
}

double SparsePoints::exact_key(const std::vector<Entry>& query, Index row) const {
  double key = 0;
  auto next = query.begin();
  for (Index k = rows_.offsets[row]; k < rows_.offsets[row + 1]; ++k) {
    const Index column = rows_.indices[k];
    for (; next != query.end() && next->column < column; ++next) key += term(next->value);
    const bool is_shared = next != query.end() && next->column == column;
    key += term((is_shared ? (next++)->value : 0.0) - rows_.values[k]);
  }
  for (; next != query.end(); ++next) key += term(next->value);
  return key;
}

}  // namespace patrec
