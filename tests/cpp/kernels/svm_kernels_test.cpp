#include <algorithm>

#include "inputs.hpp"
#include "kernels/linear_svm.hpp"
#include "kernels/svm.hpp"

namespace kernel_tests {
namespace {

TEST(kernel_values_follow_their_formulas) {
  const patrec::kernels::SvmKernels& kernel = patrec::kernels::svm();
  patrec::Random random(1);
  for (const Index width : kRowCounts) {
    const std::vector<double> dots = uniform_values(random, 2 * kTileRows);
    const std::vector<double> row_norms = uniform_values(random, 2, 0, 2);
    const std::vector<double> column_norms = uniform_values(random, patrec::round_up(width, 4), 0, 2);
    std::vector<double> gaussians = dots, powers = dots, sigmoids = dots;
    kernel.gaussian(gaussians.data(), 2, width, row_norms.data(), column_norms.data(), 0.7);
    kernel.polynomial(powers.data(), 2, width, 0.7, 0.2, 5);
    kernel.sigmoid(sigmoids.data(), 2, width, 0.7, 0.2);
    for (Index i = 0; i < 2 * width; ++i) {
      const Index at = i / width * kTileRows + i % width;
      const double squared = std::max(row_norms[i / width] + column_norms[i % width] - 2 * dots[at], 0.0);
      CHECK_NEAR(gaussians[at], std::exp(-0.7 * squared), 1e-14);
      CHECK_NEAR(powers[at], std::pow(0.7 * dots[at] + 0.2, 5), 1e-14);
      CHECK_NEAR(sigmoids[at], std::tanh(0.7 * dots[at] + 0.2), 1e-14);
    }
  }
}

TEST(weighted_rows_and_terms_add_up) {
  patrec::Random random(2);
  for (const Index width : kRowCounts) {
    const Index stride = width == 1 ? 1 : patrec::round_up(width, 4);
    const std::vector<double> values = uniform_values(random, 4 * kTileRows);
    const std::vector<double> weights = uniform_values(random, 3);
    const std::uint8_t numbers[] = {3, 0, 2};
    const double* const rows[] = {&values[3 * kTileRows], values.data(), &values[2 * kTileRows]};
    const patrec::kernels::Run runs[] = {{1, 2}, {0, 1}};
    std::vector<double> sums(patrec::round_up(width, 4), 1.0);
    std::vector<double> outputs(2 * stride, 1.0);
    patrec::kernels::svm().add_rows(rows, weights.data(), 3, width, sums.data());
    patrec::kernels::svm().add_terms({runs, 2, numbers, weights.data()}, values.data(), width, outputs.data(),
                                     stride);
    for (Index r = 0; r < width; ++r) {
      const double first_two = 1 + weights[0] * rows[0][r] + weights[1] * rows[1][r];
      CHECK_NEAR(sums[r], first_two + weights[2] * rows[2][r], 1e-14);
      CHECK_NEAR(outputs[stride + r], first_two, 1e-14);
      CHECK_NEAR(outputs[r], 1 + weights[2] * rows[2][r], 1e-14);
    }
  }
}

TEST(rows_that_were_rounded_to_floats_add_up_in_doubles) {
  patrec::Random random(6);
  for (const Index width : kRowCounts) {
    const Index padded = patrec::round_up(width, 4);
    const std::vector<double> values = uniform_values(random, padded);
    std::vector<float> rounded(padded);
    patrec::kernels::svm().round_row(values.data(), width, rounded.data());
    const float* const rows[] = {rounded.data(), rounded.data()};
    const double weights[] = {0.3, 0.4};
    std::vector<double> sums(padded, 1.0);
    patrec::kernels::svm().add_float_rows(rows, weights, 2, width, sums.data());
    for (Index r = 0; r < width; ++r) CHECK_NEAR(sums[r], 1 + 0.7 * static_cast<float>(values[r]), 1e-14);
  }
}

TEST(pairwise_steps_reach_the_conditions_of_the_optimum) {
  patrec::Random random(3);
  for (const Index rows : kRowCounts) {
    if (rows == 1) continue;
    const Index size = patrec::round_up(rows, 8);
    const std::vector<double> x = uniform_values(random, rows);
    const auto side = [](Index i) { return i % 2 == 0 ? 1.0 : -1.0; };
    std::vector<double> matrix(rows * size), diagonal(size), lower(size), upper(size), coefficients(size),
        residuals(size), scratch(2 * size);
    for (Index i = 0; i < rows; ++i) {
      for (Index j = 0; j < rows; ++j) matrix[i * size + j] = std::exp(-8 * std::abs(x[i] - x[j]));
      diagonal[i] = 1;
      residuals[i] = side(i);
      (side(i) > 0 ? upper : lower)[i] = 3 * side(i);
    }
    const patrec::kernels::DualVariables dual{size, lower.data(), upper.data(), coefficients.data(),
                                              residuals.data()};
    CHECK(patrec::kernels::svm().optimise_pairs({dual, matrix.data(), diagonal.data(), scratch.data()}, 1e-6,
                                                100'000) < 100'000);

    patrec::kernels::DualSurvey expected{-1e9, 1e9, 0, true};
    double sum = 0;
    for (Index i = 0; i < rows; ++i) {
      double residual = side(i);
      for (Index j = 0; j < rows; ++j) residual -= matrix[i * size + j] * coefficients[j];
      CHECK_NEAR(residuals[i], residual, 1e-11);
      CHECK(lower[i] <= coefficients[i] && coefficients[i] <= upper[i]);
      if (coefficients[i] < upper[i])
        expected.highest_rising = std::max(expected.highest_rising, residuals[i]);
      if (coefficients[i] > lower[i])
        expected.lowest_falling = std::min(expected.lowest_falling, residuals[i]);
      expected.free += lower[i] < coefficients[i] && coefficients[i] < upper[i] ? 1 : 0;
      sum += coefficients[i];
    }
    CHECK(std::abs(sum) < 1e-11 && expected.highest_rising - expected.lowest_falling <= 1e-6);
    const patrec::kernels::DualSurvey survey = patrec::kernels::svm().survey(dual);
    CHECK(survey.is_finite && survey.free == expected.free);
    CHECK(survey.highest_rising == expected.highest_rising &&
          survey.lowest_falling == expected.lowest_falling);

    std::vector<Index> unsettled(size);
    unsettled.resize(patrec::kernels::svm().list_unsettled(dual, {0.3, -0.3, 0, true}, unsettled.data()));
    for (Index i = 0; i < size; ++i) {
      const bool can_move = (coefficients[i] < upper[i] && residuals[i] >= -0.3) ||
                            (coefficients[i] > lower[i] && residuals[i] <= 0.3);
      CHECK(std::binary_search(unsettled.begin(), unsettled.end(), i) == can_move);
    }
  }
}

TEST(linear_row_operations_equal_direct_sums) {
  const patrec::kernels::LinearSvmKernels& kernel = patrec::kernels::linear_svm();
  patrec::Random random(4);
  for (const Index size : kRowCounts) {
    const std::vector<float> floats = uniform_values<float>(random, size);
    const std::vector<double> row(floats.begin(), floats.end());
    const std::vector<double> weights = uniform_values(random, size);
    const std::vector<double> factors = uniform_values(random, 4);
    std::vector<std::int32_t> indices(size);
    for (std::int32_t j = 0; j < size; ++j) indices[j] = j;
    const patrec::kernels::SparseLine line{indices.data(), row.data(), size};
    std::vector<double> sums = weights, squares = weights, fours(4 * size);
    kernel.add_scaled(row.data(), 1, size, sums.data());
    kernel.add_scaled_floats(floats.data(), 2, size, sums.data());
    kernel.add_scaled_sparse(line, 4, sums.data());
    kernel.add_squares(row.data(), 1, size, squares.data());
    kernel.add_squares_floats(floats.data(), 2, size, squares.data());
    kernel.add_scaled_sparse_to_four(line, factors.data(), fours.data());
    double dot = 0;
    for (Index j = 0; j < size; ++j) {
      dot += row[j] * weights[j];
      CHECK_NEAR(sums[j], weights[j] + 7 * row[j], 1e-14);
      CHECK_NEAR(squares[j], weights[j] + 3 * row[j] * row[j], 1e-14);
      for (Index m = 0; m < 4; ++m) CHECK(fours[4 * j + m] == factors[m] * row[j]);
    }
    CHECK_NEAR(kernel.dot(row.data(), weights.data(), size), dot, 1e-13);
    CHECK_NEAR(kernel.dot_floats(floats.data(), weights.data(), size), dot, 1e-13);
    CHECK_NEAR(kernel.dot_sparse(line, weights.data()), dot, 1e-13);
  }
}

TEST(the_squared_hinge_along_one_weight) {
  patrec::Random random(5);
  for (const Index size : {4, 8, 12, 36}) {
    const std::vector<double> values = uniform_values(random, size);
    std::vector<std::int32_t> indices(size);
    std::vector<patrec::kernels::HingeRow> rows(size);
    patrec::kernels::HingeDerivatives expected;
    double rise = 0;
    for (Index k = 0; k < size; ++k) {
      indices[k] = static_cast<std::int32_t>(size - 1 - k);
      const patrec::kernels::HingeRow row =
          rows[indices[k]] = {random.uniform() - 0.5, random.uniform() - 0.5};
      const double cost = std::abs(row.signed_cost);
      const auto loss = [&](double residual) {
        return residual * row.signed_cost > 0 ? cost * residual * residual : 0;
      };
      expected.greatest_bend += 2 * cost * values[k] * values[k];
      expected.bend += loss(row.residual) > 0 ? 2 * cost * values[k] * values[k] : 0;
      expected.slope -= loss(row.residual) > 0 ? 2 * cost * values[k] * row.residual : 0;
      rise += loss(row.residual - 0.4 * values[k]) - loss(row.residual);
    }
    const patrec::kernels::SparseLine column{indices.data(), values.data(), size};
    const patrec::kernels::HingeDerivatives found =
        patrec::kernels::linear_svm().hinge_derivatives(column, rows.data());
    CHECK_NEAR(found.slope, expected.slope, 1e-13);
    CHECK_NEAR(found.bend, expected.bend, 1e-13);
    CHECK_NEAR(found.greatest_bend, expected.greatest_bend, 1e-13);
    const double before = rows[0].residual;
    CHECK_NEAR(patrec::kernels::linear_svm().move_weight(column, 0.4, rows.data()), rise, 1e-13);
    CHECK_NEAR(rows[0].residual, before - 0.4 * values.back(), 1e-15);
  }
}

}  // namespace
}  // namespace kernel_tests
