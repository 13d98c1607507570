#include <algorithm>

#include "clusters.hpp"
#include "patrec/gaussian_classifiers.hpp"
#include "testing.hpp"

using namespace patrec;

namespace {

LinearDiscriminantAnalysis discriminant_of(Index rows) {
  const testing::Clusters training(rows, 4, 1);
  LinearDiscriminantAnalysis model;
  model.fit(training.x, training.y);
  return model;
}

}  // namespace

TEST(the_action_of_least_risk_is_taken) {
  DecisionRule rule;
  rule.actions = {std::string("release"), std::string("retest"), std::string("treat")};
  rule.loss = Matrix{{0, 1, 4}, {10, 1, 0}};
  const Decisions decisions = decide(Matrix{{0.95, 0.05}, {0.6, 0.4}, {0.1, 0.9}}, rule);
  CHECK(decisions.action == std::vector<std::int32_t>{0, 1, 2});
  CHECK(decisions.class_number == std::vector<std::int32_t>{0, 0, 1});
  const Vector risks{0.5, 1, 0.4};
  for (Index r = 0; r < 3; ++r) CHECK_NEAR(decisions.risk[r], risks[r], 1e-12);
  rule.actions.pop_back();
  CHECK_THROWS(InvalidArgument, "loss", decide(Matrix{{0.5, 0.5}}, rule));
}

// The margins of these two tests are three standard errors of a rate of 0.1, set on 3000 rows and tried on
// 3000.
TEST(novelty_loses_the_stated_share_of_known_rows_and_finds_a_stranger) {
  const LinearDiscriminantAnalysis model = discriminant_of(3000);
  DecisionRule rule;
  rule.reject_novelty = 0.1;
  const Decisions known = model.decide(testing::Clusters(3000, 4, 2).x, rule);
  CHECK_NEAR(static_cast<double>(std::count(known.novel.begin(), known.novel.end(), 1)) / 3000, 0.1, 0.024);
  for (Index r = 0; r < 3000; ++r) CHECK((known.novel[r] != 0) == (known.typicality[r] <= 0.1));
  CHECK(known.rejected == known.novel);
  CHECK(model.decide(Matrix{{2, 0, 0, 0}, {2, 0, 0, 9}}, rule).novel == std::vector<std::uint8_t>{0, 1});
}

TEST(candidates_hold_the_class_as_often_as_stated) {
  const testing::Clusters fresh(3000, 4, 2);
  DecisionRule rule;
  rule.coverage = 0.9;
  const Decisions decisions = discriminant_of(3000).decide(fresh.x, rule);
  double covered = 0;
  for (Index r = 0; r < 3000; ++r) {
    covered += decisions.candidates(r, fresh.y[r]);
    CHECK(decisions.candidates(r, decisions.class_number[r]) == 1);
  }
  CHECK_NEAR(covered / 3000, 0.9, 0.024);
}

TEST(terms_that_are_not_asked_for_stay_empty) {
  const LinearDiscriminantAnalysis model = discriminant_of(300);
  const Matrix stranger{{2, 0, 0, 9}};
  const Decisions plain = model.decide(stranger);
  CHECK(plain.action.empty() && plain.typicality.empty() && plain.candidates.empty());
  DecisionRule rule;
  rule.reports_typicality = true;
  const Decisions reported = model.decide(stranger, rule);
  CHECK(reported.typicality[0] < 0.01 && reported.rejected[0] == 0);
}

TEST(a_rate_that_cannot_be_kept_is_refused) {
  const Matrix row{{2, 0, 0, 0}};
  DecisionRule rule;
  rule.coverage = 1;
  CHECK_THROWS(InvalidArgument, "coverage", discriminant_of(30).decide(row, rule));
  rule.coverage = 0.999;
  CHECK_THROWS(InvalidArgument, "rows", discriminant_of(30).decide(row, rule));
}

TEST(calibration_takes_back_evidence_that_was_counted_many_times) {
  const auto with_copies = [](const Matrix& x) {
    Matrix wide(x.rows(), 4 * x.cols());
    for (Index i = 0; i < wide.size(); ++i) wide[i] = x[i / 4];
    return wide;
  };
  const testing::Clusters training(1500, 3, 1);
  const testing::Clusters fresh(3000, 3, 2);
  GaussianNB model;
  model.fit(with_copies(training.x), training.y);
  const auto mean_error = [&](const Matrix& posterior) {
    double sum = 0;
    for (Index r = 0; r < 3000; ++r) sum += std::abs(posterior(r, 0) - fresh.true_posterior(r, 0));
    return sum / 3000;
  };
  // Counting the evidence four times is off by 0.069 on average.
  CHECK(mean_error(model.predict_proba(with_copies(fresh.x))) > 0.06);
  CHECK(mean_error(model.decide(with_copies(fresh.x)).posterior) < 0.03);
}
