#include <algorithm>
#include <type_traits>

#include "inputs.hpp"
#include "kernels/grid.hpp"
#include "kernels/pack.hpp"

namespace kernel_tests {
namespace {

template <class T>
void check_layout(const std::vector<T>& source, const patrec::kernels::Cells& cells,
                  const std::vector<double>& centre) {
  const auto& kernel = patrec::kernels::pack();
  const Index stride = padded(cells.cols);
  const auto expected = [&](Index r, Index j) {
    const Index row = cells.row_numbers != nullptr ? cells.row_numbers[r] : r;
    return r < cells.rows ? source[(row * cells.row_stride + j * cells.col_stride) / sizeof(T)] - centre[j]
                          : 0;
  };
  std::vector<double> tile(cells.cols * kTileRows, 7);
  std::vector<double> by_row(cells.rows * stride);
  const double sum = kernel.by_column(cells, centre.data(), tile.data());
  CHECK_NEAR(kernel.by_row(cells, centre.data(), by_row.data(), stride), sum, 1e-9);
  for_each_cell(cells.rows, cells.cols, [&](Index r, Index j, Index at) {
    CHECK(tile[at] == expected(r, j) && by_row[r * stride + j] == tile[at]);
  });
  for (Index r = cells.rows; r < kTileRows; ++r) CHECK(tile[r] == 0);
  if constexpr (std::is_same_v<T, float>) {
    std::vector<float> float_tile(tile.size(), 7);
    std::vector<float> floats_by_row(by_row.size());
    kernel.floats_by_column(cells, centre.data(), float_tile.data());
    kernel.floats_by_row(cells, centre.data(), floats_by_row.data(), stride);
    CHECK(float_tile == std::vector<float>(tile.begin(), tile.end()));
    CHECK(floats_by_row == std::vector<float>(by_row.begin(), by_row.end()));
  }
}

template <class T>
void check_packing(patrec::DType dtype) {
  for_each_shape([&](Index rows, Index cols, patrec::Random& random) {
    constexpr Index kSize = sizeof(T);
    const auto source = uniform_values<T>(random, rows * cols, 0, 100);
    auto centre = uniform_values(random, cols);
    // Float32 has a quicker way with centres that it holds.
    for (Index j = 0; j < std::min<Index>(cols, 14); ++j) centre[j] = std::round(64 * centre[j]) / 64;
    const auto* data = reinterpret_cast<const char*>(source.data());
    std::vector<Index> backwards(rows);
    for (Index r = 0; r < rows; ++r) backwards[r] = rows - 1 - r;
    check_layout(source, {data, dtype, cols * kSize, kSize, nullptr, rows, cols}, centre);
    check_layout(source, {data, dtype, kSize, rows * kSize, nullptr, rows, cols}, centre);
    check_layout(source, {data, dtype, cols * kSize, kSize, backwards.data(), rows, cols}, centre);
  });
}

TEST(packed_cells_are_those_of_the_source) {
  check_packing<double>(patrec::DType::f64);
  check_packing<float>(patrec::DType::f32);
  check_packing<std::uint8_t>(patrec::DType::u8);
}

TEST(summaries_of_columns_equal_direct_sums) {
  for_each_shape([](Index rows, Index cols, patrec::Random& random) {
    auto tile = uniform_tile(random, rows, cols);
    const bool is_plain = rows == kTileRows;
    const auto weights = uniform_tile(random, rows, 1, 1, is_plain ? 1 : 2);
    std::vector<patrec::kernels::ColumnSummary> found(cols);
    patrec::kernels::pack().summarise(tile.data(), cols, is_plain ? nullptr : weights.data(), found.data());
    for (Index j = 0; j < cols; ++j) {
      const double* x = &tile[j * kTileRows];
      const double total = sum_over(rows, [&](Index r) { return weights[r]; });
      const double mean = sum_over(rows, [&](Index r) { return weights[r] * x[r]; }) / total;
      CHECK_NEAR(found[j].weight, total, 1e-12);
      CHECK_NEAR(found[j].mean, mean, 1e-14);
      CHECK_NEAR(found[j].scatter,
                 sum_over(rows, [&](Index r) { return weights[r] * std::pow(x[r] - mean, 2); }), 1e-12);
      CHECK(found[j].minimum == *std::min_element(x, x + rows) &&
            found[j].maximum == *std::max_element(x, x + rows));
    }
  });
}

TEST(the_first_value_off_a_grid_is_found) {
  const patrec::kernels::GridTest quarters{-50, 50, 0, 0.25, 4, 1e-15, 0, 0.01};
  for (const Index rows : kRowCounts) {
    for (Index stray = 0; stray <= rows; ++stray) {
      std::vector<double> column(kTileRows);
      for (Index r = 0; r < rows; ++r)
        column[r] = r == stray ? 0.1 : r % 5 == 4 ? kGap : 0.25 * static_cast<double>(r);
      CHECK(patrec::kernels::grid().first_stray(column.data(), 0, rows, quarters) == stray);
    }
  }
}

}  // namespace
}  // namespace kernel_tests
