#include "patrec/parzen.hpp"

#include "patrec/histogram.hpp"
#include "testing.hpp"

using namespace patrec;

TEST(a_hypercube_window_counts_the_rows_in_its_cube) {
  KernelDensityOptions options;
  options.kernel = WindowKernel::hypercube;
  options.bandwidth = Vector{2, 4};
  KernelDensity density(options);
  density.fit(Matrix{{0, 0}, {1, 2}, {1, 2}, {3, 0}});
  CHECK(density.weights() == Vector{1, 2, 1});
  CHECK_NEAR(density.score_samples(Matrix{{0, 0}})[0], std::log(3.0 / (4 * 8)), 1e-14);
}

TEST(training_rows_are_scored_without_their_copies) {
  KernelDensityOptions options;
  options.bandwidth = 1.0;
  KernelDensity density(options);
  const Matrix rows{{0}, {0}, {100}};
  density.fit(rows);
  for (const double score : density.score_left_out(rows, {2, 2, 1})) {
    CHECK_NEAR(score, -5000 - 0.5 * std::log(2 * std::acos(-1.0)), 1e-10);
  }
}

TEST(a_restored_parzen_classifier_gives_the_same_bits) {
  ParzenClassifier classifier;
  classifier.fit(Matrix{{0, 1}, {1, 0}, {1, 1}, {5, 6}, {6, 5}, {4, 4}}, std::vector<int>{0, 0, 0, 1, 1, 1});
  const Matrix queries{{0.5, 0.5}, {3, 2.5}, {9, 9}};
  CHECK(classifier.predict(queries)[2] == 1);
  const auto restored = model_cast<Classifier>(restore(classifier.state()));
  CHECK(restored->predict_log_proba(queries).values() == classifier.predict_log_proba(queries).values());
}

TEST(a_histogram_divides_counts_by_widths) {
  HistogramOptions options;
  options.edges = {{0, 1, 4}};
  Histogram histogram(options);
  histogram.fit(Matrix{{0}, {1}, {4}});
  CHECK_NEAR(histogram.score_samples(Matrix{{2}})[0], std::log(2.0 / 9), 1e-14);
  CHECK_THROWS(InvalidArgument, "outside the bins", histogram.fit(Matrix{{5}}));
}
