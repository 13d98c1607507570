#include "clusters.hpp"
#include "patrec/patrec.hpp"
#include "testing.hpp"
#include "threads.hpp"

using namespace patrec;

namespace {

// A twin on one thread is the oracle. The model is still uncalibrated when the threads set off, and each
// begins with another of the calls that calibrate it.
void check_shared_use(Classifier&& model, Index training_rows = 150) {
  const testing::Clusters training(training_rows, 4, 1);
  Matrix rows = testing::Clusters(60, 4, 2).x;
  if (model.traits().missing == Missing::allow) {
    for (Index r = 1; r < rows.rows(); r += 2) rows(r, r / 2 % 4) = kGap;
  }
  DecisionRule rule;
  rule.reject_novelty = 0.1;
  rule.coverage = 0.9;

  const ScopedThreads alone(1);
  const std::unique_ptr<Classifier> twin = model.clone();
  twin->fit(training.x, training.y);
  const Decisions expected = twin->decide(rows, rule);
  const Vector expected_priors = twin->estimate_priors(rows);
  const std::vector<std::int32_t> expected_classes = twin->predict(rows);
  const std::vector<char> expected_bytes = to_bytes(*twin);

  const ScopedThreads several(3);
  model.fit(training.x, training.y);
  const auto check_batch = [&](const Classifier& classifier) {
    const Decisions decisions = classifier.decide(rows, rule);
    CHECK(decisions.posterior.values() == expected.posterior.values());
    CHECK(decisions.typicality == expected.typicality);
    CHECK(decisions.candidates.values() == expected.candidates.values());
  };
  testing::at_once(7, [&](int caller) {
    const ScopedThreads limit(2);
    if (caller == 0) CHECK(to_bytes(model) == expected_bytes);
    if (caller == 1) CHECK(model.estimate_priors(rows) == expected_priors);
    if (caller == 2) CHECK(model.predict(rows) == expected_classes);
    if (caller == 3) check_batch(*model.clone());
    if (caller > 4) check_batch(model);
    Workspace workspace(model, rule);
    for (Index r = 0; r < 8; ++r) {
      const RowDecision one = model.decide_row({rows.row(r), rows.cols()}, workspace);
      CHECK_NEAR(one.posterior[0], expected.posterior(r, 0), 1e-12);
    }
  });
}

}  // namespace

TEST(gaussian_classifiers_serve_many_threads) {
  check_shared_use(LinearDiscriminantAnalysis());
  check_shared_use(QuadraticDiscriminantAnalysis(), 3000);  // Enough for the calibration to use the pool.
  check_shared_use(GaussianNB());
  check_shared_use(NaiveBayes());
}

TEST(classifiers_that_keep_rows_serve_many_threads) {
  check_shared_use(KNeighborsClassifier());
  check_shared_use(ParzenClassifier());
}

TEST(classifiers_that_are_fitted_again_for_their_calibration_serve_many_threads) {
  check_shared_use(SVC());
  check_shared_use(LinearSVC());
  check_shared_use(BayesClassifier(GaussianMixture()));
}

TEST(an_auto_classifier_serves_many_threads) { check_shared_use(AutoClassifier(), 90); }
