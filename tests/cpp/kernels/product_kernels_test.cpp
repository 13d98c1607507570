#include "inputs.hpp"
#include "kernels/products.hpp"

namespace kernel_tests {
namespace {

template <class T>
void check_products(const patrec::kernels::ProductKernels<T>& kernel, double tolerance) {
  constexpr Index kPanels = 3;
  constexpr Index kOthers = kPanels * patrec::kernels::kPanelRows<T>;
  for_each_shape([&](Index rows, Index cols, patrec::Random& random) {
    const auto left = uniform_values<T>(random, rows * cols);
    const auto panels = uniform_values<T>(random, kOthers * cols);
    std::vector<T> dots(rows * kOthers);
    std::vector<T> distances(rows * kOthers);
    std::vector<T> left_norms(rows);
    std::vector<T> panel_norms(kOthers);
    for (Index i = 0; i < rows * cols; ++i) left_norms[i / cols] += left[i] * left[i];
    kernel.squared_norms(panels.data(), kPanels, cols, panel_norms.data());
    kernel.dot({left.data(), rows, cols, panels.data(), kPanels, cols, dots.data(), kOthers});
    kernel.squared_distance(
        {left.data(), rows, cols, panels.data(), kPanels, cols, distances.data(), kOthers}, left_norms.data(),
        panel_norms.data());
    for (Index at = 0; at < rows * kOthers; ++at) {
      double dot = 0;
      double distance = 0;
      for (Index j = 0; j < cols; ++j) {
        const double a = left[at / kOthers * cols + j];
        const double b =
            panels[patrec::kernels::panel_offset<T>(at % kOthers, cols) + j * patrec::kernels::kPanelRows<T>];
        dot += a * b;
        distance += (a - b) * (a - b);
      }
      CHECK_NEAR(dots[at], dot, tolerance);
      CHECK_NEAR(distances[at], distance, tolerance);
    }
  });
}

TEST(products_equal_direct_sums) {
  check_products(patrec::kernels::products(), 1e-13);
  check_products(patrec::kernels::float_products(), 5e-5);
}

}  // namespace
}  // namespace kernel_tests
