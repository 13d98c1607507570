#include <algorithm>

#include "inputs.hpp"
#include "kernels/counts.hpp"
#include "kernels/factors.hpp"

namespace kernel_tests {
namespace {

TEST(sums_of_table_rows_equal_direct_sums) {
  const auto& kernel = patrec::kernels::counts();
  for_each_shape([&](Index count, Index classes, patrec::Random& random) {
    const Index width = padded(classes);
    const auto table = uniform_values(random, 9 * width);
    const auto cells = uniform_values<std::int32_t>(random, count, 0, 9);
    const auto factors = uniform_values(random, count);
    std::vector<double> plain(width, 1);
    std::vector<double> scaled(width, 1);
    kernel.add_rows(table.data(), width, std::vector<double>(cells.begin(), cells.end()).data(), count,
                    plain.data());
    kernel.add_scaled_rows(table.data(), width, cells.data(), factors.data(), count, scaled.data());
    for (Index c = 0; c < width; ++c) {
      CHECK_NEAR(plain[c], 1 + sum_over(count, [&](Index i) { return table[cells[i] * width + c]; }), 1e-12);
      CHECK_NEAR(scaled[c],
                 1 + sum_over(count, [&](Index i) { return factors[i] * table[cells[i] * width + c]; }),
                 1e-12);
    }
  });
}

TEST(codes_find_their_cells) {
  for_each_shape([](Index rows, Index cols, patrec::Random& random) {
    std::vector<double> first_cell(cols + 3);
    for (Index j = 0; j < cols + 3; ++j) first_cell[j] = static_cast<double>(3 * (j % cols));
    const std::vector<double> sizes(cols + 3, 3);
    const auto given = uniform_values<std::int32_t>(random, rows * cols, 0, 3.2);
    std::vector<double> codes(given.begin(), given.end());
    codes.resize(padded(rows * cols), kGap);
    const auto findings = patrec::kernels::counts().locate(codes.data(), padded(rows * cols),
                                                           {first_cell.data(), sizes.data(), cols, 999});
    CHECK(!findings.has_malformed && findings.has_unseen == (std::count(given.begin(), given.end(), 3) > 0));
    for (Index i = 0; i < rows * cols; ++i)
      CHECK(codes[i] == (given[i] == 3 ? 999 : first_cell[i % cols] + given[i]));
  });
}

TEST(maps_of_cells_reach_every_cell) {
  patrec::Random random(1);
  for (const Index count : kRowCounts) {
    auto values = uniform_values(random, count, 0, 9);
    std::vector<double> logs = values;
    std::vector<double> quotients(count);
    std::vector<double> repeated(count * patrec::kernels::kCaseLanes);
    patrec::kernels::counts().take_logs(logs.data(), count);
    patrec::kernels::factors().fill(quotients.data(), count, 2);
    patrec::kernels::factors().divide(quotients.data(), values.data(), count);
    patrec::kernels::factors().spread(values.data(), count, repeated.data());
    for (Index i = 0; i < count; ++i) {
      CHECK_NEAR(logs[i], std::log(values[i]), 1e-14);
      CHECK(quotients[i] == 2 / values[i]);
    }
    for (Index i = 0; i < patrec::length(repeated); ++i)
      CHECK(repeated[i] == values[i / patrec::kernels::kCaseLanes]);
    CHECK(patrec::kernels::counts().are_counts(values.data(), count));
    values.back() = -1;
    CHECK(!patrec::kernels::counts().are_counts(values.data(), count));

    const std::vector<double> limits(count, 3);
    std::vector<double> states(count, 2);
    CHECK(patrec::kernels::counts().are_states(states.data(), limits.data(), count));
    for (const Index at : {Index{0}, count - 1}) {
      for (const double stray : {-1.0, 0.5, 3.0, std::nan("")}) {
        states[at] = stray;
        CHECK(!patrec::kernels::counts().are_states(states.data(), limits.data(), count));
      }
      states[at] = 0;
    }
  }
}

// A table of kept x dropped x run cells, and a factor without the middle axis.
void check_factor(std::int32_t kept, std::int32_t dropped, std::int32_t run, Index lanes,
                  patrec::Random& random) {
  const auto& kernel = patrec::kernels::factors();
  std::vector<std::int32_t> pairs;
  for (std::int32_t k = 0; k < kept; ++k) pairs.insert(pairs.end(), {k * dropped * run, k * run});
  std::vector<std::int32_t> steps(dropped);
  for (std::int32_t d = 0; d < dropped; ++d) steps[d] = d * run;
  const patrec::kernels::BlockMap map{pairs.data(), steps.data(), nullptr, kept, dropped, run};
  const Index width = run * lanes;
  const auto table = uniform_values(random, width * kept * dropped, 0, 1);
  const auto factor = uniform_values(random, width * kept, 0, 1);
  std::vector<double> found[] = {table, table, factor, factor};
  std::vector<double> totals = factor;
  std::vector<double> greatest = factor;
  kernel.multiply(found[0].data(), factor.data(), map, lanes);
  kernel.add(found[1].data(), factor.data(), map, lanes);
  kernel.sum(table.data(), found[2].data(), map, lanes);
  kernel.maximum(table.data(), found[3].data(), map, lanes);
  for (Index i = 0; i < patrec::length(table); ++i) {
    const Index own = i / (dropped * width) * width + i % width;
    CHECK(found[0][i] == table[i] * factor[own] && found[1][i] == table[i] + factor[own]);
    totals[own] += table[i];
    greatest[own] = std::max(greatest[own], table[i]);
  }
  CHECK(found[3] == greatest);
  for (Index i = 0; i < patrec::length(factor); ++i) CHECK_NEAR(found[2][i], totals[i], 1e-13);
}

TEST(factors_combine_and_reduce_as_by_a_loop) {
  patrec::Random random(1);
  for (const Index lanes : {Index{1}, patrec::kernels::kCaseLanes}) {
    for (const std::int32_t run : {1, 2, 3, 4, 5, 7, 8, 9, 13, 17}) {
      for (const std::int32_t kept : {1, 3, 4, 5, 9}) {
        for (const std::int32_t dropped : {1, 2, 5}) check_factor(kept, dropped, run, lanes, random);
      }
    }
  }
}

}  // namespace
}  // namespace kernel_tests
