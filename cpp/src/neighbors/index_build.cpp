#include <numeric>

#include "neighbors/index.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

constexpr auto kIndexed = MetricSpace::Role::indexed;
/// Brute force gains nothing from longer segments, so one of this many values is merged no more.
constexpr Index kSettledValues = 1U << 23U;

}  // namespace

NeighborIndex::NeighborIndex(const SearchOptions& options, const DataView& x, Index typical_k)
    : space_(options, x), algorithm_(options.algorithm), typical_k_(typical_k), is_sparse_(x.is_sparse()) {
  enrol(x);
  if (is_sparse_) {
    append(space_.read_sparse(x, kIndexed));
  } else {
    const auto read = [&](Index begin, Index count, double* out) {
      space_.read(x.slice(begin, count), kIndexed, out);
    };
    try {
      append(x.rows(), read);
    } catch (const InvalidArgument&) {
      // A sample may have met a bad row, and the error should name the first.
      Vector point(space_.cols());
      for (Index row = 0; row < x.rows(); ++row) read(row, 1, point.data());
      throw;
    }
  }
  require_resolution(0);
  require_square();
}

void NeighborIndex::add(const DataView& x) {
  require(!space_.is_precomputed(),
          "with metric='precomputed', a new row would be a new column of every query; call fit with all the "
          "rows");
  const NeighborIndex before = *this;
  enrol(x);
  std::vector<Index> merged;
  if (is_sparse_) {
    const SparseRows batch = space_.read_sparse(x, kIndexed);
    double largest = 0;
    for (const double value : batch.values) largest = std::max(largest, std::abs(value));
    merged = give_way(x.rows(), largest);
    SparseRows stored = before.read_sparse(merged);
    for (Index r = 1; r <= batch.rows(); ++r)
      stored.offsets.push_back(length(stored.values) + batch.offsets[r]);
    stored.indices.insert(stored.indices.end(), batch.indices.begin(), batch.indices.end());
    stored.values.insert(stored.values.end(), batch.values.begin(), batch.values.end());
    append(stored);
  } else {
    const StoredRows batch(
        x.rows(), space_.stored_cols(), space_.cols(),
        [&](Index begin, Index count, double* out) { space_.read(x.slice(begin, count), kIndexed, out); });
    merged = give_way(x.rows(), batch.largest());
    append(length(merged) + x.rows(), [&](Index begin, Index count, double* out) {
      const Index old = std::clamp<Index>(length(merged) - begin, 0, count);
      if (old > 0) before.read({&merged[begin], old}, out);
      batch.read(begin + old - length(merged), count - old, out + old * space_.cols());
    });
  }
  require_resolution(segments_.back()->first());
}

void NeighborIndex::remove(Span<const Index> rows) {
  removed_.insert(rows);
  weights_.remove(rows, removed_);
}

NeighborIndex NeighborIndex::compacted() const {
  const std::vector<Index> rows = rows_left();
  NeighborIndex index = *this;
  index.segments_.clear();
  index.removed_ = {};
  index.weights_ = weights_.select(rows);
  index.training_rows_ = {};
  index.training_rows_.append(training_rows(rows));
  if (is_sparse_) {
    index.append(read_sparse(rows));
  } else {
    index.append(size(), [&](Index begin, Index count, double* out) { read({&rows[begin], count}, out); });
  }
  return index;
}

void NeighborIndex::enrol(const DataView& x) {
  Vector weights(x.is_weighted() ? x.rows() : 0);
  for (Index r = 0; r < length(weights); ++r) weights[r] = x.weight(r);
  weights_.append(x.rows(), weights);

  const bool has_gaps = (x.is_weighted() || space_.is_precomputed()) && x.has_row_selection();
  if (has_gaps || !training_rows_.empty() || n_training_rows_ != end()) {
    const Index unlisted = end() - training_rows_.size();
    std::vector<Index> numbers(unlisted + x.rows());
    std::iota(numbers.begin(), numbers.begin() + unlisted, 0);
    for (Index r = 0; r < x.rows(); ++r)
      numbers[unlisted + r] = n_training_rows_ + (has_gaps ? x.source_row(r) : r);
    training_rows_.append(numbers);
  }
  n_training_rows_ += has_gaps ? x.source_rows() : x.rows();
}

std::vector<Index> NeighborIndex::give_way(Index count, double largest) {
  for (const auto& segment : segments_) largest = std::max(largest, segment->largest());
  const bool needs_new_scale = space_.scale_for(largest) != space_.scale();
  const Index last = end();
  while (!segments_.empty()) {
    const Segment& newest = *segments_.back();
    const bool is_settled = newest.has_filter() && newest.size() * space_.cols() >= kSettledValues;
    if (!needs_new_scale && (is_settled || newest.size() > 2 * (count + last - end()))) break;
    segments_.pop_back();
  }
  std::vector<Index> rows(last - end());
  std::iota(rows.begin(), rows.end(), end());
  return rows;
}

void NeighborIndex::append(Index count, RowSource stored) {
  if (count == 0) return;
  // Later segments follow the first one's choice.
  SearchAlgorithm algorithm = uses_tree() ? SearchAlgorithm::kd_tree : SearchAlgorithm::brute;
  if (segments_.empty()) algorithm = algorithm_;
  append_made(
      [&] { return std::make_shared<const Segment>(space_, algorithm, typical_k_, end(), count, stored); });
}

void NeighborIndex::append(const SparseRows& stored) {
  if (stored.rows() > 0) append_made([&] { return std::make_shared<const Segment>(space_, end(), stored); });
}

void NeighborIndex::append_made(FunctionRef<std::shared_ptr<const Segment>()> make) {
  if (!segments_.empty()) return segments_.push_back(make());
  space_.set_scale(1);
  std::shared_ptr<const Segment> segment = make();
  space_.set_scale(space_.scale_for(segment->largest()));
  segments_.push_back(space_.scale() == 1 ? std::move(segment) : make());
}

void NeighborIndex::require_resolution(Index first) const {
  space_.require_resolution(
      end() - first, [&](Index r, Index, double* out) { segment_of(first + r).read(space_, first + r, out); },
      [&](Index r) { return training_row(first + r); });
}

void NeighborIndex::require_square() const {
  if (!space_.is_precomputed()) return;
  require(space_.cols() == n_training_rows_,
          "metric='precomputed' needs a square X of the distances between ", "the training rows; got shape ",
          Shape{n_training_rows_, space_.cols()});
  require(!is_sparse_ && size() <= n_training_rows_,
          "precomputed distances must be dense, with a column for each row");
}

}  // namespace patrec
