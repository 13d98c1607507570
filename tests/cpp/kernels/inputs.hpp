#pragma once

#include <vector>

#include "../testing.hpp"
#include "kernels/dispatch.hpp"
#include "runtime/random.hpp"

// Kernel tests size each array exactly as the kernel's header allows, so that the sanitizers see an overrun.
namespace kernel_tests {

using patrec::Index;
using patrec::kTileRows;

/// On both sides of every lane, strip and tile edge.
inline constexpr Index kRowCounts[] = {1,  2,  3,  4,  5,  7,  8,  9,  11, 12, 13, 15, 16, 17, 23,
                                       24, 25, 31, 32, 33, 47, 48, 49, 63, 64, 65, 92, 93, 95, 96};
inline constexpr Index kColumnCounts[] = {1, 2, 3, 4, 5, 7, 8, 9, 12, 13, 15, 16, 17, 23, 24, 25, 33, 49};

/// Uniform between `low` and `high`.
template <class T = double>
std::vector<T> uniform_values(patrec::Random& random, Index count, double low = -1, double high = 1) {
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(low + (high - low) * random.uniform());
  return values;
}

/// Cell (r, j) lies at `j * kTileRows + r`, and rows past the last are zero.
template <class T = double>
std::vector<T> uniform_tile(patrec::Random& random, Index rows, Index cols, double low = -1,
                            double high = 1) {
  std::vector<T> tile(cols * kTileRows);
  for (Index j = 0; j < cols; ++j) {
    for (Index r = 0; r < rows; ++r)
      tile[j * kTileRows + r] = static_cast<T>(low + (high - low) * random.uniform());
  }
  return tile;
}

inline Index padded(Index count) { return patrec::round_up(count, patrec::kernels::kPadding); }

template <class Term>
double sum_over(Index count, const Term& term) {
  double sum = 0;
  for (Index i = 0; i < count; ++i) sum += term(i);
  return sum;
}

/// Calls `visit(row, column, place in a tile)`.
template <class Visit>
void for_each_cell(Index rows, Index cols, const Visit& visit) {
  for (Index j = 0; j < cols; ++j) {
    for (Index r = 0; r < rows; ++r) visit(r, j, j * kTileRows + r);
  }
}

/// Row-major, and far from singular.
inline std::vector<double> lower_triangle(patrec::Random& random, Index n) {
  std::vector<double> root = uniform_values(random, n * n, -0.3, 0.3);
  for (Index i = 0; i < n; ++i) {
    for (Index j = i; j < n; ++j) root[i * n + j] = j == i ? root[i * n + j] + 2 : 0;
  }
  return root;
}

inline std::vector<double> times_its_transpose(const std::vector<double>& root, Index n) {
  std::vector<double> product(n * n);
  for (Index at = 0; at < n * n; ++at)
    product[at] = sum_over(n, [&](Index k) { return root[at / n * n + k] * root[at % n * n + k]; });
  return product;
}

/// Calls `check(rows, cols, random)` with every count of rows in a few widths, and every width in a few
/// counts.
template <class Check>
void for_each_shape(const Check& check) {
  patrec::Random random(1);
  for (const Index rows : kRowCounts) {
    for (const Index cols : {1, 5}) check(rows, cols, random);
  }
  for (const Index cols : kColumnCounts) {
    for (const Index rows : {1, 13, 96}) check(rows, cols, random);
  }
}

}  // namespace kernel_tests
