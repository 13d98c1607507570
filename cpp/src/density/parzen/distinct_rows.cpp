#include "density/parzen/distinct_rows.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "density/parzen/value_sort.hpp"
#include "model/pack.hpp"
#include "model/weight_unit.hpp"
#include "neighbors/column_map.hpp"
#include "runtime/fail.hpp"
#include "runtime/huge_pages.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

constexpr Index kColumnBlock = 16 * kTileRows;

double finite_cell(const DataView& x, Index row, Index col) {
  const double value = x.at(row, col);
  // Packing names the cell in its error.
  if (!std::isfinite(value)) copy_rows(x.slice(row, 1), Missing::reject);
  return value;
}

/// Sorts by the first column, and then each run of equal values by the next.
Buffer<KeyedRow> lexicographic_order(const DataView& rows) {
  struct Ties {
    Index begin;
    Index end;
    Index col;
  };
  Buffer<KeyedRow> keys(rows.rows());
  prefer_huge_pages(keys.data(), rows.rows() * Index{sizeof(KeyedRow)});
  const DataView first_column = rows.select_columns({0});
  parallel_blocks(rows.rows(), kColumnBlock, 10, [&](Index begin, Index count, int) {
    std::array<double, kColumnBlock> values{};
    copy_column(first_column.slice(begin, count), values.data());
    for (Index i = 0; i < count; ++i) keys[begin + i] = {values[i], begin + i};
  });
  Index work = 0;
  for (std::vector<Ties> open{{0, rows.rows(), 0}}; !open.empty();) {
    const auto [begin, end, col] = open.back();
    open.pop_back();
    for (Index i = begin; i < end && col > 0; ++i) keys[i].value = finite_cell(rows, keys[i].row, col);
    sort_by_value(Span<KeyedRow>(keys.data() + begin, end - begin));
    for (Index first = begin, last = begin + 1; first < end && col + 1 < rows.cols(); first = last++) {
      while (last < end && keys[last].value == keys[first].value) ++last;
      if (last - first > 1) open.push_back({first, last, col + 1});
    }
    work += end - begin;
    if (work < 65536) continue;
    work = 0;
    check_interrupt();
  }
  return keys;
}

Vector large_vector(Index size, double value) {
  Vector values;
  values.reserve(size);
  claim_pages(values.data(), size * Index{sizeof(double)});
  values.assign(size, value);
  return values;
}

void sort_pairs(Span<ValuePair> rows) {
  sort_by_value(rows);
  Vector seconds;
  const auto is_tied = [](const ValuePair& a, const ValuePair& b) { return a.value == b.value; };
  ValuePair* first = std::adjacent_find(rows.begin(), rows.end(), is_tied);
  for (; first != rows.end(); first = std::adjacent_find(first, rows.end(), is_tied)) {
    seconds.clear();
    for (const ValuePair* row = first; row != rows.end() && is_tied(*row, *first); ++row)
      seconds.push_back(row->second);
    sort_by_value(seconds);
    for (const double second : seconds) (first++)->second = second;
  }
}

/// Without weights to carry along, rows of one or two columns are sorted where they lie.
DistinctRows distinct_in_place(const DataView& x) {
  const Index cols = x.cols();
  Vector values = large_vector(x.rows() * cols, 0);
  if (cols == 1) {
    copy_column(x, values.data());
    sort_by_value(values);
  } else {
    parallel_blocks(x.rows(), kColumnBlock, 10, [&](Index begin, Index count, int) {
      pack_rows(x.slice(begin, count), nullptr, &values[2 * begin], 2, Missing::reject);
    });
    sort_pairs({reinterpret_cast<ValuePair*>(values.data()), x.rows()});
  }
  Vector weights = large_vector(x.rows(), 1);
  const auto are_equal = [&](Index a, Index b) {
    return values[a * cols] == values[b * cols] && values[a * cols + cols - 1] == values[b * cols + cols - 1];
  };
  Index last = 0;
  while (last + 1 < x.rows() && !are_equal(last, last + 1)) ++last;
  for (Index i = last + 1; i < x.rows(); ++i) {
    if (are_equal(i, last)) {
      ++weights[last];
    } else {
      std::copy_n(&values[i * cols], cols, &values[++last * cols]);
    }
  }
  values.resize((last + 1) * cols);
  weights.resize(last + 1);
  for (Vector* kept : {&values, &weights}) {
    if (2 * last < x.rows()) kept->shrink_to_fit();
  }
  return {Matrix::from_values({last + 1, cols}, std::move(values)), std::move(weights)};
}

}  // namespace

void copy_column(const DataView& column, double* out) {
  parallel_blocks(column.rows(), kColumnBlock, 4, [&](Index begin, Index count, int) {
    // A whole tile of one column is its values in a row, and is packed by vectors.
    for (; count >= kTileRows; begin += kTileRows, count -= kTileRows)
      pack_tile(column.slice(begin, kTileRows), nullptr, out + begin, Missing::reject);
    pack_rows(column.slice(begin, count), nullptr, out + begin, 1, Missing::reject);
  });
}

DistinctRows DistinctRows::of(const DataView& x, Span<const std::int32_t> groups) {
  require(!x.is_sparse(), "this model needs dense data; convert the sparse X with X.toarray()");
  if (x.cols() <= 2 && x.rows() > 0 && !x.is_weighted() && groups.empty()) return distinct_in_place(x);
  std::vector<std::int32_t> own_groups;
  const Index cols = x.cols();
  const Buffer<KeyedRow> order = lexicographic_order(x);
  Vector values = large_vector(x.rows() * cols, 0);
  parallel_blocks(x.rows(), 1024, 20.0 * static_cast<double>(cols), [&](Index begin, Index count, int) {
    std::vector<Index> rows(count);
    for (Index i = 0; i < count; ++i) rows[i] = order[begin + i].row;
    pack_rows(x.select_rows(std::move(rows)), nullptr, &values[begin * cols], cols, Missing::reject);
  });
  Vector weights;
  weights.reserve(x.rows());
  prefer_huge_pages(weights.data(), x.rows() * Index{sizeof(double)});
  for (Index i = 0; i < x.rows(); ++i) {
    const double* row = &values[i * cols];
    const Index kept = length(weights);
    if (kept == 0 || !std::equal(row, row + cols, &values[(kept - 1) * cols])) {
      if (kept < i) std::copy_n(row, cols, &values[kept * cols]);
      weights.push_back(0);
      if (!groups.empty()) own_groups.push_back(groups[order[i].row]);
    }
    weights.back() += x.weight(order[i].row);
  }
  values.resize(weights.size() * cols);
  values.shrink_to_fit();
  weights.shrink_to_fit();
  Matrix rows = Matrix::from_values({length(weights), cols}, std::move(values));
  return {std::move(rows), std::move(weights), std::move(own_groups)};
}

double DistinctRows::total_weight() const { return std::reduce(weights.begin(), weights.end(), 0.0); }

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
