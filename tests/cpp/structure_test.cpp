#include "patrec/network_learning.hpp"
#include "testing.hpp"

namespace {

using patrec::Index;

/// Every pair of bits many times over, with their exclusive or as the label.
struct Parity {
  patrec::Matrix x = patrec::Matrix(400, 2);
  std::vector<int> y;

  Parity() {
    for (int r = 0; r < 400; ++r) {
      const int first = r % 2;
      const int second = r / 2 % 2;
      x(r, 0) = first;
      x(r, 1) = second;
      y.push_back(first != second ? 1 : 0);
    }
  }
};

}  // namespace

TEST(a_copied_column_is_joined_to_its_source) {
  const std::vector<int> cells{0, 0, 0, 0, 1, 0, 1, 0, 1, 1, 1, 1};
  const std::vector<double> weights(4, 50);
  const auto x = patrec::DataView(cells.data(), 4, 3).with_weights(weights);
  patrec::LearnNetworkOptions options;
  options.alpha = 0;
  const patrec::BayesianNetwork network = patrec::learn_network(x, {}, options);
  CHECK(network.parents(0).size() + network.parents(1).size() + network.parents(2).size() == 1);
  CHECK_NEAR(network.marginals({network.observed("x0", Index{1})})[2][1], 1, 1e-12);
  CHECK_NEAR(patrec::structure_score(network, x), 400 * std::log(0.5) - 2 * std::log(200), 1e-9);
}

TEST(a_tree_is_directed_away_from_its_root) {
  patrec::LearnNetworkOptions options;
  options.method = patrec::StructureMethod::chow_liu;
  options.root = "b";
  const auto tree = patrec::learn_network(Parity().x, {{}, {"a", "b"}, {}}, options);
  CHECK(tree.parents(0) == std::vector<Index>{1});
}

TEST(fractions_are_no_states) {
  CHECK_THROWS(patrec::InvalidArgument, "row 1 is 0.5",
               patrec::learn_network(patrec::Matrix{{0, 0}, {0.5, 0}}));
}

TEST(a_restored_classifier_still_knows_parity) {
  const Parity data;
  patrec::NetworkClassifier classifier;
  classifier.fit(data.x, data.y);
  const auto restored = patrec::model_cast<patrec::Classifier>(patrec::restore(classifier.state()));
  CHECK(restored->predict(data.x) == data.y);
  CHECK_NEAR(restored->predict_proba(patrec::Matrix{{1, NAN}})(0, 0), 0.5, 1e-12);
}
