#include "density/discrete/joint_counts.hpp"

#include <cstring>

#include "runtime/fail.hpp"
#include "runtime/parallel.hpp"

namespace patrec {
namespace {

// Loops over a whole block, of known length, are the ones that compilers vectorise.
constexpr Index kJointBlockRows = 512;
constexpr std::int32_t kGap = -1;

/// A code as a 32-bit integer: kGap for a gap, and `size` for anything that is no code.
template <class T>
std::int32_t to_code(T value, std::int32_t size) {
  if constexpr (std::is_integral_v<T> && sizeof(T) < 4) {
    return value;
  } else {
    const auto number = static_cast<double>(value);
    if (!(number >= 0)) return kGap;
    if (number >= size) return size;
    const auto code = static_cast<std::int32_t>(number);
    return code == number ? code : size;
  }
}

template <class T>
void read_codes(const DataView& rows, const Column& column, std::int32_t size, std::int32_t* codes) {
  const auto* origin = static_cast<const char*>(column.data);
  const auto code_at = [size](const char* address) {
    T value;
    std::memcpy(&value, address, sizeof(T));
    return to_code(value, size);
  };
  const Index count = rows.rows();
  if (count == kJointBlockRows && !rows.has_row_selection() && column.stride == sizeof(T)) {
    const char* first = origin + rows.source_row(0) * column.stride;
    for (Index r = 0; r < kJointBlockRows; ++r) codes[r] = code_at(first + r * Index{sizeof(T)});
  } else {
    for (Index r = 0; r < count; ++r) codes[r] = code_at(origin + rows.source_row(r) * column.stride);
  }
}

/// Moves each row's cell along one more axis. A row that has met a gap keeps the cell kGap.
void descend(const DataView& rows, Index col, std::int32_t size, std::int32_t* cells) {
  std::int32_t codes[kJointBlockRows] = {};
  const Column column = rows.column(col);
  visit_dtype(column.dtype, [&](auto type) { read_codes<decltype(type)>(rows, column, size, codes); });
  std::int32_t highest = kGap;
  for (const std::int32_t code : codes) highest = code > highest ? code : highest;
  if (highest >= size) {
    const Index r = std::find(codes, codes + kJointBlockRows, highest) - codes;
    fail(rows.column_label(col), " must hold whole numbers from 0 to ", size - 1, ", but row ",
         rows.source_row(r), " is ", rows.at(r, col));
  }
  for (Index r = 0; r < kJointBlockRows; ++r)
    cells[r] = std::min(cells[r], codes[r]) < 0 ? kGap : cells[r] * size + codes[r];
}

}  // namespace

Array<double> joint_counts(const DataView& x, const std::vector<Index>& columns, const Shape& sizes) {
  require(!x.is_sparse() && columns.size() == sizes.size(), "counting needs dense columns, each with a size");
  Index n_cells = 1;
  for (const Index size : sizes) {
    require(size > 0 && size <= kMaxCountCells / n_cells, "a table of counts must have 1 to ", kMaxCountCells,
            " cells; got the shape ", sizes);
    n_cells *= size;
  }
  if (x.rows() == 0) return Array<double>::filled(sizes);
  // The entry before the first cell takes the rows with gaps, which saves a branch.
  Vector totals = parallel_reduce(
      x.rows(), kJointBlockRows, 4.0 + 2.0 * length(columns), n_cells * Index{sizeof(double)},
      [&] { return Vector(n_cells + 1); },
      [&](Vector& into, Index begin, Index count, int /*worker*/) {
        const DataView rows = x.slice(begin, count);
        std::int32_t cells[kJointBlockRows] = {};
        for (Index axis = 0; axis < length(columns); ++axis) {
          descend(rows, columns[axis], static_cast<std::int32_t>(sizes[axis]), cells);
        }
        for (Index r = 0; r < count; ++r) into[cells[r] - kGap] += rows.weight(r);
      },
      [](Vector& into, const Vector& from) {
        for (Index cell = 0; cell < length(into); ++cell) into[cell] += from[cell];
      });
  totals.erase(totals.begin());
  return Array<double>::from_values(sizes, std::move(totals));
}

}  // namespace patrec
