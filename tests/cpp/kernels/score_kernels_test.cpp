#include <algorithm>

#include "inputs.hpp"
#include "kernels/contenders.hpp"
#include "kernels/decision.hpp"
#include "kernels/mixture.hpp"

namespace kernel_tests {
namespace {

/// A tile of scores, and a copy for a kernel to change.
struct Scores {
  Scores(Index n_rows, Index n_classes, patrec::Random& random, double low = -30, double high = 5)
      : rows(n_rows),
        classes(n_classes),
        given(uniform_tile(random, rows, classes, low, high)),
        offsets(uniform_values(random, classes)),
        values(given) {}

  patrec::kernels::ClassTile tile() { return {values.data(), kTileRows, classes, rows}; }
  double at(Index r, Index c) const { return given[c * kTileRows + r]; }
  /// A row's scores plus a multiple of the offsets, from the highest.
  std::vector<double> ranked(Index r, double share) const {
    std::vector<double> row(classes + 1, -std::numeric_limits<double>::infinity());
    for (Index c = 0; c < classes; ++c) row[c] = at(r, c) + share * offsets[c];
    std::sort(row.rbegin(), row.rend());
    return row;
  }
  double log_total(Index r, double share = 0) const {
    return std::log(sum_over(classes, [&](Index c) { return std::exp(at(r, c) + share * offsets[c]); }));
  }
  template <class Expected>
  void check(const Expected& expected) {
    for_each_cell(rows, classes,
                  [&](Index r, Index c, Index cell) { CHECK_NEAR(values[cell], expected(r, c), 1e-12); });
    values = given;
  }

