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
