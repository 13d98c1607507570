#include "patrec/neighbors.hpp"

#include "testing.hpp"

using namespace patrec;

namespace {

const Matrix kLine{{0}, {1}, {2}, {4}, {8}, {9}};

}  // namespace

TEST(nearest_rows_come_in_order_with_ties_to_the_lower_row) {
  for (const SearchAlgorithm algorithm : {SearchAlgorithm::kd_tree, SearchAlgorithm::brute}) {
    NearestNeighbors::Options options;
    options.n_neighbors = 3;
    options.search.algorithm = algorithm;
    NearestNeighbors model(options);
    model.fit(kLine);
    const Neighbors found = model.kneighbors(Matrix{{3}, {9}});
    CHECK(found.rows.values() == std::vector<Index>{2, 3, 1, 5, 4, 3});
    CHECK(found.distances.values() == Vector{1, 1, 2, 0, 1, 5});
  }
}

TEST(a_search_outlives_its_model) {
  const NeighborSearch search = [] {
    NearestNeighbors model;
    model.fit(kLine);
    return model.search();
  }();
  const RadiusNeighbors found = search.within(Matrix{{6}, {20}, {1}}, {2, 1, 0});
  CHECK(found.offsets == std::vector<Index>{0, 2, 2, 3});
  CHECK(found.rows == std::vector<Index>{3, 4, 1});
  CHECK(search.count_within(Matrix{{1}}, {1}) == std::vector<Index>{3});
  CHECK(search.nearest(std::nullopt, 1).rows.values() == std::vector<Index>{1, 0, 1, 2, 5, 4});
  CHECK_THROWS(InvalidArgument, "2 features", search.nearest(Matrix{{1, 2}}, 1));
}

TEST(the_last_neighbour_votes_in_part) {
  KNeighborsClassifier::Options options;
  options.n_neighbors = 4;
  KNeighborsClassifier classifier(options);
  const Vector weights{1, 7, 1, 1, 1, 1};
  classifier.fit(DataView(kLine).with_weights(weights), std::vector<int>{0, 1, 0, 0, 0, 0});
  const auto restored = model_cast<KNeighborsClassifier>(restore(classifier.state()));
  CHECK_NEAR(restored->predict_proba(Matrix{{-1}})(0, 1), 0.75, 1e-15);
}

TEST(training_scores_of_the_density_leave_each_row_out) {
  KNeighborsDensity::Options options;
  options.n_neighbors = 2;
  KNeighborsDensity density(options);
  density.fit(kLine);
  CHECK_NEAR(std::exp(density.score_samples(kLine)[0]), 2.0 / (6 * 2), 1e-15);
  CHECK_NEAR(std::exp(density.score_left_out(kLine, Vector(6, 1))[0]), 2.0 / (5 * 4), 1e-15);
}

TEST(rows_come_and_go_beside_an_earlier_search) {
  NearestNeighbors::Options options;
  options.n_neighbors = 2;
  NearestNeighbors model(options);
  model.add(kLine);
  const NeighborSearch before = model.search();
  model.add(Matrix{{3.5}, {20}});
  model.remove({3, 0});
  CHECK(model.kneighbors(Matrix{{4}, {0}}).rows.values() == std::vector<Index>{6, 2, 1, 2});
  CHECK(before.nearest(Matrix{{4}}, 2).rows.values() == std::vector<Index>{3, 2});
  CHECK_THROWS(InvalidArgument, "removed before", model.remove({1, 3}));
  CHECK(model.search().size() == 6 && model.search().n_training_rows() == 8);
}

TEST(a_filtered_index_that_changes_answers_as_a_tree_does) {
  constexpr Index kRows = 4400, kCols = 165;
  Array<float> rows(kRows, kCols);
  for (Index i = 0; i < rows.size(); ++i) {
    const Index row = i / kCols, col = i % kCols;
    rows[i] = static_cast<float>(std::sin(0.37 * static_cast<double>(row * (1 + col % 5))) +
                                 1e-4 * static_cast<double>(i % 97));
  }
  std::vector<Neighbors> answers;
  for (const SearchAlgorithm algorithm : {SearchAlgorithm::kd_tree, SearchAlgorithm::brute}) {
    NearestNeighbors::Options options;
    options.search.algorithm = algorithm;
    options.search.metric = Metric::cosine;
    NearestNeighbors model(options);
    model.fit(DataView(rows).slice(0, 4101));
    model.add(DataView(rows).slice(4101, 299));
    model.remove({4095, 4096, 4200});
    answers.push_back(model.kneighbors(DataView(rows).slice(4090, 19)));
  }
  CHECK(answers[0].rows.values() == answers[1].rows.values());
  CHECK(answers[0].distances.values() == answers[1].distances.values());
}

TEST(a_neighbour_classifier_gains_and_loses_classes) {
  KNeighborsClassifier::Options options;
  options.n_neighbors = 1;
  KNeighborsClassifier classifier(options);
  classifier.fit(kLine, std::vector<std::string>{"b", "b", "b", "c", "d", "d"});
  classifier.partial_fit(Matrix{{5}}, std::vector<std::string>{"a"});
  classifier.remove_class("c");
  CHECK(classifier.n_classes() == 3);
  CHECK(classifier.predict(Matrix{{0}, {4}, {9}}) == std::vector<std::int32_t>{1, 0, 2});
}
