#include "patrec/pipeline.hpp"

#include "patrec/gaussian_classifiers.hpp"
#include "patrec/storage.hpp"
#include "testing.hpp"

using namespace patrec;

namespace {

// Two classes of mean -1 and 1 and variance 1, in thousands.
Pipeline fitted_pipeline(const DecisionRule& rule) {
  Pipeline pipeline({Standardizer()}, GaussianClassifier({CovarianceType::tied}, {{}, {}, Calibration::none}),
                    rule);
  pipeline.fit(Matrix{{-2001.5}, {-1.5}, {-1.5}, {1998.5}}, std::vector<int>{0, 0, 1, 1});
  return pipeline;
}

}  // namespace

TEST(a_loaded_pipeline_follows_its_rule_unless_a_call_says_otherwise) {
  DecisionRule rule;
  rule.reject_cost = 0.2;
  const std::vector<char> file = to_bytes(fitted_pipeline(rule));
  const auto loaded = load<Classifier>(file.data(), file.size());
  const Matrix x{{498.5}, {1998.5}};
  const Decisions decisions = loaded->decide(x);
  CHECK_NEAR(decisions.risk[0], 1 / (1 + std::exp(1.0)), 1e-12);
  CHECK(decisions.rejected == std::vector<std::uint8_t>{1, 0});
  Workspace workspace(*loaded);
  CHECK(loaded->decide_row({x.row(0), 1}, workspace).rejected);
  rule.reject_cost = 0.3;
  CHECK(loaded->decide(x, rule).rejected[0] == 0);
}

TEST(a_pipelines_loss_goes_with_its_actions) {
  DecisionRule rule;
  rule.actions = {std::string("left"), std::string("right"), std::string("wait")};
  rule.loss = {{0, 1, 0.1}, {1, 0, 0.1}};
  const Pipeline pipeline = fitted_pipeline(rule);
  CHECK(pipeline.decide(Matrix{{498.5}, {1998.5}}).action == std::vector<std::int32_t>{2, 1});
  std::swap(rule.actions[0], rule.actions[1]);
  rule.loss = {};
  CHECK_THROWS(InvalidArgument, "actions needs a loss", pipeline.decide(Matrix{{0}}, rule));
}

TEST(a_model_that_maps_no_rows_is_no_step) {
  CHECK_THROWS(InvalidArgument, "'gaussian' cannot be a step", Pipeline({Gaussian()}, GaussianNB()));
}

TEST(steps_agree_with_direct_sums_at_every_width) {
  for (Index cols = 1; cols <= 19; ++cols) {
    Matrix x(27, cols);
    for (Index at = 0; at < x.size(); ++at) x[at] = std::sin(static_cast<double>(at + 1));
    AffineMap map({Vector(cols, 0.5), Vector(cols, 3), Matrix::from_values({9, cols}, {x.row(0), x.row(9)}),
                   Vector(9, 7)});
    map.fit(x);
    const Matrix mapped = map.transform(x);
    for (Index r = 0; r < x.rows(); ++r) {
      for (Index k = 0; k < 9; ++k) {
        double sum = 7;
        for (Index j = 0; j < cols; ++j) sum += x(k, j) * (x(r, j) - 0.5) / 3;
        CHECK_NEAR(mapped(r, k), sum, 1e-13);
      }
    }
    for (const auto norm :
         {Normalizer::Options::Norm::l2, Normalizer::Options::Norm::l1, Normalizer::Options::Norm::max}) {
      Normalizer normalizer({norm});
      normalizer.fit(x);
      double sizes[3] = {};
      for (Index j = 0; j < cols; ++j) {
        sizes[0] = std::hypot(sizes[0], x(26, j));
        sizes[1] += std::abs(x(26, j));
        sizes[2] = std::fmax(sizes[2], std::abs(x(26, j)));
      }
      CHECK_NEAR(normalizer.transform(x)(26, cols - 1), x(26, cols - 1) / sizes[static_cast<int>(norm)],
                 1e-14);
    }
  }
}
