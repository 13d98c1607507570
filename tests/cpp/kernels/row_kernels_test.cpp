#include <algorithm>

#include "inputs.hpp"
#include "kernels/products.hpp"
#include "kernels/rows.hpp"

namespace kernel_tests {
namespace {

TEST(standardised_and_divided_rows_have_the_bits_of_a_scalar_loop) {
  const auto& kernel = patrec::kernels::along_rows();
  patrec::Random random(1);
  for (const Index cols : kRowCounts) {
    std::vector<double> row = uniform_values(random, cols, -1e3, 1e3);
    row[0] = 1e308;
    const auto centre = uniform_values(random, cols);
    const auto scale = uniform_values(random, cols, 1e-3, 0.5);
    std::vector<double> reciprocals = scale;
    for (double& value : reciprocals) value = 1 / value;
    std::vector<double> out(cols);
    for (const double* known : {static_cast<double*>(nullptr), reciprocals.data()}) {
      kernel.standardise(row.data(), cols, centre.data(), scale.data(), known, out.data());
      for (Index j = 0; j < cols; ++j) CHECK(out[j] == (row[j] - centre[j]) / scale[j]);
    }
    for (const double divisor : {0.3, 7.0, 1e-300, 1e300}) {
      kernel.divide(row.data(), cols, divisor, out.data());
      for (Index j = 0; j < cols; ++j) CHECK(out[j] == row[j] / divisor);
    }
  }
}

TEST(one_row_has_the_products_of_a_block) {
  for_each_shape([](Index cols, Index n_panels, patrec::Random& random) {
    const auto row = uniform_values(random, cols);
    const auto panels = uniform_values(random, 8 * n_panels * cols);
    std::vector<double> alone(8 * n_panels);
    std::vector<double> expected = alone;
    patrec::kernels::along_rows().dot(row.data(), cols, panels.data(), n_panels, alone.data());
    patrec::kernels::products().dot({row.data(), 1, cols, panels.data(), n_panels, cols, expected.data(), 0});
    CHECK(alone == expected);
  });
}

TEST(norms_and_fences_see_every_value_of_a_row) {
  const auto& kernel = patrec::kernels::along_rows();
  patrec::Random random(2);
  for (const Index cols : kColumnCounts) {
    std::vector<double> row = uniform_values(random, cols);
    CHECK_NEAR(kernel.sum_of_squares(row.data(), cols),
               sum_over(cols, [&](Index j) { return row[j] * row[j]; }), 1e-13);
    CHECK_NEAR(kernel.sum_of_sizes(row.data(), cols),
               sum_over(cols, [&](Index j) { return std::abs(row[j]); }), 1e-13);
    const std::vector<double> low(cols, -1);
    const std::vector<double> high(cols, 1);
    for (Index j = 0; j < cols; ++j) {
      row[j] = j % 2 == 0 ? -2 : 2;
      CHECK(kernel.largest_size(row.data(), cols) == 2);
      CHECK(kernel.is_outside(row.data(), cols, low.data(), high.data()));
      row[j] = 0;
      CHECK(!kernel.is_outside(row.data(), cols, low.data(), high.data()));
    }
  }
}

}  // namespace
}  // namespace kernel_tests