  Index rows;
  Index classes;
  std::vector<double> given;
  std::vector<double> offsets;
  std::vector<double> values;
};

TEST(the_best_classes_are_those_of_a_sort) {
  const auto& kernel = patrec::kernels::decision();
  for_each_shape([&](Index rows, Index classes, patrec::Random& random) {
    Scores s(rows, classes, random);
    std::vector<double> best(kTileRows);
    std::vector<double> next(kTileRows);
    std::vector<double> top(kTileRows);
    std::vector<double> number(padded(rows));
    std::vector<std::int32_t> label(rows);
    kernel.best_two(s.tile(), s.offsets.data(), best.data(), next.data());
    patrec::kernels::mixture().best_component(s.values.data(), classes, rows, number.data());
    kernel.weigh(s.tile(), 1, s.offsets.data(), top.data());
    kernel.best_class(s.tile(), top.data(), label.data());
    for (Index r = 0; r < rows; ++r) {
      const std::vector<double> order = s.ranked(r, 1);
      CHECK(best[r] == order[0] && next[r] == order[1] && top[r] == order[0]);
      CHECK(s.at(r, label[r]) + s.offsets[label[r]] == order[0]);
      CHECK(s.at(r, static_cast<Index>(number[r])) == s.ranked(r, 0)[0]);
    }
    s.check([&](Index r, Index c) { return s.at(r, c) + s.offsets[c]; });
  });
}

TEST(contenders_are_the_classes_near_the_best) {
  patrec::Random random(1);
  for (const Index count : {64, 128, 320}) {
    const auto products = uniform_values<std::int32_t>(random, count, -99, 99);
    const std::vector<float> steps(count, 0.5F);
    std::vector<float> bases(count);
    std::vector<float> scores(count);
    for (Index k = 0; k < count; ++k) {
      bases[k] = static_cast<float>(k % 7);
      scores[k] = static_cast<float>(2 * products[k]) + bases[k];
    }
    std::vector<std::int32_t> expected;
    for (std::int32_t k = 0; k < count; ++k) {
      if (scores[k] >= *std::max_element(scores.begin(), scores.end()) - 40) expected.push_back(k);
    }
    std::vector<std::int32_t> listed(count);
    listed.resize(patrec::kernels::contenders().list({products.data(), steps.data(), bases.data(), count, 4},
                                                     40, scores.data(), listed.data()));
    CHECK(listed == expected);
  }
}

TEST(posteriors_equal_direct_sums) {
  const auto& kernel = patrec::kernels::decision();
  for_each_shape([&](Index rows, Index classes, patrec::Random& random) {
    Scores s(rows, classes, random);
    std::vector<double> top(kTileRows);
    std::vector<double> joint(kTileRows);
    std::vector<double> plain(padded(rows));
    kernel.log_sum_exp(s.tile(), s.offsets.data(), joint.data());
    patrec::kernels::mixture().log_sum_exp(s.values.data(), classes, rows, plain.data());
    for (Index r = 0; r < rows; ++r) {
      CHECK_NEAR(joint[r], s.log_total(r, 1), 1e-13);
      CHECK_NEAR(plain[r], s.log_total(r), 1e-13);
      top[r] = s.ranked(r, 0)[0];
    }
    kernel.normalise(s.tile(), top.data(), true);
    s.check([&](Index r, Index c) { return s.at(r, c) - plain[r]; });
    kernel.normalise(s.tile(), top.data(), false);
    s.check([&](Index r, Index c) { return std::exp(s.at(r, c) - plain[r]); });
    const auto weights = uniform_tile(random, rows, 1, 0, 2);
    CHECK_NEAR(patrec::kernels::mixture().softmax(s.values.data(), classes, rows, weights.data(), 100),
               sum_over(rows, [&](Index r) { return weights[r] * plain[r]; }), 1e-11);
    s.check([&](Index r, Index c) { return weights[r] * std::exp(s.at(r, c) - plain[r]); });
  });
}

TEST(risks_equal_direct_sums) {
  const auto& kernel = patrec::kernels::decision();
  for_each_shape([&](Index rows, Index classes, patrec::Random& random) {
    Scores s(rows, classes, random, 0, 1);
    const Index actions = 1 + (rows + classes) % 6;
    const auto loss = uniform_values(random, classes * actions, 0, 9);
    std::vector<std::int32_t> label(rows);
    std::vector<double> out(kTileRows);
    kernel.least_risk(s.tile(), loss.data(), actions, label.data(), out.data());
    for (Index r = 0; r < rows; ++r) {
      const auto risk = [&](Index a) {
        return sum_over(classes, [&](Index c) { return s.at(r, c) * loss[c * actions + a]; });
      };
      CHECK_NEAR(out[r], risk(label[r]), 1e-12);
      for (Index a = 0; a < actions; ++a) CHECK(risk(a) >= risk(label[r]));
      label[r] = static_cast<std::int32_t>(r % classes);
    }
    kernel.sum_others(s.tile(), label.data(), out.data());
    for (Index r = 0; r < rows; ++r)
      CHECK_NEAR(out[r], sum_over(classes, [&](Index c) { return c == label[r] ? 0 : s.at(r, c); }), 1e-13);
    std::vector<double> by_row(rows * classes);
    kernel.copy_to_rows(s.tile(), by_row.data());
    s.check([&](Index r, Index c) { return by_row[r * classes + c]; });
  });
}

TEST(maps_of_scores_follow_their_formulas) {
  const auto& kernel = patrec::kernels::decision();
  for_each_shape([&](Index rows, Index classes, patrec::Random& random) {
    Scores s(rows, classes, random, 0, 9);
    const auto factors = uniform_values(random, classes, 0.5, 2);
    const auto kept = uniform_values(random, kTileRows, 0, 1);
    const auto shares = uniform_values(random, kTileRows, 0, 1);
    kernel.standardise(s.tile(), s.offsets.data(), factors.data());
    s.check([&](Index r, Index c) { return (s.at(r, c) - s.offsets[c]) / factors[c]; });
    std::vector<double> total(kTileRows);
    std::vector<double> top(kTileRows);
    const auto mixed = [&](Index r, Index c) {
      return std::max(kept[r] * s.at(r, c) + shares[r] * s.offsets[c], 0.5) * factors[c];
    };
    kernel.mix(s.tile(), {kept.data(), shares.data(), s.offsets.data(), 0.5, factors.data()}, total.data(),
               top.data());
    s.check(mixed);
    for (Index r = 0; r < rows; ++r) {
      CHECK_NEAR(total[r], sum_over(classes, [&](Index c) { return mixed(r, c); }), 1e-12);
      top[r] = s.ranked(r, 1)[0];
    }
    const patrec::kernels::ScoreShape shape{2, 0.25, 7, factors.data(), shares.data()};
    kernel.reshape(s.tile(), s.offsets.data(), &shape, 1);
    s.check([&](Index r, Index c) {
      return shares[r] * (factors[c] - 2 * std::log1p((top[r] - s.at(r, c) - s.offsets[c]) / 4));
    });
  });
}

TEST(student_scores_follow_their_formulas) {
  const auto& kernel = patrec::kernels::mixture();
  for_each_shape([&](Index rows, Index dims, patrec::Random& random) {
    Scores one(rows, 1, random, -1e3, 0);
    kernel.student(one.values.data(), rows, 0.2, 3, 1);
    one.check([&](Index r, Index) { return 1 - 3 * std::log1p(-0.4 * one.at(r, 0)); });
    const Scores s(rows, dims, random, -1e6, 1e6);
    const auto scales = uniform_values(random, dims, 0.5, 2);
    std::vector<double> out(padded(rows));
    kernel.student_product(s.values.data(), dims, rows, s.offsets.data(), scales.data(), 3, 1, out.data());
    for (Index r = 0; r < rows; ++r) {
      const auto term = [&](Index j) {
        return std::log1p(std::pow(s.at(r, j) - s.offsets[j], 2) * scales[j]);
      };
      CHECK_NEAR(out[r], 1 - 3 * sum_over(dims, term), 1e-10);
    }
  });
}

}  // namespace
}  // namespace kernel_tests
