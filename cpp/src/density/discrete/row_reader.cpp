#include "density/discrete/row_reader.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/counts.hpp"
#include "model/pack.hpp"
#include "runtime/fail.hpp"

namespace patrec {
namespace {

constexpr Index kPackedValues = 4096;
constexpr Index kRowsAhead = 4;
constexpr Index kEntriesAhead = 128;

/// Finds where a column's entry went, among the at most `entries` of one row.
class EntryPlaces {
 public:
  static constexpr std::int32_t kNowhere = -1;

  /// Takes up to four slots for each entry.
  EntryPlaces(Index entries, std::int32_t* slots) : slots_(slots) {
    while (n_slots() < 2 * static_cast<std::uint64_t>(entries)) ++bits_;
    std::fill_n(slots_, n_slots(), kNowhere);
  }

  std::int32_t& place_of(std::int32_t column, const std::int32_t* columns) const {
    const std::uint64_t mask = n_slots() - 1;
    std::uint64_t slot = (static_cast<std::uint64_t>(column) * 0x9E3779B97F4A7C15U) >> (64U - bits_);
    while (slots_[slot] != kNowhere && columns[slots_[slot]] != column) slot = (slot + 1) & mask;
    return slots_[slot];
  }

 private:
  std::uint64_t n_slots() const { return std::uint64_t{1} << bits_; }

  std::int32_t* slots_;
  unsigned bits_ = 1;
};

template <class Position>
bool is_increasing(const Position* indices, Index count) {
  return std::adjacent_find(indices, indices + count, [](Position a, Position b) { return a >= b; }) ==
         indices + count;
}

}  // namespace

Index rows_per_pack(Index cols) { return std::clamp<Index>(kPackedValues / cols, 4, kTileRows); }

Index RowReader::scratch_size(Index cols) { return (2 + rows_per_pack(cols)) * cols; }

RowReader::RowReader(const DataView& rows, Missing missing, Repeats repeats, double* scratch)
    : rows_(rows),
      missing_(missing),
      repeats_(repeats),
      values_(scratch),
      columns_(reinterpret_cast<std::int32_t*>(scratch + rows.cols())),
      workspace_(scratch + 2 * rows.cols()) {}

Entries RowReader::next() {
  Entries entries{columns_, values_};
  if (rows_.is_sparse()) {
    const SparseLayout& layout = rows_.sparse_layout();
    entries.size = visit_dtype(layout.value_dtype, [&](auto number) {
      return layout.index_dtype == DType::i32 ? read_sparse<std::int32_t, decltype(number)>()
                                              : read_sparse<std::int64_t, decltype(number)>();
    });
  } else {
    entries.size = read_dense();
  }
  entries.are_counts = kernels::counts().are_counts(values_, entries.size);
  if (!entries.are_counts) reject_non_finite(entries);
  ++row_;
  return entries;
}

Index RowReader::read_dense() {
  const Index cols = rows_.cols();
  const Index batch = rows_per_pack(cols);
  if (row_ % batch == 0) {
    pack_rows(rows_.slice(row_, std::min(batch, rows_.rows() - row_)), nullptr, workspace_, cols, missing_);
  }
  const double* row = workspace_ + row_ % batch * cols;
  Index size = 0;
  for (Index col = 0; col < cols; ++col) {
    columns_[size] = static_cast<std::int32_t>(col);
    values_[size] = row[col];
    size += row[col] != 0 ? 1 : 0;
  }
  return size;
}

template <class Position, class Number>
Index RowReader::read_sparse() {
  const SparseLayout& layout = rows_.sparse_layout();
  const Position* offset = static_cast<const Position*>(layout.offsets) + rows_.source_row(row_);
  const Position* indices = static_cast<const Position*>(layout.indices) + offset[0];
  const Number* numbers = static_cast<const Number*>(layout.values) + offset[0];
  const Index stored = offset[1] - offset[0];
  if (row_ + 2 * kRowsAhead < rows_.rows()) {
    kernels::counts().look_ahead(
        static_cast<const Position*>(layout.offsets) + rows_.source_row(row_ + 2 * kRowsAhead), 1);
  }
  if (row_ + kRowsAhead < rows_.rows()) {
    const Position* ahead =
        static_cast<const Position*>(layout.offsets) + rows_.source_row(row_ + kRowsAhead);
    const Index count = std::min<Index>(ahead[1] - ahead[0], kEntriesAhead);
    kernels::counts().look_ahead(indices + (ahead[0] - offset[0]), count * sizeof(Position));
    kernels::counts().look_ahead(numbers + (ahead[0] - offset[0]), count * sizeof(Number));
  }
  if (stored <= rows_.cols() && (repeats_ == Repeats::keep || is_increasing(indices, stored))) {
    std::copy_n(indices, stored, columns_);
    std::copy_n(numbers, stored, values_);
    return stored;
  }
  const EntryPlaces places(std::min(stored, rows_.cols()), reinterpret_cast<std::int32_t*>(workspace_));
  std::int32_t size = 0;
  for (Index i = 0; i < stored; ++i) {
    const auto column = static_cast<std::int32_t>(indices[i]);
    std::int32_t& place = places.place_of(column, columns_);
    if (place == EntryPlaces::kNowhere) {
      place = size++;
      columns_[place] = column;
      values_[place] = 0;
    }
    values_[place] += static_cast<double>(numbers[i]);
  }
  return size;
}

void RowReader::reject_non_finite(const Entries& entries) const {
  for (Index i = 0; i < entries.size; ++i) {
    const double value = entries.values[i];
    if (std::isinf(value) || (std::isnan(value) && missing_ == Missing::reject)) {
      fail("X contains ", std::isnan(value) ? "NaN" : "infinity", " at row ", rows_.source_row(row_), ", ",
           rows_.column_label(entries.columns[i]), "; replace the value or drop the row");
    }
  }
}

}  // namespace patrec
