#include "inputs.hpp"
#include "kernels/gaussian.hpp"

namespace kernel_tests {
namespace {

using patrec::kernels::kPanelHeight;

template <class T>
std::vector<T> triangular_panels(const std::vector<T>& matrix, Index dims) {
  std::vector<T> panels;
  for (Index top = 0, end = (dims - 1) % kPanelHeight + 1; top < dims; top = end, end += kPanelHeight) {
    for (Index j = 0; j < end; ++j) {
      for (Index i = top; i < top + kPanelHeight; ++i)
        panels.push_back(i < end && j <= i ? matrix[i * dims + j] : 0);
    }
  }
  return panels;
}

template <class T>
double whitened_cell(const std::vector<T>& matrix, const std::vector<T>& tile, const std::vector<T>& mean,
                     Index i, Index r) {
  double sum = 0;
  for (Index j = 0; j <= i; ++j)
    sum += matrix[i * patrec::length(mean) + j] * (static_cast<double>(tile[j * kTileRows + r]) - mean[j]);
  return sum;
}

template <class T>
void check_full(const patrec::kernels::GaussianKernels<T>& kernel, double tolerance) {
  for_each_shape([&](Index rows, Index dims, patrec::Random& random) {
    const auto tile = uniform_tile<T>(random, rows, dims);
    const auto mean = uniform_values<T>(random, dims);
    const auto matrix = uniform_values<T>(random, dims * dims);
    const auto panels = triangular_panels(matrix, dims);
    std::vector<T> scratch(dims * patrec::kernels::kStripRows * (8 / sizeof(T)));
    std::vector<double> out(kTileRows);
    std::vector<double> alone(kTileRows);
    kernel.full_log_density(tile.data(), rows, dims, mean.data(), panels.data(), 3, out.data(),
                            scratch.data());
    kernel.full_log_density(tile.data(), 1, dims, mean.data(), panels.data(), 3, alone.data(),
                            scratch.data());
    CHECK(alone[0] == out[0]);
    for (Index r = 0; r < rows; ++r) {
      double square = 0;
      for (Index i = 0; i < dims; ++i) square += std::pow(whitened_cell(matrix, tile, mean, i, r), 2);
      CHECK_NEAR(out[r], 3 - square / 2, tolerance * (1 + square));
    }
  });
}

TEST(full_log_densities_equal_direct_sums) {
  check_full(patrec::kernels::gaussian(), 1e-14);
  check_full(patrec::kernels::float_gaussian(), 1e-6);
}

TEST(whitened_tiles_equal_direct_sums) {
  for_each_shape([&](Index rows, Index dims, patrec::Random& random) {
    const auto tile = uniform_tile(random, rows, dims);
    const auto mean = uniform_values(random, dims);
    const auto matrix = uniform_values(random, dims * dims);
    std::vector<double> scratch(dims * patrec::kernels::kStripRows);
    std::vector<double> out(dims * kTileRows);
    patrec::kernels::whitening().whiten(tile.data(), rows, dims, mean.data(),
                                        triangular_panels(matrix, dims).data(), out.data(), scratch.data());
    for_each_cell(rows, dims, [&](Index r, Index i, Index at) {
      CHECK_NEAR(out[at], whitened_cell(matrix, tile, mean, i, r), 1e-13);
    });
  });
}

template <class T>
void check_diagonal(const patrec::kernels::GaussianKernels<T>& kernel, double tolerance) {
  for_each_shape([&](Index rows, Index dims, patrec::Random& random) {
    const Index count = 1 + (rows + dims) % 7;
    const bool is_scaled = dims % 3 != 0;
    const auto tile = uniform_tile<T>(random, rows, dims);
    const auto means = uniform_values<T>(random, count * dims);
    const auto scales =
        is_scaled ? uniform_values<T>(random, count * dims, 0.5, 2) : std::vector<T>(count * dims, 1);
    const auto offsets = uniform_values(random, count);
    std::vector<T> given = means;
    for (Index at = 0; at < count * dims; ++at) given[at] *= sizeof(T) == 4 ? scales[at] : 1;
    std::vector<double> out(count * kTileRows);
    kernel.diagonal_log_densities(tile.data(), rows, dims, count, given.data(),
                                  is_scaled ? scales.data() : nullptr, offsets.data(), out.data(), kTileRows);
    for_each_cell(rows, count, [&](Index r, Index k, Index at) {
      double square = 0;
      for (Index j = 0; j < dims; ++j)
        square += std::pow(
            scales[k * dims + j] * (static_cast<double>(tile[j * kTileRows + r]) - means[k * dims + j]), 2);
      CHECK_NEAR(out[at], offsets[k] - square / 2, tolerance * (1 + square));
    });
  });
}

TEST(diagonal_log_densities_equal_direct_sums) {
  check_diagonal(patrec::kernels::gaussian(), 1e-14);
  check_diagonal(patrec::kernels::float_gaussian(), 1e-6);
}

template <class T>
void check_projection(const patrec::kernels::GaussianKernels<T>& kernel, double tolerance) {
  const auto check = [&](Index rows, Index dims, patrec::Random& random) {
    const Index count = 1 + (rows + dims) % 29;
    auto tile = uniform_tile<T>(random, rows, dims);
    const auto panels = uniform_values<T>(random, patrec::round_up(count, kPanelHeight) * dims);
    const auto offsets = uniform_values(random, count);
    std::vector<double> out(count * kTileRows);
    const auto project = [&] {
      return kernel.project(tile.data(), rows, dims, count, panels.data(), offsets.data(), out.data(),
                            kTileRows, {});
    };
    CHECK(project());
    for_each_cell(rows, count, [&](Index r, Index k, Index at) {
      double sum = offsets[k];
      for (Index j = 0; j < dims; ++j)
        sum += static_cast<double>(tile[j * kTileRows + r]) *
               panels[(k - k % kPanelHeight) * dims + j * kPanelHeight + k % kPanelHeight];
      CHECK_NEAR(out[at], sum, tolerance);
    });
    std::vector<double> alone(out.size());
    kernel.project(tile.data(), 1, dims, count, panels.data(), offsets.data(), alone.data(), kTileRows, {});
    for (Index k = 0; k < count; ++k) CHECK(alone[k * kTileRows] == out[k * kTileRows]);
    tile[rows - 1] = std::numeric_limits<T>::infinity();
    CHECK(!project());
  };
  for_each_shape(check);
  patrec::Random random(2);
  for (const Index dims : {127, 128, 129, 257}) check(17, dims, random);
}

TEST(projections_equal_direct_sums) {
  check_projection(patrec::kernels::gaussian(), 1e-13);
  check_projection(patrec::kernels::float_gaussian(), 2e-5);
}

}  // namespace
}  // namespace kernel_tests
