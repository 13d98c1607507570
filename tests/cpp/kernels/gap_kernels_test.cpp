#include "inputs.hpp"
#include "kernels/gaps.hpp"
#include "runtime/constants.hpp"

namespace kernel_tests {
namespace {

using patrec::kernels::gap_stride;

TEST(gaps_are_counted_filled_and_left_out_as_by_a_loop) {
  const auto& kernel = patrec::kernels::gaps();
  for_each_shape([&](Index rows, Index dims, patrec::Random& random) {
    auto tile = uniform_tile(random, rows, dims);
    for (double& cell : tile) cell = cell > 0.4 ? kGap : cell;
    const auto weights = uniform_tile(random, rows, 1, 0, 2);
    const auto mean = uniform_values(random, dims);
    const auto scales = uniform_values(random, dims, 0.5, 2);
    std::vector<double> counts(kTileRows);
    std::vector<double> scores(kTileRows);
    std::vector<double> volumes(kTileRows);
    std::vector<double> filled(tile.size());
    std::vector<double> gap_weights(dims);
    kernel.count(tile.data(), rows, dims, counts.data(), scores.data());
    kernel.fill(tile.data(), rows, dims, mean.data(), filled.data(), weights.data(), gap_weights.data());
    kernel.diagonal(tile.data(), rows, dims, mean.data(), scales.data(), scales.data(), 2, scores.data(),
                    volumes.data());
    const auto gap = [&](Index r, Index j) { return std::isnan(tile[j * kTileRows + r]) ? 1.0 : 0.0; };
    for_each_cell(rows, dims, [&](Index r, Index j, Index at) {
      CHECK(filled[at] == (gap(r, j) > 0 ? mean[j] : tile[at]));
    });
    for (Index j = 0; j < dims; ++j)
      CHECK_NEAR(gap_weights[j], sum_over(rows, [&](Index r) { return gap(r, j) * weights[r]; }), 1e-13);
    for (Index r = 0; r < rows; ++r) {
      const auto square = [&](Index j) {
        return std::pow((filled[j * kTileRows + r] - mean[j]) * scales[j], 2);
      };
      CHECK(counts[r] == sum_over(dims, [&](Index j) { return gap(r, j); }));
      CHECK_NEAR(volumes[r], sum_over(dims, [&](Index j) { return gap(r, j) * scales[j]; }), 1e-13);
      CHECK_NEAR(scores[r], 2 - sum_over(dims, square) / 2, 1e-12);
    }
  });
}

// Each row lacks its first few columns. Their block of the precision L L' then has the top of L for a factor.
void check_leading_gaps(Index dims, std::int32_t lanes, patrec::Random& random) {
  const Index stride = gap_stride(dims);
  const std::vector<double> root = lower_triangle(random, dims);
  const std::vector<double> matrix = times_its_transpose(root, dims);
  std::vector<double> precision((dims + 1) * stride);
  for (Index at = 0; at < dims * dims; ++at) precision[at / dims * stride + at % dims] = matrix[at];
  auto mean = uniform_values(random, dims);
  mean.resize(stride);
  auto tile = uniform_tile(random, lanes, dims + 1);
  std::vector<std::int32_t> columns(4 * dims);
  std::vector<double> by_row(4 * padded(dims));
  patrec::kernels::GapQuad quad{{}, {}, lanes, false, columns.data()};
  for (std::int32_t lane = 0; lane < 4; ++lane) {
    const std::int32_t r = quad.rows[lane] = std::min(lane, lanes - 1);
    quad.counts[lane] = static_cast<std::int32_t>(1 + r * (dims - 1) / 3);
    for (Index j = 0; j < dims; ++j) {
      columns[4 * j + lane] = static_cast<std::int32_t>(j < quad.counts[lane] ? j : dims);
      if (j < quad.counts[lane]) tile[j * kTileRows + r] = kGap;
      by_row[r * padded(dims) + j] = tile[j * kTileRows + r];
    }
  }
  const patrec::kernels::GapSystems systems{&quad, 1, dims, by_row.data(), precision.data()};
  std::vector<double> expected = tile;
  std::vector<double> volumes(kTileRows);
  std::vector<double> scratch(patrec::kernels::gap_solving_scratch(dims));
  std::vector<double> inverse(patrec::kernels::gap_inverting_scratch(dims));
  std::vector<double> spread(dims * padded(dims));
  std::vector<double> gap_weights(dims + 1);
  std::vector<double> weights(kTileRows);
  weights[lanes - 1] = 2;
  patrec::kernels::gaps().complete(systems, mean.data(), 1, tile.data(), volumes.data(), scratch.data());
  patrec::kernels::gaps().expect(systems, mean.data(), weights.data(), expected.data(),
                                 {spread.data(), padded(dims), gap_weights.data()}, scratch.data(),
                                 inverse.data());
  for (Index r = 0; r < lanes; ++r) {
    const Index count = quad.counts[r];
    CHECK_NEAR(
        volumes[r],
        sum_over(count, [&](Index j) { return patrec::kLogTwoPi / 2 - std::log(root[j * (dims + 1)]); }),
        1e-11);
    for (Index i = 0; i < count; ++i) {
      // At the conditional mean the density is level along each gap.
      CHECK_NEAR(
          sum_over(dims, [&](Index j) { return matrix[i * dims + j] * (tile[j * kTileRows + r] - mean[j]); }),
          0, 1e-11);
      if (weights[r] == 0) continue;
      CHECK_NEAR(expected[i * kTileRows + r], tile[i * kTileRows + r], 1e-12);
      const auto term = [&](Index j) {
        return matrix[j] * spread[std::max(i, j) * padded(dims) + std::min(i, j)];
      };
      CHECK_NEAR(sum_over(count, term), i == 0 ? 2 : 0, 1e-11);
    }
  }
}

TEST(completed_gaps_solve_their_equations) {
  patrec::Random random(1);
  for (const Index dims : kColumnCounts) {
    for (std::int32_t lanes = 1; lanes <= 4; ++lanes) check_leading_gaps(dims, lanes, random);
  }
}

}  // namespace
}  // namespace kernel_tests
