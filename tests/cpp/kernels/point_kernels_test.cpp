#include <algorithm>

#include "inputs.hpp"
#include "kernels/points.hpp"

namespace kernel_tests {
namespace {

TEST(narrowing_notices_any_value_that_floats_cannot_hold) {
  patrec::Random random(1);
  for (const Index count : kRowCounts) {
    const std::vector<float> floats = uniform_values<float>(random, count);
    std::vector<double> doubles(count);
    std::vector<float> back(count);
    patrec::kernels::points().widen(floats.data(), count, doubles.data());
    const patrec::kernels::Narrowing found =
        patrec::kernels::points().narrow(doubles.data(), count, back.data());
    double largest = 0;
    for (const double value : floats) largest = std::max(largest, std::abs(value));
    CHECK(found.is_exact && found.largest == largest && back == floats);
    for (Index i = 0; i < count; ++i) {
      for (const double value : {0.1, 1e-50, -1e50}) {
        doubles[i] = value;
        CHECK(!patrec::kernels::points().narrow(doubles.data(), count, back.data()).is_exact);
      }
      doubles[i] = floats[i];
    }
  }
}

TEST(unit_rows_have_the_bits_of_a_scalar_loop) {
  for_each_shape([](Index rows, Index cols, patrec::Random& random) {
    const Index stride = cols + 1;
    const double size = rows % 3 == 0 ? 1e200 : 3;
    std::vector<double> values = uniform_values(random, rows * stride, -size, size);
    std::fill_n(&values[rows / 2 * stride], stride, 0.0);
    std::vector<double> expected = values;
    expected[rows / 2 * stride + cols] = 1;
    for (Index r = 0; r < rows; ++r) {
      if (r == rows / 2) continue;
      double* const row = &expected[r * stride];
      double largest = 0;
      double squares = 0;
      for (Index j = 0; j < cols; ++j) largest = std::max(largest, std::abs(row[j]));
      for (Index j = 0; j < cols; ++j) squares += (row[j] / largest) * (row[j] / largest);
      for (Index j = 0; j < cols; ++j) row[j] = row[j] / largest * (1 / std::sqrt(squares));
    }
    patrec::kernels::points().make_unit(values.data(), rows, cols, stride, &values[cols]);
    CHECK(values == expected);
  });
}

TEST(a_panel_holds_its_scaled_rows_by_column) {
  patrec::Random random(2);
  for (const Index cols : kColumnCounts) {
    const std::vector<double> given = uniform_values(random, 8 * cols);
    const std::vector<double> factors = uniform_values(random, cols);
    for (const bool scales : {false, true}) {
      std::vector<double> rows = given;
      std::vector<double> panel(8 * cols);
      std::vector<float> floats(16 * cols);
      patrec::kernels::points().to_panel(rows.data(), cols, scales ? factors.data() : nullptr, panel.data());
      patrec::kernels::points().to_half_panel(panel.data(), cols, &floats[8]);
      for (Index i = 0; i < 8 * cols; ++i) {
        const Index r = i / cols, j = i % cols;
        const double value = scales ? given[i] * factors[j] : given[i];
        CHECK(rows[i] == value && panel[8 * j + r] == value);
        CHECK(floats[16 * j + r] == 0 && floats[16 * j + 8 + r] == static_cast<float>(value));
      }
    }
  }
}

}  // namespace
}  // namespace kernel_tests
