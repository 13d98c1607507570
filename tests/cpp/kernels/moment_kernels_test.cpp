#include "inputs.hpp"
#include "kernels/mixture.hpp"
#include "kernels/moments.hpp"
#include "kernels/outer_products.hpp"

namespace kernel_tests {
namespace {

using patrec::kernels::spread_stride;

/// A tile with weights, some of them zero, and room for its sums about a centre.
struct WeightedTile {
  WeightedTile(Index n_rows, Index n_dims, patrec::Random& random)
      : rows(n_rows),
        dims(n_dims),
        stride(padded(dims)),
        tile(uniform_tile(random, rows, dims)),
        weights(uniform_tile(random, rows, 1)),
        centre(uniform_values(random, dims)),
        first(stride),
        second(stride * stride) {
    for (double& weight : weights) weight = std::max(weight, 0.0);
  }

  double deviation(Index r, Index j) const { return tile[j * kTileRows + r] - centre[j]; }

  std::vector<double> by_row(Index step) const {
    std::vector<double> block(padded(rows) * step);
    for_each_cell(rows, dims, [&](Index r, Index j, Index at) { block[r * step + j] = tile[at]; });
    return block;
  }

  void check_first() const {
    CHECK_NEAR(total, sum_over(rows, [&](Index r) { return weights[r]; }), 1e-13);
    for (Index j = 0; j < dims; ++j)
      CHECK_NEAR(first[j], sum_over(rows, [&](Index r) { return weights[r] * deviation(r, j); }), 1e-12);
  }

  void check(bool is_diagonal) const {
    check_first();
    for (Index i = 0; i < dims; ++i) {
      for (Index j = is_diagonal ? i : 0; j <= i; ++j) {
        CHECK_NEAR(second[is_diagonal ? j : i * stride + j],
                   sum_over(rows, [&](Index r) { return weights[r] * deviation(r, i) * deviation(r, j); }),
                   1e-12);
      }
    }
  }

  patrec::kernels::ComponentSums sums(bool is_diagonal) {
    return {centre.data(), &total, first.data(), second.data(), is_diagonal};
  }

  Index rows;
  Index dims;
  Index stride;
  std::vector<double> tile;
  std::vector<double> weights;
  std::vector<double> centre;
  double total = 0;
  std::vector<double> first;
  std::vector<double> second;
};

TEST(sums_of_tiles_equal_direct_sums) {
  const auto& kernel = patrec::kernels::moments();
  for_each_shape([&](Index rows, Index dims, patrec::Random& random) {
    WeightedTile full(rows, dims, random);
    WeightedTile own = full;
    std::vector<double> scratch((full.stride + patrec::kernels::kWeightedColumns) * kTileRows);
    full.total = kernel.add_products(full.tile.data(), full.weights.data(), rows, dims, full.centre.data(),
                                     full.first.data(), full.second.data(), scratch.data(), {});
    full.check(false);
    own.total = kernel.add_squares(own.tile.data(), own.weights.data(), rows, dims, own.centre.data(),
                                   own.first.data(), own.second.data());
    own.check(true);
  });
}

TEST(sums_by_group_equal_direct_sums) {
  const auto& kernel = patrec::kernels::moments();
  for_each_shape([&](Index rows, Index dims, patrec::Random& random) {
    WeightedTile own(rows, dims, random);
    own.centre.resize(own.stride);
    WeightedTile full = own;
    const std::vector<std::int32_t> groups(rows);
    kernel.add_squares_by_group(own.by_row(own.stride).data(), own.weights.data(), groups.data(), rows,
                                own.stride, own.centre.data(), &own.total, own.first.data(),
                                own.second.data());
    own.check(true);
    std::vector<double> block = full.by_row(spread_stride<double>(dims));
    kernel.centre_by_group(block.data(), spread_stride<double>(dims), full.weights.data(), groups.data(),
                           rows, full.stride, full.centre.data(), &full.total, full.first.data());
    patrec::kernels::outer_products().add(block.data(), rows, dims, full.second.data());
    full.check(false);
  });
}

TEST(float_outer_products_equal_direct_sums) {
  const auto check = [](Index rows, Index dims, patrec::Random& random) {
    const Index step = spread_stride<float>(dims);
    const Index stride = patrec::round_up(dims, patrec::kernels::kProductPadding<float>);
    const auto block = uniform_values<float>(random, rows * step);
    std::vector<double> sums(dims * stride, 1);
    patrec::kernels::float_outer_products().add(block.data(), rows, dims, sums.data());
    for (Index i = 0; i < dims; ++i) {
      for (Index j = 0; j <= i; ++j)
        CHECK_NEAR(sums[i * stride + j],
                   1 + sum_over(rows, [&](Index r) { return block[r * step + i] * block[r * step + j]; }),
                   3e-5);
    }
  };
  for_each_shape(check);
  patrec::Random random(2);
  for (const Index dims : {95, 96, 97, 113}) check(3, dims, random);
}

TEST(sums_of_a_component_equal_direct_sums) {
  const auto& kernel = patrec::kernels::mixture();
  for_each_shape([&](Index rows, Index dims, patrec::Random& random) {
    for (const bool is_diagonal : {false, true}) {
      WeightedTile given(rows, dims, random);
      std::vector<double> by_row(padded(rows) * given.stride, 1);
      kernel.tile_to_rows(given.tile.data(), dims, rows, by_row.data());
      CHECK(by_row == given.by_row(given.stride));
      std::vector<double> scratch((kTileRows + 1) * spread_stride<double>(dims));
      if (dims <= patrec::kernels::kNarrowDims) {
        kernel.add_narrow(given.tile.data(), dims, rows, given.weights.data(), given.sums(is_diagonal));
      } else {
        CHECK(kernel.add_weighted_rows(by_row.data(), dims, rows, given.weights.data(), rows,
                                       given.sums(is_diagonal), scratch.data()));
      }
      given.check(is_diagonal);
    }
  });
}

}  // namespace
}  // namespace kernel_tests
