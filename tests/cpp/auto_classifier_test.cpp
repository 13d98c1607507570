#include "patrec/auto_classifier.hpp"

#include <algorithm>

#include "clusters.hpp"
#include "patrec/rank_transformer.hpp"
#include "patrec/storage.hpp"
#include "testing.hpp"

using namespace patrec;

TEST(an_auto_classifier_comes_near_the_true_posteriors_and_is_stored) {
  const testing::Clusters training(300, 3, 1);
  const testing::Clusters fresh(150, 3, 2);
  AutoClassifier model;
  CHECK_THROWS(NotFitted, "fit", model.predict(fresh.x));
  model.fit(training.x, training.y);
  const Matrix posterior = model.decide(fresh.x).posterior;
  double error = 0;
  for (Index r = 0; r < 150; ++r) error += std::abs(posterior(r, 0) - fresh.true_posterior(r, 0)) / 150;
  CHECK(error < 0.06);

  const std::vector<AutoMember> members = model.members();
  CHECK(std::any_of(members.begin(), members.end(),
                    [](const AutoMember& member) { return member.weight > 0; }));
  for (const AutoMember& member : members) CHECK(member.weight >= 0 && member.held_out_loss < std::log(3.0));

  const std::vector<char> bytes = to_bytes(model);
  CHECK(load<AutoClassifier>(bytes.data(), bytes.size())->decide(fresh.x).posterior.values() ==
        posterior.values());
}

TEST(an_auto_classifier_reads_categories_and_gaps) {
  testing::Clusters table(90, 3, 1);
  for (Index r = 0; r < 90; ++r) {
    table.x(r, 0) = (table.y[r] + 1) % 3;
    if (r % 5 == 0) table.x(r, 1) = kGap;
  }
  AutoClassifier model;
  model.set_columns({"colour", "width", "height"},
                    {{std::string("red"), std::string("green"), std::string("blue")}, {}, {}});
  model.fit(table.x, table.y);
  const double blue = model.schema().code_of(0, std::string("blue "));
  CHECK(model.predict(Matrix{{blue, kGap, 0}, {0, kGap, 2}}) == std::vector<std::int32_t>{1, 2});
}

TEST(a_rank_becomes_the_normal_quantile_of_its_middle) {
  const Matrix x{{1, 5}, {10, 5}, {100, 5}, {1000, 7}, {kGap, kGap}};
  RankTransformer ranks;
  CHECK_THROWS(NotFitted, "fit", ranks.transform(x));
  ranks.fit(x);
  const Matrix scores = ranks.transform(x);
  const auto share_below = [](double score) { return std::erfc(-score / std::sqrt(2.0)) / 2; };
  const Matrix middles{{0.125, 0.375}, {0.375, 0.375}, {0.625, 0.375}, {0.875, 0.875}};
  const Matrix back = ranks.inverse_transform(scores);
  for (Index i = 0; i < middles.size(); ++i) {
    CHECK_NEAR(share_below(scores[i]), middles[i], 1e-12);
    CHECK_NEAR(back[i], x[i], 1e-9);
  }
  CHECK(std::isnan(scores(4, 0)) && ranks.score(0, -1e9) == scores(0, 0) &&
        ranks.score(0, 1e9) == scores(3, 0));

  const std::vector<char> bytes = to_bytes(ranks);
  CHECK(load<RankTransformer>(bytes.data(), bytes.size())->score(0, 55) == ranks.score(0, 55));
  CHECK_THROWS(InvalidArgument, "n_quantiles", RankTransformer({1}).fit(x));
}
