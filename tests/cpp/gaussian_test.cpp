#include "patrec/gaussian_classifiers.hpp"
#include "testing.hpp"

using namespace patrec;

namespace {

// Two squares of four points, each with unit covariance, about (0, 0) and (4, 0).
const Matrix kSquares{{-1, -1}, {-1, 1}, {1, -1}, {1, 1}, {3, -1}, {3, 1}, {5, -1}, {5, 1}};
const std::vector<int> kClasses{0, 0, 0, 0, 1, 1, 1, 1};

template <class Preset>
void check_posterior_of_one_row() {
  Preset model;
  model.set_decision_options({{}, {}, Calibration::none});
  model.fit(kSquares, kClasses);
  Workspace workspace(model);
  const RowDecision decision = model.decide_row(Vector{1.5, 7}, workspace);
  CHECK(decision.class_number == 0);
  CHECK_NEAR(decision.posterior[0], 1 / (1 + std::exp(-2.0)), 1e-12);
  Preset other = model;
  other.set_decision_options({{0.9, 0.1}, {}});
  CHECK_THROWS(InvalidArgument, "another classifier", other.decide_row(Vector{1.5, 7}, workspace));
  const auto restored = model_cast<Preset>(restore(model.state()));
  CHECK(restored->predict_proba(kSquares).values() == model.predict_proba(kSquares).values());
}

}  // namespace

TEST(a_gaussian_from_parameters_has_the_textbook_distances) {
  const Gaussian gaussian = Gaussian::from_parameters({0, 0}, Matrix{{1.1, 0.3}, {0.3, 1.9}});
  CHECK_NEAR(gaussian.mahalanobis(Matrix{{1.0, 2.2}})[0], std::sqrt(2.952), 1e-12);
  CHECK_NEAR(gaussian.condition({0}, {1.1}).mean()[0], 0.3, 1e-12);
  CHECK_THROWS(InvalidArgument, "positive definite",
               Gaussian::from_parameters({0, 0}, Matrix{{1, 2}, {2, 1}}));
  CHECK_THROWS(NotFitted, "fit", Gaussian().mean());
}

TEST(every_preset_decides_one_row_and_is_restored) {
  check_posterior_of_one_row<GaussianClassifier>();
  check_posterior_of_one_row<LinearDiscriminantAnalysis>();
  check_posterior_of_one_row<QuadraticDiscriminantAnalysis>();
  check_posterior_of_one_row<GaussianNB>();
  check_posterior_of_one_row<MinimumDistanceClassifier>();
}

TEST(summaries_of_parts_give_the_fit_of_the_whole) {
  const DataView rows(kSquares);
  const Labels labels(kClasses);
  LinearDiscriminantAnalysis model;
  const State first = model.summarise(rows.slice(0, 3), labels.select_rows({0, 1, 2}));
  const State second = model.summarise(rows.slice(3, 5), labels.select_rows({3, 4, 5, 6, 7}));
  model.fit_summary(model.merge_summaries(second, first));
  CHECK_NEAR(model.covariance(0)(0, 0), 1, 1e-12);
  CHECK_NEAR(model.transform(Matrix{{5, 9}})(0, 0), 3, 1e-12);
}

TEST(a_whitener_scales_the_widest_axis_first) {
  Whitener whitener;
  whitener.fit(kSquares);
  const Matrix white = whitener.transform(Matrix{{7, 1}});
  CHECK_NEAR(white(0, 0), std::sqrt(5.0), 1e-12);
  CHECK_NEAR(white(0, 1), 1, 1e-12);
}
