#include "inputs.hpp"
#include "kernels/cholesky.hpp"
#include "kernels/dense.hpp"
#include "kernels/rotations.hpp"

namespace kernel_tests {
namespace {

using patrec::kernels::kSlabColumns;

TEST(dense_products_equal_direct_sums) {
  using patrec::kernels::Transpose;
  for_each_shape([](Index rows, Index cols, patrec::Random& random) {
    const Index inner = 1 + (rows + cols) % 19;
    const auto a = uniform_values(random, rows * inner);
    const auto b = uniform_values(random, inner * cols);
    for (const Transpose way : {Transpose::none, Transpose::first, Transpose::second}) {
      const bool turns_a = way == Transpose::first;
      const bool turns_b = way == Transpose::second;
      const auto block = [](const double* data, Index height, Index width, bool turns) {
        return patrec::kernels::Block<const double>{data, turns ? width : height, turns ? height : width,
                                                    turns ? height : width};
      };
      std::vector<double> out(rows * cols, 1);
      patrec::kernels::dense().add_product({out.data(), rows, cols, cols}, -2,
                                           block(a.data(), rows, inner, turns_a),
                                           block(b.data(), inner, cols, turns_b), way);
      for_each_cell(rows, cols, [&](Index r, Index c, Index) {
        const auto term = [&](Index i) {
          return a[turns_a ? i * rows + r : r * inner + i] * b[turns_b ? c * inner + i : i * cols + c];
        };
        CHECK_NEAR(out[r * cols + c], 1 - 2 * sum_over(inner, term), 1e-13);
      });
    }
  });
}

TEST(cholesky_factors_and_their_inverses_are_the_known_ones) {
  patrec::Random random(1);
  for (const Index n : kColumnCounts) {
    const std::vector<double> root = lower_triangle(random, n);
    std::vector<double> factor = times_its_transpose(root, n);
    std::vector<double> inverse = factor;
    std::vector<double> indefinite = factor;
    std::vector<double> scratch(patrec::kernels::inverse_root_scratch(n));
    std::vector<double> quotient = factor;
    CHECK(patrec::kernels::dense().cholesky({factor.data(), n, n, n}));
    CHECK(patrec::kernels::cholesky().inverse_root(inverse.data(), n, scratch.data(), [] {}));
    patrec::kernels::dense().divide({quotient.data(), n, n, n}, {root.data(), n, n, n}, true);
    std::vector<double> identity = root;
    patrec::kernels::dense().divide({identity.data(), n, n, n}, {root.data(), n, n, n}, false);
    for (Index i = 0; i < n; ++i) {
      for (Index j = 0; j <= i; ++j) {
        CHECK_NEAR(factor[i * n + j], root[i * n + j], 1e-12);
        CHECK_NEAR(quotient[i * n + j], root[i * n + j], 1e-12);
        CHECK_NEAR(identity[i * n + j], i == j ? 1 : 0, 1e-12);
        CHECK_NEAR(sum_over(i + 1, [&](Index k) { return inverse[i * n + k] * root[k * n + j]; }),
                   i == j ? 1 : 0, 1e-12);
      }
    }
    indefinite.back() = -1;
    CHECK(
        !patrec::kernels::cholesky().inverse_root(std::vector(indefinite).data(), n, scratch.data(), [] {}));
    CHECK(!patrec::kernels::dense().cholesky({indefinite.data(), n, n, n}));
  }
}

TEST(a_reduced_column_follows_its_formula) {
  patrec::Random random(1);
  for (const Index n : kRowCounts) {
    const auto before = uniform_values(random, n);
    const auto v = uniform_values(random, n);
    const auto w = uniform_values(random, n);
    const auto u = uniform_values(random, n);
    std::vector<double> column = before;
    std::vector<double> product(n, 1);
    patrec::kernels::rotations().reduce_column(column.data(), n, v.data(), w.data(), u.data(),
                                               product.data());
    for (Index i = 0; i < n; ++i) {
      CHECK_NEAR(column[i], before[i] - v[i] * w[0] - w[i] * v[0], 1e-14);
      CHECK_NEAR(product[i],
                 1 + (i > 0 ? column[i] * u[0] : sum_over(n, [&](Index k) { return column[k] * u[k]; })),
                 1e-13);
    }
  }
}

TEST(reflections_and_rotations_follow_their_formulas) {
  patrec::Random random(1);
  for (const Index n : kColumnCounts) {
    auto expected = uniform_values(random, (n + 1) * kSlabColumns);
    std::vector<double> slab = expected;
    const auto normal = uniform_values(random, n);
    std::vector<patrec::kernels::Rotation> turns(n);
    for (Index i = 0; i < n; ++i) turns[i] = {std::cos(3 * normal[i]), std::sin(3 * normal[i])};
    patrec::kernels::rotations().reflect(slab.data(), normal.data(), n, 0.1);
    patrec::kernels::rotations().rotate_back(slab.data(), turns.data(), n);
    for (Index j = 0; j < kSlabColumns; ++j) {
      const auto cell = [&](Index i) -> double& { return expected[i * kSlabColumns + j]; };
      const double along = sum_over(n, [&](Index i) { return normal[i] * cell(i); });
      for (Index i = 0; i < n; ++i) cell(i) -= 0.1 * along * normal[i];
      for (Index i = n - 1; i >= 0; --i) {
        const double a = cell(i);
        cell(i) = turns[i].cosine * a - turns[i].sine * cell(i + 1);
        cell(i + 1) = turns[i].cosine * cell(i + 1) + turns[i].sine * a;
      }
      for (Index i = 0; i <= n; ++i) CHECK_NEAR(slab[i * kSlabColumns + j], cell(i), 1e-13);
    }
  }
}

}  // namespace
}  // namespace kernel_tests
