#include "inputs.hpp"
#include "kernels/series.hpp"

namespace kernel_tests {
namespace {

using patrec::kernels::kSeriesTerms;

/// It maps points within 1 of the anchor to within 1 of 0.
constexpr patrec::kernels::SeriesFrame kSlantedFrame{100, -50, 0.05, -0.1, 0.9, 0.3, 0.6};

double across_variable(double across) { return 0.9 * (across - 100) + 0.05; }
double along_variable(double across, double along) { return 0.6 * (along + 50) + 0.3 * (across - 100) - 0.1; }

/// The product of powers at this place of a block.
double series_term(Index at, double across, double along) {
  const Index row = at / kSeriesTerms;
  return std::pow(across_variable(across), row) * std::pow(along_variable(across, along), at % kSeriesTerms);
}

TEST(moments_on_a_line_equal_direct_sums) {
  patrec::Random random(1);
  for (const Index count : kRowCounts) {
    const auto along = uniform_values(random, count, -51, -49);
    const auto weights = uniform_values(random, count, 0, 1);
    for (const Index terms : {Index{2}, kSeriesTerms, patrec::kernels::kMostPowers}) {
      std::vector<double> moments(terms, kGap);
      patrec::kernels::series().line_moments({nullptr, along.data(), weights.data(), count}, kSlantedFrame,
                                             terms, moments.data());
      for (Index k = 0; k < terms; ++k) {
        double sum = 0;
        for (Index i = 0; i < count; ++i) sum += weights[i] * std::pow(along_variable(100, along[i]), k);
        CHECK_NEAR(moments[k], sum, 1e-13);
      }
    }
  }
}

TEST(the_ends_are_found_in_every_place) {
  patrec::Random random(5);
  for (const Index count : kRowCounts) {
    for (Index place = 0; place < count; ++place) {
      auto values = uniform_values(random, count, 1, 2);
      values[place] = 0.5;
      CHECK(patrec::kernels::series().ends(values.data(), count).low == 0.5);
      values[place] = 3;
      CHECK(patrec::kernels::series().ends(values.data(), count).high == 3);
    }
  }
}

TEST(a_tally_equals_direct_sums_and_does_not_round) {
  // Three boxes, each 2 wide, from 10 on.
  const patrec::kernels::SeriesFrame boxes{0, 11.25, 0, 0.25, 0, 0, 1};
  patrec::Random random(6);
  for (const Index count : kRowCounts) {
    const auto values = uniform_values(random, count, 10, 16);
    const std::vector<double> reversed(values.rbegin(), values.rend());
    const std::vector<double> weights(count, 3);
    std::vector<double> weighted(6 * kSeriesTerms);
    std::vector<double> repeated(weighted.size());
    patrec::kernels::series().tally({nullptr, values.data(), weights.data(), count}, boxes, weighted.data());
    for (int copy = 0; copy < 3; ++copy)
      patrec::kernels::series().tally({nullptr, reversed.data(), nullptr, count}, boxes, repeated.data());
    CHECK(weighted == repeated);
    for (Index at = 0; at < 3 * kSeriesTerms; ++at) {
      const Index box = at / kSeriesTerms;
      double sum = 0;
      for (const double value : values) {
        const double variable = value - static_cast<double>(11 + 2 * box);
        sum += std::abs(variable) < 1 ? 3 * std::pow(variable, at % kSeriesTerms) : 0;
      }
      CHECK_NEAR(weighted[at + box * kSeriesTerms] + weighted[at + (box + 1) * kSeriesTerms], sum, 1e-13);
    }
  }
}

TEST(moments_in_a_plane_equal_direct_sums) {
  patrec::Random random(2);
  for (const Index count : kRowCounts) {
    const auto across = uniform_values(random, count, 99, 101);
    const auto along = uniform_values(random, count, -51, -49);
    const auto weights = uniform_values(random, count, 0, 1);
    std::vector<double> moments(kSeriesTerms * kSeriesTerms, kGap);
    patrec::kernels::series().plane_moments({across.data(), along.data(), weights.data(), count},
                                            kSlantedFrame, moments.data());
    for (Index at = 0; at < kSeriesTerms * kSeriesTerms; ++at) {
      double sum = 0;
      for (Index i = 0; i < count; ++i) sum += weights[i] * series_term(at, across[i], along[i]);
      CHECK_NEAR(moments[at], sum, 1e-13);
    }
  }
}

void check_block_products(Index count, Index rows, patrec::Random& random) {
  constexpr Index kSquare = kSeriesTerms * kSeriesTerms;
  const auto lefts = uniform_values(random, count * rows * kSeriesTerms);
  const auto rights = uniform_values(random, count * kSquare);
  std::vector<const double*> left(count);
  std::vector<const double*> right(count);
  for (Index i = 0; i < count; ++i) {
    left[i] = &lefts[i * rows * kSeriesTerms];
    right[i] = &rights[i * kSquare];
  }
  std::vector<double> out(rows * kSeriesTerms, kGap);
  patrec::kernels::series().sum_products(left.data(), right.data(), count, rows, out.data());
  for (Index at = 0; at < rows * kSeriesTerms; ++at) {
    double sum = 0;
    for (Index i = 0; i < count; ++i) {
      for (Index k = 0; k < kSeriesTerms; ++k)
        sum += left[i][at / kSeriesTerms * kSeriesTerms + k] * right[i][k * kSeriesTerms + at % kSeriesTerms];
    }
    CHECK_NEAR(out[at], sum, 1e-13);
  }
}

TEST(products_of_blocks_equal_direct_sums) {
  patrec::Random random(3);
  for (const Index rows : {Index{1}, kSeriesTerms}) {
    for (const Index count : {1, 2, 15}) check_block_products(count, rows, random);
  }
}

TEST(a_series_equals_the_sum_of_its_terms) {
  patrec::Random random(4);
  for (const Index rows : {Index{1}, kSeriesTerms}) {
    for (int trial = 0; trial < 20; ++trial) {
      const auto block = uniform_values(random, rows * kSeriesTerms);
      const double across = rows == 1 ? 100 : 99 + 2 * random.uniform();
      const double along = -51 + 2 * random.uniform();
      double sum = 0;
      for (Index at = 0; at < rows * kSeriesTerms; ++at) sum += block[at] * series_term(at, across, along);
      CHECK_NEAR(patrec::kernels::series().evaluate(block.data(), rows, kSlantedFrame, across, along), sum,
                 1e-13);
    }
  }
}

}  // namespace
}  // namespace kernel_tests
