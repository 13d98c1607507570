#include "patrec/discrete_naive_bayes.hpp"
#include "patrec/naive_bayes.hpp"
#include "testing.hpp"

using namespace patrec;

TEST(categorical_naive_bayes_integrates_out_an_unseen_code) {
  CategoricalNB model;
  model.fit(Matrix{{0, 0}, {0, 1}, {1, 1}, {1, 1}}, std::vector<int>{0, 0, 1, 1});
  CHECK_NEAR(model.predict_proba(Matrix{{2, 1}})(0, 1), 0.75 / (0.75 + 0.5), 1e-14);
  CHECK_THROWS(InvalidArgument, "column 1", model.predict(Matrix{{0, -1}}));
}

TEST(merged_summaries_of_a_mixed_table_equal_one_fit) {
  const Matrix table{{1.0, 0}, {2.5, 0}, {4.0, 1}, {kGap, 1}, {1.5, kGap}, {6.0, 2}, {5.5, 1}, {0.5, 0}};
  const Labels y = std::vector<int>{0, 0, 1, 1, 0, 1, 1, 0};
  NaiveBayes whole;
  whole.set_columns({"size", "colour"},
                    {{}, {std::string("red"), std::string("green"), std::string("blue")}});
  NaiveBayes merged = whole;
  whole.fit(table, y);
  const DataView rows = table;
  merged.fit_summary(merged.merge_summaries(merged.summarise(rows.slice(0, 4), y.select_rows({0, 1, 2, 3})),
                                            merged.summarise(rows.slice(4, 4), y.select_rows({4, 5, 6, 7}))));
  const Matrix expected = whole.predict_log_proba(table);
  const Matrix actual = merged.predict_log_proba(table);
  for (Index i = 0; i < expected.size(); ++i) CHECK_NEAR(actual[i], expected[i], 1e-11);
  CHECK_NEAR(whole.explain(Matrix{{kGap, 2}}, 1, 0).contributions(0, 1), std::log((2.0 / 7) / (1.0 / 6)),
             1e-14);
}
