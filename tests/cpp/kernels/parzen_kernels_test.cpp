#include <algorithm>

#include "inputs.hpp"
#include "kernels/parzen.hpp"
#include "patrec/parzen.hpp"

namespace kernel_tests {
namespace {

using patrec::WindowKernel;
using patrec::WindowMetric;

constexpr Index kWindowPanel = patrec::kernels::kPanelRows<double>;
constexpr double kFarAway = std::numeric_limits<double>::infinity();

double squared_window_distance(WindowMetric metric, const std::vector<double>& difference) {
  double squares = 0;
  double sum = 0;
  double greatest = 0;
  for (const double each : difference) {
    squares += each * each;
    sum += std::abs(each);
    greatest = std::max(greatest, std::abs(each));
  }
  switch (metric) {
    case WindowMetric::euclidean: return squares;
    case WindowMetric::manhattan: return sum * sum;
    case WindowMetric::chebyshev: return greatest * greatest;
    default: return std::pow(2 * std::asin(std::sqrt(squares) / 2), 2);
  }
}

void check_window_distances(WindowMetric metric, Index n_queries, Index n_panels, Index cols,
                            patrec::Random& random) {
  // No chord of the unit sphere is longer than 2.
  const double side = 0.9 / std::sqrt(static_cast<double>(cols));
  const Index rows = n_panels * kWindowPanel;
  const auto points = uniform_values(random, n_queries * cols, -side, side);
  const auto panels = uniform_values(random, rows * cols, -side, side);
  std::vector<const double*> queries(n_queries);
  for (Index q = 0; q < n_queries; ++q) queries[q] = &points[q * cols];
  std::vector<double> out(n_queries * rows);
  patrec::kernels::parzen().squared_distances[static_cast<int>(metric)](
      {queries.data(), n_queries, panels.data(), n_panels, cols, out.data(), rows});
  std::vector<double> difference(cols);
  for (Index at = 0; at < n_queries * rows; ++at) {
    const double* row = &panels[patrec::kernels::panel_offset<double>(at % rows, cols)];
    for (Index j = 0; j < cols; ++j) difference[j] = queries[at / rows][j] - row[j * kWindowPanel];
    const double expected = squared_window_distance(metric, difference);
    CHECK_NEAR(out[at], expected, 1e-13 * expected);
  }
}

TEST(window_distances_equal_direct_ones) {
  patrec::Random random(1);
  for (const WindowMetric metric :
       {WindowMetric::euclidean, WindowMetric::manhattan, WindowMetric::chebyshev, WindowMetric::haversine}) {
    for (const Index queries : {1, 3, 4, 5, 8, 9}) {
      for (const Index panels : {1, 2, 3, 4, 7}) check_window_distances(metric, queries, panels, 3, random);
    }
    // Wide rows take several strips.
    for (const Index cols : kColumnCounts) check_window_distances(metric, 5, 13, cols, random);
    check_window_distances(metric, 5, 7, 300, random);
  }
}

double window_height(WindowKernel kernel, double distance, double nearest) {
  const double inside = distance < 1 ? 1 : 0;
  switch (kernel) {
    case WindowKernel::gaussian: return std::exp(0.5 * (nearest * nearest - distance * distance));
    case WindowKernel::exponential: return std::exp(nearest - distance);
    case WindowKernel::tophat: return inside;
    case WindowKernel::epanechnikov: return distance < 1 ? 1 - distance * distance : 0;
    case WindowKernel::linear: return distance < 1 ? 1 - distance : 0;
    case WindowKernel::cosine: return distance < 1 ? std::cos(std::acos(0.0) * distance) : 0;
    default: return distance <= 1 ? 1 : 0;
  }
}

TEST(window_sums_equal_direct_ones) {
  const patrec::kernels::ParzenKernels& table = patrec::kernels::parzen();
  constexpr double kRadius = 0.75;
  patrec::Random random(2);
  for (Index count = kWindowPanel; count <= 13 * kWindowPanel; count += kWindowPanel) {
    for (const double farthest : {1.0, 40.0, 4000.0}) {
      auto squared = uniform_values(random, count, 0.1, farthest);
      const auto weights = uniform_values(random, count, 0, 1);
      squared[1] = kRadius * kRadius;
      squared[count - 2] = kFarAway;
      const double nearest = *std::min_element(squared.begin(), squared.end());
      const patrec::kernels::WindowTerms terms{squared.data(), weights.data(), count, kRadius, nearest};
      for (int kernel = 0; kernel <= static_cast<int>(WindowKernel::hypercube); ++kernel) {
        double sum = 0;
        for (Index i = 0; i < count; ++i) {
          sum += weights[i] * window_height(static_cast<WindowKernel>(kernel),
                                            std::sqrt(squared[i]) / kRadius, std::sqrt(nearest) / kRadius);
        }
        CHECK_NEAR(table.sum[kernel](terms), sum, 1e-13 * sum);
        if (kernel <= static_cast<int>(WindowKernel::exponential))
          CHECK_NEAR(table.rough_sum[kernel](terms), sum, patrec::kernels::kRoughSumError * sum);
      }
    }
  }
}

TEST(the_least_distance_is_found_in_every_place) {
  const patrec::kernels::ParzenKernels& table = patrec::kernels::parzen();
  patrec::Random random(3);
  for (Index count = kWindowPanel; count <= 5 * kWindowPanel; count += kWindowPanel) {
    for (Index place = 0; place < count; ++place) {
      auto values = uniform_values(random, count, 1, 2);
      const auto factors = uniform_values(random, count, 1, 2);
      values[place] = 0.25;
      CHECK(table.scale_and_least(values.data(), nullptr, count) == 0.25);
      auto scaled = values;
      CHECK(table.scale_and_least(scaled.data(), factors.data(), count) == 0.25 * factors[place]);
      for (Index i = 0; i < count; ++i) CHECK(scaled[i] == values[i] * factors[i]);
      const Index zero = (place + 3) % count;
      values[zero] = 0;
      CHECK(table.least_positive(values.data(), count) == 0.25);
      CHECK(values[zero] == kFarAway && values[place] == 0.25);
    }
  }
}

TEST(distances_from_products_equal_direct_ones) {
  patrec::Random random(4);
  for (Index count = kWindowPanel; count <= 5 * kWindowPanel; count += kWindowPanel) {
    const auto products = uniform_values<float>(random, count);
    const auto norms = uniform_values(random, count, 1, 2);
    std::vector<double> out(count);
    patrec::kernels::parzen().distances_from_products(products.data(), 1.5, norms.data(), count, out.data());
    for (Index i = 0; i < count; ++i) CHECK_NEAR(out[i], 1.5 + norms[i] - 2.0 * products[i], 1e-15);
  }
}

TEST(scaled_distances_equal_direct_ones) {
  patrec::Random random(5);
  for (const Index cols : kRowCounts) {
    const auto first = uniform_values(random, cols);
    const auto second = uniform_values(random, cols);
    const auto scales = uniform_values(random, cols);
    double sum = 0;
    for (Index j = 0; j < cols; ++j) sum += std::pow((first[j] - second[j]) * scales[j], 2);
    CHECK_NEAR(patrec::kernels::parzen().scaled_distance(first.data(), second.data(), scales.data(), cols),
               sum, 1e-14 * sum);
  }
}

}  // namespace
}  // namespace kernel_tests
